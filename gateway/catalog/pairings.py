"""Suggesting what a write should be compared with, from one answer of a read.

A call is verified by all that it sets or not at all: were one field left out of the comparison, a
target that ignored the call could pass on the others.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from approvals.types import Json
from gateway.config import cel_tree, expressions, pointers
from gateway.config.cel_text import embed, literal, member, optional_member

from . import answer_records, suggestions
from .answer_records import Record
from .tools import Tool

# About the call, and not about the record.
_NOT_STORED = {"reason", "justification", "confirm", "idempotency_key", "idempotencyKey"}


@dataclass(frozen=True)
class Pairing:
    state: Json
    expect: Json | str
    unshown: list[str] = field(default_factory=list)  # arguments that the read does not show
    # Why nothing is expected:
    rivals: list[str] = field(default_factory=list)  # objects that could each be the record
    verb: str = ""  # the word by which the write does something other than set its values


@dataclass(frozen=True)
class _Argument:
    parent: str | None  # the object argument that holds it
    name: str
    required: bool
    null_by_default: bool

    @property
    def value(self) -> str:
        return member(member("args", self.parent) if self.parent else "args", self.name)

    @property
    def value_if_given(self) -> str:
        holder = optional_member("args", self.parent) if self.parent else "args"
        return optional_member(holder, self.name)


@dataclass(frozen=True)
class _Compared:
    argument: _Argument
    source: str  # an expression for the field of the answer


def suggest(
    write: Tool, read: Tool, answer: Any, read_args: Json | None = None, asked: Json | None = None
) -> Pairing:
    """`read_args` is `observe.args`, and `asked` is what that gave in the trial."""
    lookups = _lookups(
        suggestions.shared_arguments(write, read) if read_args is None else read_args
    )
    # One of several that the read can do without may be a new value, as in a renaming.
    needed = suggestions.required(read)
    keys = [name for name, to in lookups.items() if to in needed or len(lookups) == 1]
    top = [each for each in _arguments(write, None) if each.name not in keys]
    fitting = [
        (record, compared)
        for record in answer_records.candidates(write, read, answer, asked or {})
        if (compared := _compared(write, top, record)).keys() - lookups.keys()
    ]
    if len(fitting) != 1:
        whole = "${{ result.text }}" if answer is None else "${{ result.json }}"
        return Pairing({"answer": whole}, {}, rivals=[record.path for record, _ in fitting])

    [(record, compared)] = fitting
    state = {key: embed(each.source) for key, each in compared.items()}
    if not any(each.argument.required for each in compared.values()):
        # So that "not found" cannot be read as a record whose fields are all empty.
        shown = [name for key in keys for name in (key, lookups[key]) if name in record.fields]
        state = {name: embed(member(record.path, name)) for name in shown} | state
    if verb := suggestions.relative_word(write):
        return Pairing(state, {}, verb=verb)
    names = suggestions.fields(write)
    harmless = [*keys, *(n for n in names if n in _NOT_STORED or (n,) in write.hidden)]
    arguments = {key: each.argument for key, each in compared.items()}
    return Pairing(state, *_expectation(write, top, arguments, sorted(harmless)))


def comparison(write: Tool, read: Tool, answer: Any) -> tuple[Json, Json | str]:
    """`observe.state` and `expect`."""
    found = suggest(write, read, answer)
    return found.state, found.expect


def _lookups(read_args: Json | str) -> dict[str, str]:
    """The write's arguments that go into the read's, each with the name that it has there."""
    named = read_args if isinstance(read_args, dict) else {"": read_args}
    return {
        reference[1]: name
        for name, template in named.items()
        for source in expressions.embedded(template)
        for reference in cel_tree.uses(source).references
        if reference[0] == "args" and len(reference) == 2
    }


def _compared(write: Tool, top: list[_Argument], record: Record) -> dict[str, _Compared]:
    """By the state's key. An object goes field by field, since a call may set only some."""
    found: dict[str, _Compared] = {}
    for each in top:
        inner, shown = list(_arguments(write, each)), record.fields.get(each.name)
        if inner and isinstance(shown, dict):
            for one in inner:
                if one.name in shown:
                    source = _source(record, one, each.name, one.name)
                    found.setdefault(f"{each.name}.{one.name}", _Compared(one, source))
        elif each.name in record.fields:
            found.setdefault(each.name, _Compared(each, _source(record, each, each.name)))
        else:
            for one in inner:
                if one.name in record.fields and one.name not in suggestions.fields(write):
                    found.setdefault(one.name, _Compared(one, _source(record, one, one.name)))
    return found


