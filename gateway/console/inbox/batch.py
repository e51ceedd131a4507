"""Similar requests on one page. Each is still its own decision, on its own digest."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

from babel import numbers
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals import ids
from approvals.models import Operation, Touch
from approvals.preview import Comparison, parts
from approvals.states import Status
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.actions import decisions
from gateway.operations.checks import visibility
from gateway.operations.reports import review, review_context
from gateway.operations.reports.review import Review
from gateway.operations.reports.review_context import Context
from gateway.policy.refusals import Code, Refusal

from . import guards, queues, sections
from .layout import Row, Shown

MOST = 25


@dataclass(frozen=True)
class Item:
    operation: Operation
    review: Review
    around: Context
    change: Comparison | None
    arguments: list[Shown]
    # How many others in the batch are about one of its resources.
    shares_resource: int = 0

    @property
    def routine(self) -> bool:
        """One with a warning is left for the person to tick."""
        seen = self.review
        warned = seen.possible_duplicate_of or seen.unknown_on_resource or seen.edits
        crowded = self.shares_resource or self.around.near_identical
        doubted = self.around.token_reused_at or seen.state == "failed"
        return not (warned or crowded or doubted or seen.waiting_on)


def admits(operation: Operation) -> bool:
    """A rehearsal's rows and a plan's steps are shown only on their own page."""
    alone = operation.klass == "destructive" or operation.preview in ("effect", "steps")
    return operation.status == Status.PENDING and not alone


def kind(operation: Operation) -> tuple[str, ...]:
    """A request that another rule holds, such as one large payment, is not like the rest."""
    who = operation.operator_id, operation.agent, *(each["rule"] for each in operation.demands)
    return operation.target, operation.tool, operation.klass, operation.reversibility, *who


@member("approver")
def batch(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.method == "POST":
        return _decide(request, caller)
    return _show(request, caller)


def _show(request: HttpRequest, caller: Caller, *, emptied: bool = False) -> HttpResponse:
    asked = _at_most(request.GET.getlist("id"))
    waiting = queues.for_me(caller).filter(pk__in=list(filter(ids.is_operation, asked)))
    admitted = filter(admits, waiting.select_related("payload", "operator"))
    # Asked to sort them, SQLite would walk the whole history in date order.
    found = sorted(admitted, key=lambda each: each.created_at)
    operations = [each for each in found if kind(each) == kind(found[0])]
    if len(operations) < 2:
        return redirect(operations[0] if operations else "/")
    reviews, contexts = (
        review.of_each(caller, operations),
        review_context.of_each(caller, operations),
    )
    both = list(zip(operations, reviews, strict=True))
    room = parts.ROOM // 4
    arguments = [sections.of_review("arguments", each, seen) for each, seen in both]
    # Whole values are compared: two that only begin alike are not the same.
    everywhere = Counter(row for each in arguments for shown in each.whole for row in shown.rows)
    common = {row for row, times in everywhere.items() if times == len(operations)}
    sharing = _sharing(operations)
    one_source = _are_paid_from_one(operations, sharing)
    items = [
        Item(
            each,
            seen,
            around,
            sections.of_review("change", each, seen).first(room),
            _chosen(section, room, lambda row: row not in common),
            0 if one_source else len(sharing[each.pk]),
        )
        for (each, seen), around, section in zip(both, contexts, arguments, strict=True)
    ]
    shared = [
        row for shown in _chosen(arguments[0], room, common.__contains__) for row in shown.rows
    ]
    totals: Counter[str] = Counter()
    for operation in operations:
        totals[operation.currency] += operation.amount_minor or 0
    page = {
        "items": items,
        "first": items[0],
        "kind": kind(operations[0]),
        "shared": [Shown("", shared, folded=False)] if shared else [],
        "one_consequence": len({seen.consequence for seen in reviews}) == 1,
        "totals": [
            (minor, currency, numbers.get_currency_precision(currency))
            for currency, minor in totals.items()
            if currency
        ],
        "one_source": one_source,
        "emptied": emptied,
        "comment": guards.typed(request, "comment"),
        "left_out": len(set(asked)) - len(items),
        "longest_comment": decisions.MAX_COMMENT,
    }
    return render(request, "inbox/batch.html", page, status=400 if emptied else 200)


def _sharing(operations: list[Operation]) -> dict[str, set[str]]:
    """By id, the others that touch one of its resources."""
    touches = list(
        Touch.objects.filter(operation__in=operations).values_list("operation", "resource")
    )
    on: dict[str, set[str]] = defaultdict(set)
    for operation_id, resource in touches:
        on[resource].add(operation_id)
    others: dict[str, set[str]] = defaultdict(set)
    for operation_id, resource in touches:
        others[operation_id] |= on[resource] - {operation_id}
    return others


def _are_paid_from_one(operations: list[Operation], sharing: dict[str, set[str]]) -> bool:
    """A run of payments from one account adds up, as the total shows. A pair may be a slip."""
    return len(operations) > 2 and all(
        each.currency
        and each.reversibility != "reversible"
        and len(sharing[each.pk]) == len(operations) - 1
        for each in operations
    )


def _chosen(arguments: sections.Section, room: int, wanted: Callable[[Row], bool]) -> list[Shown]:
    """The first part of each row that is wanted."""
    chosen = []
    for whole, shown in zip(arguments.whole, arguments.first(room), strict=True):
        if rows := list(compress(shown.rows, map(wanted, whole.rows))):
            chosen.append(Shown(shown.name, rows, shown.folded))
    return chosen


def _at_most(chosen: list[str]) -> list[str]:
    if len(chosen) > MOST:
        raise BadRequest("Too many operations for one batch.")
    return chosen


def _decide(request: HttpRequest, caller: Caller) -> HttpResponse:
    chosen = dict(each.partition(":")[::2] for each in _at_most(request.POST.getlist("chosen")))
    decision, comment = guards.typed(request, "decision"), guards.typed(request, "comment")
    if not chosen:
        messages.warning(request, _("Tick at least one request."))
        return _show(request, caller, emptied=True)
    if decision == "approve" and (asking := guards.sign_together(request, caller, chosen)):
        return asking
    refused: dict[str, Refusal] = {}
    for operation_id, digest in chosen.items():
        try:
            if visibility.find(caller, operation_id).klass == "destructive":
                raise Refusal(
                    Code.FORBIDDEN, _("A destructive request is decided on its own page.")
                )
            decisions.decide(caller, operation_id, decision, digest, comment)
        except Refusal as refusal:
            closed = refusal.code in decisions.CONFLICTS
            if not (closed and decisions.was_made(caller, operation_id, decision, digest)):
                refused[operation_id] = refusal
    if done := len(chosen) - len(refused):
        said = (
            ngettext("You approved %(n)d request.", "You approved %(n)d requests.", done)
            if decision == "approve"
            else ngettext("You rejected %(n)d request.", "You rejected %(n)d requests.", done)
        )
        messages.success(request, said % {"n": done})
    for reason, times in Counter(refusal.reason for refusal in refused.values()).items():
        messages.error(request, _("%(n)d not recorded: %(why)s") % {"n": times, "why": reason})
    if not refused:
        return redirect("/")
    again = "/batch/?" + urlencode({"id": list(refused)}, doseq=True)
    if step_up := next(filter(guards.needs_step_up, refused.values()), None):
        return guards.turned_down(request, step_up, again)
    return redirect(again)
