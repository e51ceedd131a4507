"""Reading what a model sent, where the schema refuses it and it can mean only one thing.

The validator's errors say where to look, so nothing that the schema accepts is ever changed. A text
has one other reading at most: the JSON that it spells.
"""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from jsonschema_rs import ValidationError, ValidationErrorKind

from approvals.preview.values import same
from approvals.types import Json
from gateway.config import integers, safejson
from gateway.config.text import Unreadable

from . import patterns
from .schemas import Checker, Place, has_more_values

# Past any of these, the call is refused as it came. The library builds all its errors at once,
# so the values are counted first.
MOST_VALUES, MOST_ERRORS, MOST_TRIES = 5000, 50_000, 50

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]{0,19})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,3})?")
_TYPES = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}
_NO_READING: Any = object()
_NOT_GIVEN: Any = object()

Changes = dict[Place, Any]


@dataclass(frozen=True)
class Converted:
    arguments: Json
    texts: tuple[Place, ...] = ()
    not_given: tuple[Place, ...] = ()
    too_large: bool = False

    def after(self, changes: Changes) -> "Converted":
        return Converted(
            _changed(self.arguments, changes),
            (*self.texts, *(place for place in changes if changes[place] is not _NOT_GIVEN)),
            (*self.not_given, *(place for place in changes if changes[place] is _NOT_GIVEN)),
        )


def convert(
    checker: Checker, arguments: Json, *, unknown: Sequence[Place] = (), omitting: bool = True
) -> Converted:
    """The result may still be invalid, and must be checked. `unknown` is as in `Checker.check`.

    `omitting`: null and empty text may mean "not given".
    """
    return _Search(checker, unknown, omitting, _reading).run(arguments)


def with_long_integers(checker: Checker, arguments: Json) -> Json:
    """For a contract's own read, whose ids may come from an answer, where they read as text."""
    if not any(map(integers.spells_long, integers.scalars(arguments))):
        return arguments

    def reading(text: str) -> Any:
        return int(text) if integers.spells_long(text) else _NO_READING

    return _Search(checker, (), False, reading).run(arguments).arguments