def _source(record: Record, argument: _Argument, *names: str) -> str:
    """An answer often leaves out an empty field, and the state must be readable even then."""
    if len(names) > 1:
        holder = optional_member(record.path, names[0])
        value = f"{optional_member(holder, names[1])}.orValue(null)"
        return f"{holder}.orValue(null) == null ? null : {value}"
    if argument.required:
        return member(record.path, names[0])
    return f"{optional_member(record.path, names[0])}.orValue(null)"


def _expectation(
    write: Tool, top: list[_Argument], compared: dict[str, _Argument], harmless: list[str]
) -> tuple[Json | str, list[str]]:
    arguments = compared.values()
    parents = [each for each in top if any(one.parent == each.name for one in arguments)]
    optional = [each for each in arguments if not each.required]
    conditions, unshown, never = [], [], False
    for parent in (None, *parents):
        known = [each.name for each in arguments if each.parent == (parent and parent.name)]
        known += [] if parent else [*(each.name for each in parents), *harmless]
        others = [each for each in _arguments(write, parent) if each.name not in known]
        unshown += [each.value.removeprefix("args.") for each in others]
        never |= any(each.required for each in others)
        if others or _takes_unlisted(_schema(write, parent)):
            given = f"{parent.value_if_given}.orValue({{}})" if parent else "args"
            conditions.append(f"{given}.all(name, name in {literal(known)})")
    if never:
        return {}, unshown
    if not (optional or conditions):
        return {key: embed(each.value) for key, each in compared.items()}, []
    entries = (
        f"{literal(key)}: {each.value}"
        if each.required
        else f"?{literal(key)}: {each.value_if_given}"
        for key, each in compared.items()
    )
    sent = f"{{{', '.join(entries)}}}"
    if any(each.null_by_default for each in optional):
        sent = f"unless_clearing({sent}, before)"
    return embed(f"{' && '.join(conditions)} ? {sent} : {{}}" if conditions else sent), unshown


def _arguments(write: Tool, parent: _Argument | None) -> Iterator[_Argument]:
    schema = _schema(write, parent)
    needed = schema.get("required") if parent is None or parent.required else None
    for name, each in _mapping(schema.get("properties")).items():
        required = isinstance(needed, list) and name in needed
        by_default = _mapping(each).get("default", ...)
        yield _Argument(parent.name if parent else None, name, required, by_default is None)


def _schema(write: Tool, argument: _Argument | None) -> Json:
    """Through a reference, and through the `anyOf` with which generators say "or null"."""
    root = _mapping(write.definition.get("inputSchema"))
    if argument is None:
        return root
    schema = _mapping(suggestions.fields(write).get(argument.name))
    options = schema.get("anyOf")
    if isinstance(options, list) and len(options) == 2 and {"type": "null"} in options:
        schema = _mapping(options[1 - options.index({"type": "null"})])
    if str(reference := schema.get("$ref")).startswith("#/"):
        with suppress(LookupError):
            return _mapping(pointers.resolve(root, str(reference)))
    return schema


def _takes_unlisted(schema: Json) -> bool:
    others = ("additionalProperties", "unevaluatedProperties", "patternProperties", "$ref")
    return any(schema.get(key, False) is not False for key in (*others, "allOf", "anyOf", "oneOf"))


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
