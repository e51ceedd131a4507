"""Between JSON and PostgreSQL's text, without losing a digit."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from psycopg import pq
from psycopg.adapt import Transformer

from approvals.types import Json

from ..rehearsals import Rejected
from .session import Answer, Session, Values
from .statements import Statement

TEXT, _TEXT_ARRAY, _BOOLEAN = 25, 1009, 16
_INTEGERS, _FLOATS, _JSON = (20, 21, 23, 26), (700, 701), (114, 3802)
_UNKNOWN = 0
_TYPES = """
    SELECT t.oid::int8, format_type(t.oid, NULL) AS name,
        CASE WHEN t.typcategory = 'A' AND t.typdelim = ',' THEN t.typelem::int8 END AS element
    FROM pg_catalog.pg_type t WHERE t.oid = ANY($1::oid[])
"""


@dataclass(frozen=True)
class Bound:
    """A statement with its parameters, in the types that the server inferred for them."""

    statement: Statement
    types: list[int]
    values: list[Any]

    def run(self, session: Session, text: str | None = None) -> Answer:
        return session.run(text or self.statement.text, *self.values, types=self.types)


def check_count(statements: Sequence[Statement], params: list[Any]) -> None:
    used = {number for statement in statements for number in statement.params}
    if used != set(range(1, len(params) + 1)):
        named = ", ".join(f"${number}" for number in sorted(used)[:20]) or "no parameter"
        raise Rejected(f"The SQL uses {named}, and params holds {len(params)}.")


def bind(session: Session, statement: Statement, params: list[Any]) -> Bound:
    """The server locks every table that the statement is about, and runs nothing."""
    numbers = range(1, max(statement.params, default=0) + 1)
    # Statements of one call share the parameters, and the server wants a type for an unused one.
    asked = [_UNKNOWN if number in statement.params else TEXT for number in numbers]
    types = session.analyse(statement.text, asked)
    given = [params[number - 1] if number in statement.params else None for number in numbers]
    return Bound(statement, types, list(map(_as_text, given, types)))


def _as_text(value: Any, oid: int) -> Any:
    if isinstance(value, list) and oid not in _JSON:
        return [_as_text(item, _UNKNOWN) for item in value]
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def table(session: Session, answer: Answer, rows: list[Values]) -> Json:
    """Columns and rows, as an agent is given them."""
    types = {each["oid"]: each for each in session.records(_TYPES, answer.types)}
    readers = [_reader(oid, types[oid]["element"]) for oid in answer.types]
    return {
        "columns": [
            {"name": name, "type": types[oid]["name"]}
            for name, oid in zip(answer.columns, answer.types, strict=True)
        ],
        "rows": [
            [None if text is None else read(text) for read, text in zip(readers, row, strict=False)]
            for row in rows
        ],
    }


def _reader(oid: int, element: int | None) -> Callable[[str], Any]:
    if element:
        return _array_reader(_reader(element, None))
    if oid in _INTEGERS:
        return lambda text: number if abs(number := int(text)) < 2**53 else text
    if oid in _FLOATS:
        return lambda text: number if math.isfinite(number := float(text)) else text
    return (lambda text: text == "t") if oid == _BOOLEAN else str


def _array_reader(read: Callable[[str], Any]) -> Callable[[str], Any]:
    loader = Transformer().get_loader(_TEXT_ARRAY, pq.Format.TEXT)

    def each(item: Any) -> Any:
        if isinstance(item, list):
            return list(map(each, item))
        return None if item is None else read(item)

    # One that does not count from 1 begins with its bounds, which a list would lose.
    return lambda text: each(loader.load(text.encode())) if text.startswith("{") else text
