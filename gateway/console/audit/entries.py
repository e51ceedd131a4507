"""Events in words. The chain holds ids; names and summaries are looked up for the reader."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext_lazy as _

from approvals import ids
from approvals.models import Operation
from audit import lines
from audit.errors import Invalid
from gateway.identity.callers import Caller
from gateway.operations.reports import receipts, review

_TITLES = {
    "call": _("Call allowed"),
    "refused": _("Refused"),
    "operation.filed": _("Requested"),
    "operation.moved": _("Status changed"),
    "operation.answered": _("Late answer received"),
    "operation.previewed": _("Preview read"),
    "operation.edited": _("Arguments edited"),
    "operation.revealed": _("Sensitive values revealed"),
    "operation.erased": _("Content erased"),
    "config.applied": _("Configuration applied"),
    "signin.succeeded": _("Signed in"),
    "signin.failed": _("Sign-in failed"),
    "damaged": _("Does not match its hash"),
    "audit.receipt": _("Receipt issued"),
}
_VOTES = {"approve": _("Voted to approve"), "reject": _("Voted to reject")}
_BY_AGENTS = ("call", "refused", "operation.filed")
_ACTORS = {"host": _("Command line"), "system": _("Counterseal")}


@dataclass(frozen=True)
class Entry:
    event: dict[str, Any]
    time: datetime | None
    title: str
    who: str
    agent: str
    on_behalf_of: str
    about: str
    operation: str
    text: str


def read(seq: int, line: str) -> dict[str, Any]:
    """An event that was changed in the database is not shown as if it had happened."""
    try:
        return lines.parse(line.encode())
    except Invalid:
        return {"seq": seq, "kind": "damaged", "line": line}


def describe(caller: Caller, events: list[dict[str, Any]]) -> list[Entry]:
    names = {**receipts.names(events), **_ACTORS}
    operations = Operation.objects.filter(
        workspace=caller.workspace, pk__in={event.get("operation") for event in events}
    )
    summaries = {op.id: review.summary(caller, op) for op in operations.select_related("payload")}

    def name(person: str) -> str:
        return str(names.get(person, person))

    return [
        Entry(
            event=event,
            time=parse_datetime(event.get("time", "")),
            title=_title(event),
            who=", ".join(map(name, event.get("approvers") or [_actor(event)])),
            agent=event.get("agent", "") if event.get("kind") in _BY_AGENTS else "",
            on_behalf_of=name(event.get("on_behalf_of", "")),
            about=summaries.get(event.get("operation", "")) or _about(event, name),
            operation=event["operation"] if ids.is_operation(event.get("operation")) else "",
            text=json.dumps(event, indent=1, ensure_ascii=False),
        )
        for event in events
    ]


def _title(event: dict[str, Any]) -> str:
    kind = str(event.get("kind"))
    if kind == "operation.decided" and event.get("decision") in _VOTES:
        return str(_VOTES[event["decision"]])
    return str(_TITLES.get(kind) or kind.replace(".", " ").replace("_", " ").capitalize())


def _actor(event: dict[str, Any]) -> str:
    return str(event.get("actor") or event.get("operator", ""))


def _about(event: dict[str, Any], name: Callable[[str], str]) -> str:
    other = name(event.get("subject", "")) if event.get("subject") != _actor(event) else ""
    parts = [other, *(event.get(field) for field in ("target", "tool", "name", "what"))]
    return " · ".join(str(part) for part in parts if part)
