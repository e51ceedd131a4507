"""The sections of a review that can be long, and the links to their further parts."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.http import urlencode
from django.utils.translation import gettext

from approvals.models import Operation
from approvals.preview import compare, parts
from approvals.states import Status
from approvals.types import Json
from gateway.operations.reports.effects import Seen
from gateway.operations.reports.review import Review

from . import layout, object_diffs

FROM_REVIEW: dict[str, Callable[[Operation, Review], Any]] = {
    "change": lambda _, seen: layout.change(seen),
    "objects": lambda _, seen: object_diffs.of_review(seen),
    "pinned": lambda _, seen: layout.pinned(seen),
    "before": lambda _, seen: [] if seen.expected or seen.effect else layout.state(seen.before),
    "expected": lambda _, seen: layout.state(seen.expected) if seen.before is None else [],
    "arguments": lambda _, seen: layout.arguments(seen),
    "edits": lambda _, seen: layout.edits(seen),
    "discrepancy": layout.discrepancy,
    "observed": layout.observed,
    "progress": lambda _, seen: layout.progress(seen),
}
FROM_ENVELOPE: dict[str, Callable[[Json], Any]] = {
    "reason": lambda told: told["reason"],
    "reply": lambda told: layout.reply(told["result"]),
}
# One row of an effect, by the numbers of its table and of itself.
ROW = re.compile(r"row-([0-9]{1,9})-([0-9]{1,9})")


@dataclass(frozen=True)
class Link:
    url: str
    reveals: bool  # then it is a button that posts, and is recorded


@dataclass(frozen=True)
class Section:
    operation: Operation
    name: str
    whole: Any
    revealed: bool = False

    def first(self, room: int = parts.ROOM) -> Any:
        return parts.first(self.whole, self.link, room)

    def link(self, place: parts.Place, start: int) -> Link:
        query = {
            "digest": self.operation.digest,
            "section": self.name,
            "content": self.fingerprint,
            "place": ".".join(map(str, place)),
            "start": str(start),
        }
        return Link(f"{self.operation.get_absolute_url()}part/?{urlencode(query)}", self.revealed)

    @cached_property
    def fingerprint(self) -> str:
        """The digest does not cover what is read back later, nor what this reader may see."""
        content = hashlib.sha256()
        for text in parts.texts(self.whole):
            content.update(f"{len(text)}:".encode())
            content.update(text.encode(errors="surrogatepass"))
        # Keyed, because an address ends up in logs.
        return salted_hmac("review section", content.digest(), algorithm="sha256").hexdigest()[:24]


def of_review(name: str, operation: Operation, seen: Review, *, revealed: bool = False) -> Section:
    return Section(operation, name, FROM_REVIEW[name](operation, seen), revealed)


def of_envelope(name: str, operation: Operation, told: Json) -> Section:
    return Section(operation, name, FROM_ENVELOPE[name](told))


def of_row(name: str, operation: Operation, seen: Seen) -> Section:
    table, number = map(int, name.split("-")[1:])
    rows = seen.table(table, number, 1).get("rows")
    whole = compare(rows[0]["before"] or {}, rows[0]["after"] or {}) if rows else None
    return Section(operation, name, whole, seen.revealed)


def sides(operation: Operation, name: str = "discrepancy") -> dict[str, str]:
    """What the two sides of a comparison are called, and the class that colours them."""
    if name == "change":
        return {"left": gettext("Before"), "right": gettext("Expected"), "tone": "unproven"}
    if name == "objects":
        return {"left": gettext("As read"), "right": gettext("Rehearsed"), "tone": "unproven"}
    if name == "manifest":
        return {"left": gettext("As read"), "right": gettext("As given"), "tone": "unproven"}
    if name.startswith("row"):
        return {"left": gettext("Before"), "right": gettext("After"), "tone": "unproven"}
    if name == "edits":
        return {"left": gettext("First asked"), "right": gettext("As edited"), "tone": "unproven"}
    if operation.status == Status.STALE:
        return {"left": gettext("As shown"), "right": gettext("Found later"), "tone": "at-odds"}
    return {"left": gettext("Expected"), "right": gettext("Observed"), "tone": "at-odds"}
