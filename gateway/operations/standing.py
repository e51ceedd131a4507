"""Standing approvals: a decision made beforehand, within bounds, for a while."""

from datetime import datetime, timedelta

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from approvals import bounds, quorum, standing_status, states
from approvals.models import Operation, StandingApproval, StandingVote
from approvals.quorum import Demand
from gateway.identity.callers import Caller
from gateway.policy.refusals import Refusal, not_found

from . import access, authority, ballots, recording, voters
from .calls import Call, Json, asked_by
from .frozen import Frozen

LONGEST = timedelta(days=366)


def propose(
    caller: Caller,
    operation_id: str,
    *,
    digest: str,
    within: Json,
    max_uses: int,
    max_amount_minor: int | None,
    until: datetime,
) -> StandingApproval:
    """It is active once it has the quorum of the operation itself, the proposer's vote counted.

    `within` bounds arguments (see approvals.bounds); one that it leaves out must stay the same.
    """
    with recording.acting(caller, "standing.propose", operation_id) as caller:
        origin = access.find(caller, operation_id)
        seat = ballots.seat_for(caller, origin, approving=True)
        if origin.digest != digest:
            raise ballots.wrong_digest()
        if not available(origin):
            raise Refusal("forbidden", "This operation cannot have a standing approval.")
        _check_limits(origin, max_uses, max_amount_minor, until)
        frozen = Frozen(origin)
        try:
            checked = bounds.complete(within, frozen.request["asked"])
        except ValueError as error:
            raise Refusal("invalid_arguments", str(error)) from None
        standing = StandingApproval(
            workspace=origin.workspace,
            origin=origin,
            proposed_by_id=caller.user_id,
            status="proposed",
            max_uses=max_uses,
            max_amount_minor=max_amount_minor,
            until=until,
        )
        standing.terms = {"resources": frozen.resources, "bounds": checked}
        standing.save(force_insert=True)
        standing_status.record(standing, "standing.proposed", **asked_by(caller))
        _vote(caller, standing, seat)
    return standing


def endorse(caller: Caller, standing_id: str) -> StandingApproval:
    with recording.acting(caller, "standing.endorse") as caller:
        standing = _find(caller, standing_id)
        seat = ballots.seat_for(caller, standing.origin, approving=True)
        if not open_to_votes(standing):
            raise Refusal("closed", "This proposal is no longer open.")
        if standing.votes.filter(approver=caller.user_id, voided_at=None).exists():
            raise Refusal("already_decided", "You have already endorsed it.")
        _vote(caller, standing, seat)
    return standing


def revoke(caller: Caller, standing_id: str) -> None:
    """Taking authority away is safe, so its operator and any of its approvers may, like admins."""
    with recording.acting(caller, "standing.revoke") as caller:
        standing = _find(caller, standing_id)
        if not may_revoke(caller, standing):
            raise Refusal("forbidden", "You may not revoke this standing approval.")
        if standing.status != "revoked":
            standing_status.change(standing, "revoked", **asked_by(caller))
            authority.stop_all_void(caller.workspace)


def open_to_votes(standing: StandingApproval) -> bool:
    """One approver can reject a request, so the others must not get round that by endorsing."""
    return (
        standing.status == "proposed"
        and standing.until > timezone.now()
        and standing.origin.status != states.Status.REJECTED
    )


def may_revoke(caller: Caller, standing: StandingApproval) -> bool:
    origin = standing.origin
    return caller.in_browser and (
        "admin" in caller.roles
        or access.is_owner(caller, origin)
        or access.eligible(caller, origin)
    )


def available(origin: Operation) -> bool:
    return (
        origin.klass != "destructive"
        and bool(origin.demands and origin.token_id and origin.payload.request)
        and origin.status not in states.NOT_RUN
    )


def visible(caller: Caller) -> QuerySet[StandingApproval]:
    every = StandingApproval.objects.filter(workspace=caller.workspace)
    return every.filter(origin__in=access.visible(caller)).select_related("origin")


def used(standing: StandingApproval) -> tuple[int, int]:
    """Uses and total amount. What certainly did not run is given back."""
    uses = standing.uses.exclude(status__in=states.NOT_RUN)
    totals = uses.aggregate(uses=Count("pk"), amount=Sum("amount_minor", default=0))
    return totals["uses"], totals["amount"]


def covering(call: Call, demands: list[Demand]) -> StandingApproval | None:
    """Call it with the write lock held: that is what keeps concurrent calls within the limits."""
    if call.klass == "destructive":
        return None
    candidates = StandingApproval.objects.filter(
        workspace=call.caller.workspace,
        status="active",
        until__gt=timezone.now(),
        origin__operator=call.caller.user_id,
        origin__agent=call.caller.agent,
        origin__target=call.tool.target,
        origin__tool=call.tool.name,
        origin__klass=call.klass,
        origin__definition_hash=call.tool.definition_hash,
        origin__contract_hash=call.tool.contract_hash,
    )
    return next((s for s in candidates.order_by("created_at") if _covers(s, call, demands)), None)


def _covers(standing: StandingApproval, call: Call, demands: list[Demand]) -> bool:
    terms, origin = standing.terms, standing.origin
    uses, amount = used(standing)
    minor, currency = (call.amount["minor"], call.amount["currency"]) if call.amount else (0, "")
    return bool(
        terms
        and terms["resources"] == (None if call.resources is None else list(call.resources))
        and bounds.admit(terms["bounds"], call.asked)
        and uses < standing.max_uses
        and currency == origin.currency
        and amount + minor <= (standing.max_amount_minor or 0)
        and quorum.cover(quorum.load(origin.demands), demands)
        and voters.endorsed(standing)
    )


def _check_limits(origin: Operation, uses: int, amount: int | None, until: datetime) -> None:
    now = timezone.now()
    if not 1 <= uses <= 1_000_000:
        raise Refusal("invalid_arguments", "The number of uses must be from 1 to 1,000,000.")
    if not now < until <= now + LONGEST:
        raise Refusal("invalid_arguments", "It must end in the future, and within a year.")
    if (amount is None) != (origin.amount_minor is None) or not 0 <= (amount or 0) < 2**53:
        raise Refusal("invalid_arguments", "Give a total amount if, and only if, the call has one.")


def _find(caller: Caller, standing_id: str) -> StandingApproval:
    if (standing := visible(caller).filter(pk=standing_id).first()) is None:
        raise not_found()
    return standing


def _vote(caller: Caller, standing: StandingApproval, seat: ballots.Seat) -> None:
    StandingVote.objects.create(
        standing=standing,
        workspace=caller.workspace,
        approver_id=caller.user_id,
        on_behalf_of_id=seat.on_behalf_of,
        second_factor=seat.second_factor,
    )
    standing_status.record(
        standing, "standing.endorsed", on_behalf_of=seat.on_behalf_of, **asked_by(caller)
    )
    if voters.endorsed(standing):
        approvers = standing.votes.filter(voided_at=None).values_list("approver", flat=True)
        standing_status.change(standing, "active", actor=caller.user_id, approvers=list(approvers))
