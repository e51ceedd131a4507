"""Suggesting what a write should be compared with, from one answer of a read.

A call is verified by all that it sets or not at all: were one field left out of the comparison, a
target that ignored the call could pass on the others.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from approvals.types import Json
from gateway.config import pointers
from gateway.config.cel_text import embed, literal, member, optional_member

from . import suggestions
from .tools import Tool

# About the call, and not about the record.
_NOT_STORED = {"reason", "justification", "confirm", "idempotency_key", "idempotencyKey"}


@dataclass(frozen=True)
class Pairing:
    state: Json
    expect: Json | str
    unshown: list[str]  # arguments that the read does not show


@dataclass(frozen=True)
class _Argument:
    parent: str | None  # the object argument that holds it
    name: str
    required: bool
    null_is_left_out: bool

    @property
    def value(self) -> str:
        return member(member("args", self.parent) if self.parent else "args", self.name)

    @property
    def value_if_given(self) -> str:
        holder = optional_member("args", self.parent) if self.parent else "args"
        return optional_member(holder, self.name)


def suggest(write: Tool, read: Tool, answer: Any) -> Pairing:
    keys = suggestions.shared_arguments(write, read)
    top = [each for each in _arguments(write, None) if each.name not in keys]
    taken = set(suggestions.fields(write))
    inner = [each for parent in top for each in _arguments(write, parent) if each.name not in taken]
    path, record = max(
        _records(read, answer),
        key=lambda found: len({each.name for each in (*top, *inner)} & found[1].keys()),
        default=("", {}),
    )
    compared: dict[str, _Argument] = {}
    for each in (*top, *inner):
        if each.name in record and each.parent not in compared:
            compared.setdefault(each.name, each)
    if not compared:
        whole = "${{ result.text }}" if answer is None else "${{ result.json }}"
        return Pairing({"answer": whole}, {}, [])

    # An answer often leaves out a field that is empty, and the state must be readable even then.
    state = {
        name: embed(
            member(path, name) if each.required else f"{optional_member(path, name)}.orValue(null)"
        )
        for name, each in compared.items()
    }
    if not any(each.required for each in compared.values()):
        # So that "not found" cannot be read as a record whose fields are all empty.
        state = {name: embed(member(path, name)) for name in keys if name in record} | state
    harmless = [*keys, *(n for n in taken if n in _NOT_STORED or (n,) in write.hidden)]
    return Pairing(state, *_expectation(write, top, list(compared.values()), sorted(harmless)))


def comparison(write: Tool, read: Tool, answer: Any) -> tuple[Json, Json | str]:
    """`observe.state` and `expect`."""
    found = suggest(write, read, answer)
    return found.state, found.expect


def _expectation(
    write: Tool, top: list[_Argument], compared: list[_Argument], harmless: list[str]
) -> tuple[Json | str, list[str]]:
    parents = [each for each in top if any(one.parent == each.name for one in compared)]
    optional = [each for each in compared if not each.required]
    skip_nulls = bool(optional) and all(each.null_is_left_out for each in optional)
    conditions, unshown, never = [], [], False
    for parent in (None, *parents):
        known = [each.name for each in compared if each.parent == (parent and parent.name)]
        known += [] if parent else [*(each.name for each in parents), *harmless]
        others = [each for each in _arguments(write, parent) if each.name not in known]
        unshown += [each.value.removeprefix("args.") for each in others]
        never |= any(each.required for each in others)
        if others or _takes_unlisted(_schema(write, parent)):
            given = f"{parent.value_if_given}.orValue({{}})" if parent else "args"
            if others and all(each.null_is_left_out for each in others):
                given = f"without_nulls({given})"
            conditions.append(f"{given}.all(name, name in {literal(known)})")
    if never:
        return {}, unshown
    if not (optional or conditions):
        return {each.name: embed(each.value) for each in compared}, []
    entries = (
        f"{literal(each.name)}: {each.value}"
        if each.required
        else f"?{literal(each.name)}: {each.value_if_given}"
        for each in compared
    )
    sent = f"{{{', '.join(entries)}}}"
    sent = f"without_nulls({sent})" if skip_nulls else sent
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


def _records(read: Tool, answer: Any) -> Iterator[tuple[str, Json]]:
    """The answer and the objects in it. Fields come from one: another's `name` is not this one."""
    if isinstance(answer, dict):
        promised = _mapping(_mapping(read.definition.get("outputSchema")).get("properties"))
        yield "result.json", dict.fromkeys(promised) | answer
        for key, value in answer.items():
            if isinstance(value, dict):
                yield member("result.json", key), value


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
