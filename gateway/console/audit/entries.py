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
from approvals.preview import money
from audit import lines
from audit.errors import Invalid
from gateway.console.inbox import cards
from gateway.identity.callers import Caller
from gateway.operations.reports import audit_kinds, config_changes, names, receipts, review

_BY_AGENTS = ("call", "refused", "operation.filed")
_LISTS = {"roles": _("roles"), "groups": _("groups"), "classes": _("classes")}
_CHANGES_NAMED = 5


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
    operator: str = ""
    amount: str = ""
    # The summary is of the operation as it is now, which is not what this event saw.
    edited_since: bool = False
    version: int = 0  # of the configuration that it applied


def read(seq: int, line: str) -> dict[str, Any]:
    """An event that was changed in the database is not shown as if it had happened."""
    try:
        return lines.parse(str(line).encode())
    except Invalid:
        return {"seq": seq, "kind": "damaged", "line": str(line)}


def describe(caller: Caller, events: list[dict[str, Any]]) -> list[Entry]:
    people = receipts.names(events)
    gone = dict.fromkeys(names.erased(caller.workspace, people), _("Erased person"))
    known = {**people, **gone, **names.ACTORS}
    named = Operation.objects.filter(
        workspace=caller.workspace, pk__in={event.get("operation") for event in events}
    )
    operations = {each.id: each for each in cards.light(named)}
    summaries = {pk: review.summary(caller, each) for pk, each in operations.items()}

    def name(person: str) -> str:
        return str(known.get(person, person))

    def entry(event: dict[str, Any]) -> Entry:
        operation = operations.get(event.get("operation", ""))
        edited = bool(operation and event.get("revision", operation.revision) < operation.revision)
        version = event.get("policy_version", 0) if event.get("kind") == "config.applied" else 0
        return Entry(
            event=event,
            time=parse_datetime(event.get("time", "")),
            title=_title(event),
            who=", ".join(map(name, event.get("approvers") or [_actor(event)])),
            agent=event.get("agent", "") if event.get("kind") in _BY_AGENTS else "",
            on_behalf_of=name(event.get("on_behalf_of", "")),
            about=summaries.get(event.get("operation", ""))
            or (_changes(caller.workspace, version) if version else _about(event, name)),
            operation=event["operation"] if ids.is_operation(event.get("operation")) else "",
            text=json.dumps(event, indent=1, ensure_ascii=False),
            operator=name(event.get("operator", "")),
            amount=_amount(event, operation) if operation and not edited else "",
            edited_since=edited,
            version=version,
        )

    return list(map(entry, events))


def _title(event: dict[str, Any]) -> str:
    damaged = event.get("kind") == "damaged"
    return str(_("Does not match its hash") if damaged else audit_kinds.of(event).title)


def _actor(event: dict[str, Any]) -> str:
    return str(event.get("actor") or event.get("operator", ""))


def _about(event: dict[str, Any], name: Callable[[str], str]) -> str:
    other = event.get("subject") or event.get("operator", "")
    parts = [
        name(other) if other != _actor(event) else "",
        event.get("agent") if event.get("kind") not in _BY_AGENTS else "",
        *(event.get(field) for field in ("target", "tool", "name")),
        event.get("token") if event.get("what") == "token" else "",
        event.get("what") if audit_kinds.of(event).field != "what" else "",
        *(f"{label}: {', '.join(event[key])}" for key, label in _LISTS.items() if event.get(key)),
    ]
    return " · ".join(str(part) for part in parts if part)


def _amount(event: dict[str, Any], operation: Operation) -> str:
    """Not for a status check, which moves no money, and not once the content is erased."""
    if not event["kind"].startswith("operation.") or operation.payload.card_sealed is None:
        return ""
    minor = operation.amount_minor
    return "" if minor is None else money.exact(minor, operation.currency)


def _changes(workspace: str, version: int) -> str:
    changes = config_changes.of(workspace, version)
    if changes is None:
        return _("Version %(n)s") % {"n": version}
    titles = list(dict.fromkeys(change.title for change in changes))
    if len(titles) > _CHANGES_NAMED:
        titles[_CHANGES_NAMED:] = [_("%(n)s more") % {"n": len(titles) - _CHANGES_NAMED}]
    said = "; ".join(titles) or _("no setting changed")
    return _("Version %(n)s: %(changes)s") % {"n": version, "changes": said}
