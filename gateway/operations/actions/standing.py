"""Standing approvals: a decision made beforehand, within bounds, for a while."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from approvals import bounds, quorum, standing_status, states
from approvals.models import Operation, StandingApproval, StandingVote
from approvals.types import Json
from audit import canonical
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import revalidation, signatures, statements, visibility, voters
from gateway.operations.records import recording
from gateway.policy.refusals import Code, Refusal, not_found

from . import standing_overlaps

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
    with_the_request: bool = False,
) -> StandingApproval:
    """It is active once it has the quorum of the operation itself, the proposer's vote counted.

    `within` bounds arguments (see approvals.bounds); one that it leaves out must stay the same.
    The same terms again make no second one, which would double the limits: they give the first,
    and endorse it if it lacks this person's vote. With `with_the_request`, a signature that is
    asked for covers the operation itself too.
    """
    with recording.acting(caller, "standing.propose", operation_id) as caller:
        origin = visibility.find(caller, operation_id)
        voters.seat_for(caller, origin, approving=False)
        if origin.digest != digest:
            raise voters.wrong_digest()
        if not available(origin):
            raise Refusal(Code.FORBIDDEN, "This operation cannot have a standing approval.")
        _check_limits(origin, max_uses, max_amount_minor, until)
        frozen = Frozen(origin)
        try:
            checked = bounds.complete(within, frozen.request["asked"])
        except ValueError as error:
            raise Refusal(Code.INVALID_ARGUMENTS, str(error)) from None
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
        also = [statements.of_operation(origin)] if with_the_request else []
        if first := _given_before(standing):
            if wants_vote(caller, first):
                _vote(caller, first, _seat(caller, first, also))
            return first
        seat = _seat(caller, standing, also)
        standing.save(force_insert=True)
        standing_status.record(standing, "standing.proposed", **asked_by(caller))
        _vote(caller, standing, seat)
    return standing


def endorse(caller: Caller, standing_id: str) -> StandingApproval:
    with recording.acting(caller, "standing.endorse") as caller:
        standing = _find(caller, standing_id)
        voters.seat_for(caller, standing.origin, approving=False)
        if not open_to_votes(standing):
            raise Refusal(Code.CLOSED, "This proposal is no longer open.")
        if standing.votes.filter(approver=caller.user_id, voided_at=None).exists():
            raise Refusal(Code.ALREADY_DECIDED, "You have already endorsed it.")
        _vote(caller, standing, _seat(caller, standing))
    return standing


def revoke(caller: Caller, standing_id: str) -> StandingApproval:
    """Taking authority away is safe, so its operator and any of its approvers may, like admins."""
    with recording.acting(caller, "standing.revoke") as caller:
        standing = _find(caller, standing_id)
        if not may_revoke(caller, standing):
            raise Refusal(Code.FORBIDDEN, "You may not revoke this standing approval.")
        if standing.status != "revoked":
            standing_status.change(standing, "revoked", **asked_by(caller))
            revalidation.stop_all_void(caller.workspace)
    return standing


def open_to_votes(standing: StandingApproval) -> bool:
    """One approver can reject a request, so the others must not get round that by endorsing."""
    return (
        standing.status == "proposed"
        and standing.until > timezone.now()
        and standing.origin.status != states.Status.REJECTED
    )


def wants_vote(caller: Caller, standing: StandingApproval) -> bool:
    """Whether this person's endorsement would fill a seat."""
    if not (caller.in_browser and open_to_votes(standing)):
        return False
    people, me = voters.electorate(standing.origin), caller.user_id
    cast, demands = (
        list(standing.votes.filter(voided_at=None)),
        quorum.load(standing.origin.demands),
    )
    voted = any(vote.approver_id == me for vote in cast)
    return not voted and people.seats_left(me, people.principals(me), demands, cast) > 0


def may_revoke(caller: Caller, standing: StandingApproval) -> bool:
    origin = standing.origin
    return caller.in_browser and (
        "admin" in caller.roles
        or visibility.is_owner(caller, origin)
        or visibility.eligible(caller, origin)
    )


def available(origin: Operation) -> bool:
    return (
        origin.klass != "destructive"
        and not (origin.is_plan or origin.plan_id)
        and bool(origin.demands and origin.token_id and origin.payload.request)
        and origin.status not in states.NOT_RUN
    )


def visible(caller: Caller) -> QuerySet[StandingApproval]:
    every = StandingApproval.objects.filter(workspace=caller.workspace)
    return every.filter(origin__in=visibility.visible(caller)).select_related("origin")


def _given_before(new: StandingApproval) -> StandingApproval | None:
    """To renew one that is used up, a person gives the same terms on a later request."""

    def substance(each: StandingApproval) -> object:
        limits = each.max_uses, each.max_amount_minor, each.until
        return (
            limits,
            each.origin.demands,
            each.origin.authors,
            canonical.dumps_anything(each.terms),
        )

    return next(
        (
            earlier
            for earlier in standing_overlaps.alike(new.origin)
            if substance(earlier) == substance(new)
            and (earlier.origin_id == new.origin_id or not standing_overlaps.used_up(earlier))
        ),
        None,
    )


def _check_limits(origin: Operation, uses: int, amount: int | None, until: datetime) -> None:
    now = timezone.now()
    if not 1 <= uses <= 1_000_000:
        raise Refusal(Code.INVALID_ARGUMENTS, "The number of uses must be from 1 to 1,000,000.")
    if not now < until <= now + LONGEST:
        raise Refusal(Code.INVALID_ARGUMENTS, "It must end in the future, and within a year.")
    if (amount is None) != (origin.amount_minor is None) or not 0 <= (amount or 0) < 2**53:
        raise Refusal(
            Code.INVALID_ARGUMENTS, "Give a total amount if, and only if, the call has one."
        )


def _find(caller: Caller, standing_id: str) -> StandingApproval:
    if (standing := visible(caller).filter(pk=standing_id).first()) is None:
        raise not_found()
    return standing


def _seat(caller: Caller, standing: StandingApproval, also: Sequence[Json] = ()) -> voters.Seat:
    subjects = [statements.of_standing(standing), *also]
    return voters.seat_for(caller, standing.origin, approving=True, subjects=subjects)


def _vote(caller: Caller, standing: StandingApproval, seat: voters.Seat) -> None:
    standing_status.record(
        standing,
        "standing.endorsed",
        on_behalf_of=seat.on_behalf_of,
        hash=signatures.hash_of(seat.signature),
        **asked_by(caller),
    )
    signatures.spend_on_vote(seat.signature)
    StandingVote.objects.create(
        standing=standing,
        workspace=caller.workspace,
        approver_id=caller.user_id,
        on_behalf_of_id=seat.on_behalf_of,
        second_factor=seat.second_factor,
        signature=seat.signature,
    )
    if voters.endorsed(standing):
        approvers = standing.votes.filter(voided_at=None).values_list("approver", flat=True)
        standing_status.change(standing, "active", actor=caller.user_id, approvers=list(approvers))
