"""The inbox, the history and what needs attention."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from approvals import ids
from approvals.models import Operation
from approvals.states import Status
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.reports import stoppages

from . import batch, cards, paging, queues, standing
from .cards import Card
from .filters import Filters

MISMATCHES_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Group:
    cards: list[Card]

    @property
    def together(self) -> int:
        return min(len(self.cards), batch.MOST)

    @property
    def url(self) -> str:
        chosen = [card.operation.pk for card in self.cards[: batch.MOST]]
        return "/batch/?" + urlencode({"id": chosen}, doseq=True)


@require_safe
@member()
def inbox(request: HttpRequest, caller: Caller) -> HttpResponse:
    default = "mine" if "approver" in caller.roles else "open"
    mine = request.GET.get("show", default) == "mine"
    waiting = queues.for_me(caller) if mine else queues.still_open(caller)
    context = _listing(request, caller, waiting, queue=True)
    rows = [(c.operation.pk, c.operation.updated_at, c.waiting_on) for c in context["cards"]]
    alerts = {"stopped": stoppages.of(caller), "unknown": queues.count(queues.unknown(caller))}
    seen = hashlib.sha256(repr((rows, context["page"].after, alerts)).encode()).hexdigest()[:16]
    polled = bool(request.headers.get("HX-Request"))
    if polled and request.GET.get("seen") == seen:
        return HttpResponse(status=204)
    groups = _grouped(context["cards"]) if mine else []
    grouped = {card.operation.pk for group in groups for card in group.cards}
    context.update(
        mine=mine,
        decides="approver" in caller.roles,
        seen=seen,
        alerts=alerts,
        is_admin="admin" in caller.roles,
        groups=groups,
        single=[card for card in context["cards"] if card.operation.pk not in grouped],
    )
    if polled:
        return render(request, "inbox/polled.html", context)
    context.update(proposals=standing.await_endorsement(caller))
    return render(request, "inbox/inbox.html", context)


@require_safe
@member()
def history(request: HttpRequest, caller: Caller) -> HttpResponse:
    return render(
        request, "inbox/history.html", _listing(request, caller, visibility.visible(caller))
    )


@require_safe
@member()
def attention(request: HttpRequest, caller: Caller) -> HttpResponse:
    context = _listing(request, caller, queues.unknown(caller), queue=True)
    lately = timezone.now() - MISMATCHES_FOR
    mismatches = visibility.with_steps(caller).filter(status=Status.MISMATCH, updated_at__gt=lately)
    context["mismatches"] = cards.of(caller, paging.page(cards.light(mismatches), None).rows)
    return render(request, "inbox/attention.html", context)


@require_safe
@member()
def counts(request: HttpRequest, caller: Caller) -> HttpResponse:
    return render(request, "inbox/counts.html", {"counts": queues.counts(caller)})


@require_safe
@member()
def next_request(request: HttpRequest, caller: Caller) -> HttpResponse:
    """The request after the given one, then round to those that were skipped."""
    after = request.GET.get("after", "")
    waiting = queues.by_id(queues.for_me(caller)).order_by("created_at", "pk").only("pk")
    following = None
    if ids.is_operation(after):
        waiting = waiting.exclude(pk=after)
        since = visibility.visible(caller).filter(pk=after).values("created_at")
        following = waiting.filter(created_at__gte=since).first()
    return redirect(following or waiting.first() or "/")


def _listing(
    request: HttpRequest,
    caller: Caller,
    operations: QuerySet[Operation],
    *,
    queue: bool = False,
) -> dict[str, Any]:
    filters = Filters(request.GET)
    operations = filters.narrow(operations, caller.workspace)
    operations = cards.light(queues.by_id(operations) if queue else operations)
    search = filters.search(caller)
    page = paging.page(
        search.annotated(operations) if search else operations,
        request.GET.get("after"),
        oldest_first=queue,
        keep=search,
        must_stop=search.has_read_enough if search else None,
    )
    return {"filters": filters, "page": page, "cards": cards.of(caller, page.rows)}


def _grouped(listed: list[Card]) -> list[Group]:
    similar: dict[tuple[str, ...], list[Card]] = {}
    for card in listed:
        if batch.admits(card.operation):
            similar.setdefault(batch.kind(card.operation), []).append(card)
    return [Group(found) for found in similar.values() if len(found) > 1]
