"""CEL expressions, bare or inside `${{ }}`. Whatever goes wrong raises ExpressionError."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from cel_expr_python import cel

from . import integers, pack_calls
from .cel_environments import EXTENSIONS, environment, named_in
from .pack_calls import Offered

WHO = frozenset({"args", "operation", "operator", "agent", "workspace", "target", "tool"})
EVERY = WHO | {"class", "resources", "amount", "effect", "result", "before", "reply"}
_STRING = re.compile(
    r"""[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')"""
    r"""|\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""",
    re.DOTALL,
)
_UNDECLARED = re.compile(r"undeclared reference to '(\w+)")
_NOT_CODE = re.compile(_STRING.pattern + r"|//[^\n]*", re.DOTALL)
_LITERAL = re.compile(_NOT_CODE.pattern + r"|(?<![\w.])(-?[0-9]+)[uU]?(?![\w.])", re.DOTALL)
# Where a long integer may be a number in one call, and its digits as text in the next.
_HOLD_IDS = ("args", "before", "result", "reply")
_TOKEN = re.compile(_STRING.pattern + r"|[{}]", re.DOTALL)


class ExpressionError(ValueError):
    pass


@dataclass(frozen=True)
class _Embedded:
    source: str


@lru_cache(maxsize=16384)
def _compile(
    source: str, variables: frozenset[str], offered: Offered | None = None
) -> cel.Expression:
    calls = _pack_calls(source, offered)
    # The second try is for a function that a newer library has and `named_in` does not know.
    for extensions in (named_in(source), EXTENSIONS):
        try:
            return environment(variables, extensions, calls).compile(source)
        except (RuntimeError, TypeError) as error:
            detail = re.sub(r"^.*?<input>:-?\d+:-?\d+: ", "", str(error).splitlines()[0])
        if (missing := _UNDECLARED.match(detail)) and missing[1] in EVERY:
            break
    advice = pack_calls.advice(missing[1], offered) if missing else ""
    detail = advice or detail.removesuffix(" (in container '')")
    raise ExpressionError(f"{detail}, in `{source[:200]}`")


@lru_cache(maxsize=16384)
def _pack_calls(source: str, offered: Offered | None) -> pack_calls.Declared:
    return pack_calls.declared(_NOT_CODE.sub(" ", source), offered)


@lru_cache(maxsize=16384)
def _long_literals(source: str) -> Mapping[int | str, int | str]:
    """For each long integer that it names, from the form that it does not use to its own."""
    found: dict[int | str, int | str] = {}
    for token in _LITERAL.finditer(source):
        if integers.spells_long(number := token[1]):
            found[number] = int(number)
        elif not number and integers.spells_long(text := token[0].strip("'\"")):
            found[int(text)] = text
    return found


@lru_cache(maxsize=16384)
def _split(text: str) -> tuple[str | _Embedded, ...]:
    parts: list[str | _Embedded] = []
    position = 0
    while (start := text.find("${{", position)) >= 0:
        end = _closing(text, start + 3)
        parts += [text[position:start], _Embedded(text[start + 3 : end].strip())]
        position = end + 2
    return tuple(part for part in [*parts, text[position:]] if part)


def _closing(text: str, start: int) -> int:
    """Where the `}}` stands that is outside every string and map of the expression."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if depth == 0 and text.startswith("}}", token.start()):
            return token.start()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    raise ExpressionError("`${{` is never closed with `}}`")


def _sources(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from (part.source for part in _split(template) if isinstance(part, _Embedded))
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _sources(item)


@lru_cache(maxsize=16384)
def _alone(text: str) -> str | None:
    parts = _split(text.strip())
    return parts[0].source if len(parts) == 1 and isinstance(parts[0], _Embedded) else None


def bare(text: str) -> str:
    return (text.lstrip().startswith("${{") and _alone(text)) or text


def check_template(template: Any, variables: Set[str], offered: Offered | None = None) -> None:
    """Calls of packs' functions are checked only against what is `offered`."""
    for source in _sources(template):
        check_condition(source, variables, offered)


def check_condition(source: str, variables: Set[str], offered: Offered | None = None) -> None:
    # Most expressions call no pack, and are then compiled once for both uses.
    _compile(source, frozenset(variables), offered if _pack_calls(source, None) else None)


def embedded(template: Any) -> list[str]:
    """The expressions that stand inside `${{ }}`."""
    return list(_sources(template))


def serialized(source: str) -> bytes:
    """The library's checked syntax tree, as a protocol buffer."""
    return bytes(_compile(source, EVERY).serialize())


def mentions(template: Any, variable: str) -> bool:
    """Whether a template needs this variable."""
    try:
        check_template(template, EVERY - {variable})
    except ExpressionError:
        return True
    return False


