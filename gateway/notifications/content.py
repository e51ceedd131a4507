"""What a message says. It is worked out for each attempt, from what is true then."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from approvals.models import Operation
from approvals.preview import money
from approvals.states import Status
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.operations.checks import accounts, visibility
from gateway.operations.reports import review
from gateway.vault.models import Connection

from . import audience
from .models import Message, Notice
from .push import channels as push_channels
from .scrubbing import inert

# A digest spells out this many, which keeps it far below any provider's size limit.
LISTED = 10
_ASKING = {
    "request": gettext_lazy("Approval needed"),
    "changed": gettext_lazy("Changed, approval needed"),
    "escalated": gettext_lazy("Escalated, approval needed"),
    "reminder": gettext_lazy("Still waiting for approval"),
}
_ALARMS = ("mismatch", "unknown", "suspended", "passkey", "reconnect")


@dataclass(frozen=True)
class Item:
    """Every text for people is ours, or has been made inert."""

    event: str
    at: datetime
    headline: str
    summary: str
    url: str
    details: str = ""
    data: dict[str, Any] = field(default_factory=dict)  # for programs

    @property
    def asks(self) -> bool:
        return self.event in _ASKING


@dataclass(frozen=True)
class Content:
    message: Message
    items: list[Item]

    @property
    def title(self) -> str:
        count, asking = len(self.items), sum(item.asks for item in self.items)
        if count == 1:
            return f"{self.items[0].headline}: {self.items[0].summary}"
        alarms = sum(item.event in _ALARMS for item in self.items)
        parts = [
            (alarms, ngettext("%d alert", "%d alerts", alarms)),
            (asking, ngettext("%d request needs approval", "%d requests need approval", asking)),
            (rest := count - alarms - asking, ngettext("%d outcome", "%d outcomes", rest)),
        ]
        return ", ".join(words % number for number, words in parts if number) or _("Test")

    @property
    def listed(self) -> list[Item]:
        """The most pressing first."""
        return sorted(self.items, key=lambda i: (i.event not in _ALARMS, not i.asks))[:LISTED]

    @property
    def unlisted(self) -> int:
        return max(0, len(self.items) - LISTED)

    @property
    def inbox(self) -> str:
        return f"{settings.PUBLIC_URL}/"


def of(message: Message, *, for_people: bool) -> Content:
    """People are spared what is out of date. A program gets every event as it happened."""
    notices = list(message.notices.order_by("pk"))
    reader = callers.in_browser(message.recipient, message.workspace)
    if message.recipient and reader is None:
        return Content(message, [])
    if for_people:
        notices = list({(notice.subject, notice.status): notice for notice in notices}.values())
    seen = visibility.with_steps(reader) if reader else Operation.objects.all()
    operations = (
        seen.filter(workspace=message.workspace)
        .select_related("payload", "operator")
        .defer(*(f"payload__{part}_sealed" for part in ("request", "before", "reply", "observed")))
        .in_bulk({notice.subject for notice in notices})
    )
    items = []
    for notice in notices:
        if notice.event == "test":
            items.append(_test(notice))
        elif notice.event == "passkey":
            items.append(_new_passkey(notice))
        elif notice.event == "reconnect":
            unmended = Connection.objects.filter(pk=notice.subject, ended_at=None)
            items += [_reconnect(notice, each) for each in unmended if each.needs_reconnecting]
        elif notice.event == "suspended":
            items += [_suspended(notice)] if reader is None or "admin" in reader.roles else []
        elif (operation := operations.get(notice.subject)) and (
            not for_people or _still_wanted(notice, operation)
        ):
            # Anyone can read a locked screen, so a push says no more than a shared channel.
            item = _about(
                notice, operation, None if push_channels.is_push(message.channel) else reader
            )
            items.append(item if for_people else _with_key(item, operation))
    return Content(message, items)


def _still_wanted(notice: Notice, operation: Operation) -> bool:
    if operation.status != notice.status:
        return False
    asks_one_person = notice.event in _ASKING and notice.recipient
    return not asks_one_person or notice.recipient in audience.awaited(operation)


def _about(notice: Notice, operation: Operation, reader: Caller | None) -> Item:
    card = operation.payload.readable("card") or {}
    # Nobody knows who reads a shared channel, so it gets no words that quote the target's state.
    shared = card.get("blind_summary") or card.get("summary") or f"Run {operation.tool}"
    summary = inert(review.summary(reader, operation) if reader else shared)
    operator, agent = inert(operation.operator.username), inert(operation.agent)
    amount, worth = None, ""
    if operation.amount_minor is not None:
        amount = {"minor": operation.amount_minor, "currency": operation.currency}
        worth = money.text(operation.amount_minor, operation.currency)
    asker = _("%(agent)s for %(operator)s") % {"agent": agent, "operator": operator}
    details = (worth, operation.klass, operation.reversibility, operation.target, asker)
    return Item(
        event=notice.event,
        at=notice.created_at,
        headline=str(_ASKING.get(notice.event) or Status(notice.status).label),
        summary=summary,
        url=settings.PUBLIC_URL + operation.get_absolute_url(),
        details=" \u00b7 ".join(filter(None, details)),
        data={
            "operation_id": operation.id,
            "status": notice.status,
            "target": operation.target,
            "tool": operation.tool,
            "class": operation.klass,
            "amount": amount,
            "operator": operator,
            "agent": agent,
        },
    )


def _with_key(item: Item, operation: Operation) -> Item:
    """The caller's own key, unchanged, by which a program finds the run that waits."""
    request = operation.payload.readable("request") if operation.key else None
    key = (request or {}).get("key")
    return replace(item, data={**item.data, "key": key}) if key else item


def _suspended(notice: Notice) -> Item:
    summary = _("%(target)s takes no calls until an admin has reviewed it")
    return Item(
        event=notice.event,
        at=notice.created_at,
        headline=_("Target suspended"),
        summary=summary % {"target": notice.subject},
        url=f"{settings.PUBLIC_URL}/targets/{notice.subject}/",
        data={"target": notice.subject},
    )


def _new_passkey(notice: Notice) -> Item:
    summary = _("It can sign approvals in your name. If you did not add it, remove it now")
    url = f"{settings.PUBLIC_URL}/accounts/2fa/"
    return Item(notice.event, notice.created_at, _("New passkey"), summary, url)


def _reconnect(notice: Notice, connection: Connection) -> Item:
    summary = _("Approved requests to %(target)s wait until then, and may expire")
    return Item(
        event=notice.event,
        at=notice.created_at,
        headline=_("Connect the account again"),
        summary=summary % {"target": connection.target},
        url=accounts.page(connection.workspace, connection.target),
    )


def _test(notice: Notice) -> Item:
    summary = _("The channel %(name)s works") % {"name": inert(notice.channel)}
    url = f"{settings.PUBLIC_URL}/notifications/"
    return Item(notice.event, notice.created_at, _("Test"), summary, url)
