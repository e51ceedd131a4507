"""The rows or the objects that a rehearsed operation changes, as one caller may see them."""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals import states
from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.connectors.rehearsals import OBJECTS
from gateway.identity.callers import Caller
from gateway.operations.call.masking import MASK, SOUGHT_FROM_LENGTH
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.checks import disclosure, visibility

FIRST_ROWS = 50


@dataclass(frozen=True)
class Seen:
    """`true` says which columns change, since two secrets look alike in `shown`."""

    caller: Caller
    frozen: Frozen
    source: str  # rehearsal; commit; or catalog, where there was no rehearsal
    shown: Json
    true: Json
    revealed: bool

    def as_json(self) -> Json:
        if self.frozen.effect_parts == OBJECTS:
            objects = list(map(self._object, self.shown[OBJECTS]))
            return {"source": self.source, OBJECTS: objects, "not_undone": self.shown["gaps"]}
        held = self.shown["held"]
        if held:
            held = {**held, "relations": [r for r in held["relations"] if self._sees(r["name"])]}
        return {
            "source": self.source,
            "tables": [self.table(n, 0, FIRST_ROWS) for n in range(len(self.shown["tables"]))],
            "not_undone": self.shown["gaps"],
            "not_rehearsed": held,
        }

    def table(self, number: int, start: int, count: int) -> Json:
        """Empty if there is no such table."""
        if number >= len(self.shown.get("tables", ())):
            return {}
        table, true = self.shown["tables"][number], self.true["tables"][number]
        if not self._sees(table["name"]):
            return {"name": table["name"], "hidden": True, "rows": []}
        rows = list(zip(table["rows"][start : start + count], true["rows"][start:], strict=False))
        counts = Counter(map(_action, table["rows"])) if table["listed"] else table["counted"]
        mask = self._mask([row for row, _ in rows])
        return {
            "name": table["name"],
            "hidden": False,
            "counts": dict(counts),
            "all_listed": table["listed"],
            "listed": len(table["rows"]),
            "columns": table["columns"],
            "key": [table["columns"][position] for position in table["key"]],
            "sensitive": [table["columns"][position] for position in table["sensitive"]],
            "rows": [self._row(table, row, truly, mask) for row, truly in rows],
        }

    def _object(self, shown: Json) -> Json:
        if not self._sees(shown["name"]):
            return {"name": shown["name"], "title": shown["title"], "hidden": True}
        held = shown["holds"]
        if held and not all(self._sees(f"{place}/*") for place in (*held["named"], *held["owned"])):
            held = None
        mask = self.frozen.mask(revealed=self.revealed)
        texts = {part: mask.over(shown[part]) for part in ("before", "after", "notes")}
        return {**shown, **texts, "holds": held, "hidden": False}

    @cached_property
    def _sensitive(self) -> set[str]:
        """Also as they stand in JSON, in which triggers log whole rows."""
        values = {
            value
            for table in ([] if self.revealed else self.shown["tables"])
            for position in table["sensitive"]
            for side in _sides(table["rows"])
            if len(value := side[position] or "") >= SOUGHT_FROM_LENGTH
        }
        return values | {json.dumps(value, ensure_ascii=False)[1:-1] for value in values}

    def _mask(self, rows: list[Json]) -> Callable[[str | None], Any]:
        """For the cells of these rows, in which a sensitive value may have been copied."""
        mask = self.frozen.mask(revealed=self.revealed)
        text = "\0".join(value for side in _sides(rows) for value in side if value)
        if not (copies := [value for value in self._sensitive if value in text]):
            return mask.over
        any_copy = "|".join(map(re.escape, sorted(copies, key=len, reverse=True)))
        whole = re.compile(rf"(?<!\w)(?:{any_copy})(?!\w)")
        return lambda value: mask.over(value and whole.sub(MASK, value))

    def _row(self, table: Json, row: Json, true: Json, mask: Callable[[str | None], Any]) -> Json:
        columns, varies = table["columns"], row.get("varies", [])
        hidden = () if self.revealed else table["sensitive"]

        def named(values: list[Any] | None, positions: list[int]) -> Json | None:
            if values is None:
                return None
            return {columns[n]: MASK if n in hidden else mask(values[n]) for n in positions}

        changed = everything = list(range(len(columns)))
        if _action(row) == "updated":
            changed = [n for n in changed if true["before"][n] != true["after"][n] or n in varies]
        return {
            "action": _action(row),
            "by": row["by"],
            # Without a key, only its values tell which row an update is of.
            "key": named(
                row["before"] or row["after"],
                table["key"] or [n for n in everything if n not in changed],
            ),
            "before": named(row["before"], changed),
            "after": named(row["after"], changed),
            "varies": [columns[position] for position in varies],
        }

    def _sees(self, resource: str) -> bool:
        operation = self.frozen.operation
        if self.caller.user_id != operation.operator_id:
            return True
        asker, book = (
            visibility.as_requester(self.caller, operation),
            rulebook.current(operation.workspace),
        )
        return disclosure.may_read_named(asker, book, self.frozen, [resource])


def of(caller: Caller, operation: Operation, *, revealed: bool = False) -> Seen | None:
    if operation.payload.effect_sealed is None:
        return None
    frozen, unmasked = Frozen(operation), Unmasked(operation)
    if states.executed(operation.status) == "yes" and frozen.prepared and unmasked.prepared:
        source, shown, true = "commit", frozen.prepared["effect"], unmasked.prepared["effect"]
    else:
        source, shown, true = "rehearsal", frozen.effect, unmasked.effect
    return Seen(caller, frozen, "catalog" if shown.get("held") else source, shown, true, revealed)


def _sides(rows: list[Json]) -> list[list[Any]]:
    return [side for row in rows for side in (row["before"], row["after"]) if side]


def _action(row: Json) -> str:
    return "inserted" if row["before"] is None else "updated" if row["after"] else "deleted"