class Scope:
    """Variables, converted for CEL once and used for any number of expressions."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self._activation: cel.Activation | None = None

    def plus(self, variables: Mapping[str, Any]) -> "Scope":
        return Scope({**self.variables, **variables})

    def holds(self, source: str) -> bool:
        value = self._evaluate(source)
        if not isinstance(value, bool):
            raise ExpressionError(f"`{source}` is not true or false")
        return value

    def each_holds(self, sources: tuple[str, ...]) -> list[bool]:
        """Like `holds` for each, in one evaluation. The error does not say which one failed."""
        if self._other_forms(together := _as_list(sources)):
            return list(map(self.holds, sources))  # Each may write the integer in its own way.
        values = self._evaluate(together)
        if len(values) != len(sources) or not all(type(value) is bool for value in values):
            raise ExpressionError("A condition is not true or false")
        return list(values)

    def render(self, template: Any) -> Any:
        """Fill a template in. What an expression gives is never evaluated again."""
        if isinstance(template, dict):
            return {key: self.render(value) for key, value in template.items()}
        if isinstance(template, list):
            return [self.render(value) for value in template]
        if not isinstance(template, str) or "${{" not in template:
            return template
        if source := _alone(template):
            return self._evaluate(source)
        return "".join(
            as_text(self._evaluate(part.source)) if isinstance(part, _Embedded) else part
            for part in _split(template)
        )

    @cached_property
    def _ids(self) -> set[int | str]:
        held = integers.scalars([self.variables.get(name) for name in _HOLD_IDS])
        return {each for each in held if integers.is_long(each) or integers.spells_long(each)}

    def _other_forms(self, source: str) -> set[int | str]:
        literals = _long_literals(source)
        return literals.keys() & self._ids if literals else set()

    def _evaluate(self, source: str) -> Any:
        """A long integer equals its literal, in quotes or not, or a deny rule would miss it."""
        literals = _long_literals(source)
        # An expression that has both forms tells them apart itself.
        others = {f: literals[f] for f in self._other_forms(source) if literals[f] not in literals}
        if not others:
            return self._value_of(source)
        held = {name: self.variables[name] for name in _HOLD_IDS if name in self.variables}
        return self.plus(integers.replaced(held, others))._value_of(source)

    def _value_of(self, source: str) -> Any:
        if self._activation is None:
            self._activation = environment(EVERY).Activation(data=self.variables)
        try:
            value = _compile(source, EVERY).eval(self._activation)
            plain = _plain(value)
        except (RuntimeError, TypeError, UnicodeError) as error:
            raise ExpressionError(f"`{source}` failed: {error}") from None
        if type(plain) is bool or (type(plain) is list and all(type(x) is bool for x in plain)):
            return plain
        # The library hands an error back as a value, and a truthy one.
        if value.type() == cel.Type.ERROR:
            raise ExpressionError(f"`{source}` failed: {plain!s}")
        _require_json(plain, source)
        return plain


def _plain(value: Any) -> Any:
    """The library's own `plain_value` crashes the process on an optional inside a map."""
    inner = value.value()
    if isinstance(inner, list):
        return [_plain(item) for item in inner]
    if isinstance(inner, dict):
        return {key: _plain(item) for key, item in inner.items()}
    return inner


@lru_cache(maxsize=256)
def _as_list(sources: tuple[str, ...]) -> str:
    # The line break ends a comment.
    together = "[" + ",".join(f"dyn({source}\n)" for source in sources) + "]"
    try:
        _compile(together, EVERY)
    except ExpressionError:
        return "[]"  # Too long or too deep together, which is found out only once.
    return together


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _require_json(value: Any, source: str) -> None:
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _require_json(item, source)
    elif isinstance(value, int | float):
        if not math.isfinite(value):  # CEL's integers have 64 bits, and are kept exactly.
            raise ExpressionError(f"`{source}` gave a number that JSON cannot hold")
    elif not (value is None or isinstance(value, str)):
        raise ExpressionError(f"`{source}` gave a value that JSON cannot hold")


def representable(value: Any, kept: Set[int] = frozenset()) -> Any:
    """A target's JSON, made safe for CEL, which cuts text at NUL and refuses huge numbers.

    Long integers become text, as stored states and contracts expect, apart from those `kept`.
    """
    if isinstance(value, str):
        return value.replace("\0", "\u2400").encode(errors="replace").decode()
    if isinstance(value, dict):
        return {representable(key): representable(item, kept) for key, item in value.items()}
    if isinstance(value, list):
        return [representable(item, kept) for item in value]
    if isinstance(value, int | float) and not abs(value) < 2**53:
        return value if integers.is_long(value) and value in kept else str(value)
    return value