def _reading(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        number = int(text)
        exact = abs(number) < integers.FIRST_INEXACT or integers.is_long(number)
        return number if exact else _NO_READING
    if _FRACTION.fullmatch(text):
        fraction = float(text)
        exact = abs(fraction) < integers.FIRST_INEXACT and Decimal(repr(fraction)) == Decimal(text)
        return fraction if exact else _NO_READING
    if text in ("true", "false", "null"):
        return json.loads(text)
    if not text.lstrip().startswith(("[", "{")):
        return _NO_READING
    try:
        # As digits, so that each becomes a number only where its own schema says integer.
        return integers.as_text(safejson.load(text))
    except (Unreadable, RecursionError):
        return _NO_READING


class _TooMuch(Exception):
    pass


class _TooLarge(Exception):
    pass


class _Search:
    def __init__(
        self,
        checker: Checker,
        unknown: Sequence[Place],
        omitting: bool,
        reading: Callable[[str], Any],
    ) -> None:
        self._checker, self._unknown = checker, unknown
        self._omitting, self._reading = omitting, cache(reading)
        self._errors_left, self._tries_left = MOST_ERRORS, MOST_TRIES

    def run(self, arguments: Json) -> Converted:
        try:
            certain, choices = self._as_far_as_certain(Converted(arguments))
            found = list(self._valid(certain, choices)) if choices else []
        except _TooLarge:
            return Converted(arguments, too_large=True)
        except _TooMuch:
            return Converted(arguments)
        unique = found and all(same(each.arguments, found[0].arguments) for each in found)
        return found[0] if unique else certain

    def _as_far_as_certain(self, so_far: Converted) -> tuple[Converted, list[list[Changes]]]:
        """Also gives the ways to mend each error that is left. An error may have none."""
        while True:
            self._spend(tries=1)
            self._checker.ration_keys(so_far.arguments)
            with patterns.rationed():
                if self._checker.accepts(so_far.arguments):
                    return so_far, []
                if has_more_values(so_far.arguments, MOST_VALUES):
                    raise _TooLarge
                errors = self._checker.errors(so_far.arguments)
                choices = [self._ways(error, so_far.arguments) for error in errors]
            if not (certain := _merged(ways[0] for ways in choices if len(ways) == 1)):
                return so_far, [ways for ways in choices if ways != [{}]]
            so_far = so_far.after(certain)

    def _valid(self, so_far: Converted, choices: list[list[Changes]]) -> Iterator[Converted]:
        """Every reading that the schema accepts."""
        if not choices:
            yield so_far
            return
        for picked in itertools.product(*choices):
            self._spend(tries=1)
            if changes := _merged(picked):
                yield from self._valid(*self._as_far_as_certain(so_far.after(changes)))

    def _spend(self, *, errors: int = 0, tries: int = 0) -> None:
        self._errors_left -= errors
        self._tries_left -= tries
        if self._errors_left < 0 or self._tries_left < 0:
            raise _TooMuch

    def _ways(self, error: ValidationError, arguments: Json) -> list[Changes]:
        self._spend(errors=1)
        kind, (place, value) = error.kind, _located(arguments, error.instance_path)
        if any(place[: len(each)] == each for each in self._unknown):
            return [{}]
        if value in (None, ""):
            return [{place: _NOT_GIVEN}] if self._may_omit(place) else []
        if isinstance(kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
            return self._through_any(kind.context, arguments)
        if isinstance(
            kind,
            ValidationErrorKind.AdditionalProperties | ValidationErrorKind.UnevaluatedProperties,
        ):
            # A model may send null for each field of the alternatives that it did not choose.
            others = {(*place, key): _NOT_GIVEN for key in kind.unexpected}
            empty = isinstance(value, dict) and all(
                value.get(key) in (None, "") for key in kind.unexpected
            )
            return [others] if empty and all(map(self._may_omit, others)) else []
        if isinstance(value, str) and _answers(kind, reading := self._reading(value)):
            return [{place: reading}]
        return []

    def _through_any(self, branches: list[list[ValidationError]], arguments: Json) -> list[Changes]:
        found: dict[frozenset[Place], Changes] = {}
        for errors in branches:
            for picked in itertools.product(*(self._ways(error, arguments) for error in errors)):
                self._spend(errors=1)
                changes = _merged(picked)
                found[frozenset(changes)] = changes
        return list(found.values())

    def _may_omit(self, place: Place) -> bool:
        """Only a named field. In a map or a list, null may well mean "delete this one"."""
        if not (self._omitting and place and isinstance(place[-1], str)):
            return False
        holders = self._checker.about(place[:-1], others=True)
        return any(place[-1] in holder.get("properties", ()) for holder in holders)


def _answers(kind: Any, reading: Any) -> bool:
    """Whether the reading is what the error asks for."""
    if isinstance(kind, ValidationErrorKind.Type):
        # A target reads a `number` as a double, and would act on a neighbouring id.
        types = {"integer"} if integers.is_long(reading) else _TYPES.get(type(reading), set())
        return not types.isdisjoint(kind.types)
    if isinstance(kind, ValidationErrorKind.Enum):
        return any(same(reading, option) for option in kind.options)
    return isinstance(kind, ValidationErrorKind.Constant) and same(reading, kind.expected_value)


def _located(value: Any, path: Sequence[str | int]) -> tuple[Place, Any]:
    """The library gives the key "0" as an index, and may leave an empty key out."""
    place: list[str | int] = []
    for step in path:
        key = str(step) if isinstance(value, dict) else step
        try:
            value = value[key] if isinstance(value, dict | list) else _NO_READING  # type: ignore[index]
        except (LookupError, TypeError):
            return (), _NO_READING
        place.append(key)
    return tuple(place), value


def _merged(changes: Iterable[Changes]) -> Changes:
    return {place: value for each in changes for place, value in each.items()}


def _changed(value: Any, changes: Changes) -> Any:
    """A copy, as far as it differs."""
    if () in changes:
        return changes[()]
    inner: dict[Any, Changes] = {}
    for place, new in changes.items():
        inner.setdefault(place[0], {})[place[1:]] = new
    value = value.copy()
    for key, below in inner.items():
        value[key] = _changed(value[key], below)
        if value[key] is _NOT_GIVEN:
            del value[key]
    return value
