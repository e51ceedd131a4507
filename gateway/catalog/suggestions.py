"""Hints for the admin, from what a tool says of itself. The gate never reads them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from approvals.types import Json
from gateway.config.cel_text import embed, member
from gateway.config.fields import CLASSES

from .scanner import Finding, effects
from .scanner.words import name_parts, stem
from .tools import Tool

_IDENTIFIER = re.compile(r"(?:id|name|key|path|number)s?$", re.I)
_RELATIVE = frozenset(
    """add append prepend increase increment raise bump decrease decrement reduce lower adjust
    subtract extend toggle deposit withdraw credit debit transfer pay charge refund remove delete
    revoke unset unassign detach ajouter augmenter diminuer retirer supprimer""".split()  # noqa: SIM905
)
_BLANKS: Json = {"integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


@dataclass(frozen=True)
class Suggestion:
    klass: str
    why: str


def class_for(tool: Tool) -> Suggestion:
    """The gravest that any sign points to: an annotation cannot talk a verb down."""
    signs = []
    if effect := effects.of_name(tool.name):
        signs.append(Suggestion(effect, "its name"))
    if effect := effects.of_text(str(tool.definition.get("description") or "")):
        signs.append(Suggestion(effect, "its description"))
    if _hint(tool, "readOnlyHint") is True:
        signs.append(Suggestion("read", "its annotations"))
    elif _hint(tool, "destructiveHint") is True:
        signs.append(Suggestion("destructive", "its annotations"))
    elif _hint(tool, "readOnlyHint") is False:
        signs.append(Suggestion("write", "its annotations"))
    unknown = Suggestion("destructive", "default")
    return max(signs, key=lambda sign: CLASSES.index(sign.klass), default=unknown)


def observers(write: Tool, tools: Iterable[Tool]) -> list[Tool]:
    """The reads, likeliest first: the write supplies their arguments and shares their subject."""

    def rank(read: Tool) -> tuple[bool, int, int, str]:
        unsupplied = set(required(read)) - set(shared_arguments(write, read))
        shared = _subjects(read) & _subjects(write)
        return bool(unsupplied), -len(shared), -len(shared_arguments(write, read)), read.name

    return sorted((tool for tool in tools if not tool.can_write and not tool.disabled), key=rank)


def shared_arguments(write: Tool, read: Tool) -> Json:
    """`observe.args`. What may be left out of the write, or is its new value, is left out here."""
    if required(read):
        sources = {name: _source(name, write, read) for name in required(read)}
        return {name: _expression("args", source) for name, source in sources.items() if source}
    names = [name for name in fields(read) if _IDENTIFIER.search(name) and name in required(write)]
    if any(name_parts(name)[-1:] == ["id"] for name in names):
        names = [name for name in names if name_parts(name)[-1:] != ["name"]]
    return {name: _expression("args", name) for name in names}


def relative_word(write: Tool) -> str:
    """A word by which the tool says that it does not set its arguments as they are, or none."""
    opening = name_parts(str(write.definition.get("description") or "")[:40])[:1]
    # The first verb decides: `set_credit_limit` sets.
    verbs = [part for part in name_parts(write.name) if part in {*_RELATIVE, *effects.EFFECTS}]
    words = [*verbs[:1], *(word.removesuffix("s") for word in opening)]
    return next((word for word in words if word in _RELATIVE), "")


def example(tool: Tool) -> Json:
    """A blank of the right type for each required argument."""
    schemas = {name: fields(tool).get(name) for name in required(tool)}
    kinds = {name: s.get("type") if isinstance(s, dict) else "" for name, s in schemas.items()}
    return {name: _BLANKS.get(str(kind), "") for name, kind in kinds.items()}


def fields(tool: Tool) -> Json:
    return _schema_part(tool, "properties", dict) or {}


def required(tool: Tool) -> list[str]:
    return [str(name) for name in _schema_part(tool, "required", list) or ()]


def is_classed(tool: Tool) -> bool:
    return "class_" in tool.contract.model_fields_set


def contradictions(tool: Tool) -> Iterator[Finding]:
    """Between the contract and the tool's own account of itself."""
    if not is_classed(tool):
        return
    klass, read_only = tool.contract.class_, _hint(tool, "readOnlyHint")
    if klass == "read" and read_only is False:
        yield _finding(tool, "readOnlyHint", "the contract says read")
    elif klass == "read" and read_only is None and _hint(tool, "destructiveHint") is True:
        yield _finding(tool, "destructiveHint", "the contract says read")
    elif klass == "read" and effects.of_name(tool.name) == "destructive":
        place = (("name",), tool.name, 0, len(tool.name), "the contract says read")
        yield Finding(tool.target, tool.name, "annotation_conflict", "high", *place)
    elif klass != "read" and klass in CLASSES and read_only is True:
        yield _finding(tool, "readOnlyHint", f"the contract says {klass}")
    elif klass == "destructive" and _hint(tool, "destructiveHint") is False:
        yield _finding(tool, "destructiveHint", "the contract says destructive")


def _schema_part(tool: Tool, key: str, kind: type) -> Any:
    schema = tool.definition.get("inputSchema")
    part = schema.get(key) if isinstance(schema, dict) else None
    return part if isinstance(part, kind) else None


def _source(name: str, write: Tool, read: Tool) -> str | None:
    """The write's argument for this one of the read's: `contact_id` serves as a contact's `id`."""
    if name in fields(write):
        return name
    shared = _subjects(read) & _subjects(write)

    def core(argument: str) -> set[str]:
        return {*map(stem, name_parts(argument))} - shared

    alike = [each for each in required(write) if core(each) == core(name) != set()]
    return alike[0] if len(alike) == 1 else None


def _subjects(tool: Tool) -> set[str]:
    return {stem(part) for part in name_parts(tool.name) if part not in effects.EFFECTS}


def _expression(parent: str, name: str) -> str:
    return embed(member(parent, name))


def _hint(tool: Tool, name: str) -> object:
    hints = tool.definition.get("annotations")
    return hints.get(name) if isinstance(hints, dict) else None


def _finding(tool: Tool, hint: str, note: str) -> Finding:
    text = str(_hint(tool, hint)).lower()
    place = (("annotations", hint), text, 0, len(text), note)
    # Only a read passes without a person, so only that mistake is urgent.
    if tool.can_write:
        return Finding(tool.target, tool.name, "annotation_conflict", "low", *place)
    return Finding(tool.target, tool.name, "annotation_conflict", "high", *place)
