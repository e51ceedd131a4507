"""Which object in a read's answer is the record that a write changes.

A company's `city` is not its contact's, and an envelope's `status` is not its record's.
"""

from dataclasses import dataclass
from typing import Any

from approvals.types import Json
from gateway.config.cel_text import member

from .scanner.words import name_parts, stem
from .tools import Tool

_CONTAINERS = {"data", "result", "record", "item", "fields", "properties", "attributes", "value"}


@dataclass(frozen=True)
class Record:
    path: str  # an expression
    fields: Json


def candidates(write: Tool, read: Tool, answer: Any, asked: Json) -> list[Record]:
    """`asked` holds the arguments of the read that gave this answer."""
    if not isinstance(answer, dict):
        return []
    inner = {key: value for key, value in answer.items() if isinstance(value, dict)}
    identified = [key for key, value in inner.items() if _shows(value, asked)]
    subjects = {stem(part) for tool in (write, read) for part in name_parts(tool.name)}
    named = [
        key
        for key in inner
        if len(answer) == 1 or key in _CONTAINERS or {*map(stem, name_parts(key))} <= subjects
    ]
    # Another record can have the same number.
    if not _shows(answer, asked) and (both := [key for key in named if key in identified]):
        return [Record(member("result.json", key), inner[key]) for key in both]
    schema = read.definition.get("outputSchema")
    promised = schema.get("properties") if isinstance(schema, dict) else None
    whole = dict.fromkeys(promised if isinstance(promised, dict) else ()) | answer
    return [
        Record("result.json", whole),
        *(Record(member("result.json", key), inner[key]) for key in named),
    ]


def _shows(fields: Json, asked: Json) -> bool:
    return any(
        str(fields[key]) == str(value)
        for name, value in asked.items()
        for key in (name, "id")
        if key in fields
    )
