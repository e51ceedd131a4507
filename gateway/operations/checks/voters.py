"""Who may vote on an operation, and whose votes count, at this moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from approvals import quorum
from approvals.models import Decision, Delegation, Operation, StandingApproval
from approvals.quorum import Demand, Electorate
from gateway.identity import callers
from gateway.identity.callers import Authentication, Caller
from gateway.policy.refusals import Code, Refusal


@dataclass(frozen=True)
class Seat:
    on_behalf_of: str | None
    second_factor: bool


def electorate(operation: Operation) -> Electorate:
    now = timezone.now()
    members = callers.members(operation.workspace).values_list("user", "roles", "groups")
    delegations = Delegation.objects.filter(
        workspace=operation.workspace, starts_at__lte=now, ends_at__gt=now
    )
    return Electorate(
        groups={user: groups for user, roles, groups in members if "approver" in roles},
        operator=operation.operator_id,
        authors=operation.authors,
        delegations=list(delegations.order_by("id").values_list("delegator", "delegate")),
    )


def lacking(pending: Sequence[Operation]) -> set[str]:
    """The ids of those that too few people can approve now. They are of one workspace."""
    if not pending:
        return set()
    people = electorate(pending[0])
    return {
        each.pk
        for each in pending
        if replace(people, operator=each.operator_id, authors=each.authors).unmeetable(
            quorum.load(each.demands)
        )
    }


def approvals(operation: Operation) -> list[Decision]:
    counting = operation.decisions.filter(digest=operation.digest, voided_at=None)
    return list(counting.filter(decision="approve").order_by("created_at"))


def approved(operation: Operation) -> bool:
    """Whether the people who approved it are, at this moment, enough."""
    if operation.standing:
        return operation.standing.status in ("active", "ended") and endorsed(operation.standing)
    return electorate(operation).satisfied(quorum.load(operation.demands), approvals(operation))


def endorsed(standing: StandingApproval) -> bool:
    votes = list(standing.votes.filter(voided_at=None))
    return electorate(standing.origin).satisfied(quorum.load(standing.origin.demands), votes)


def require_enough(operation: Operation, demands: list[Demand]) -> None:
    if demand := electorate(operation).unmeetable(demands):
        among = f" in {' or '.join(demand.groups)}" if demand.groups else ""
        besides = "" if demand.self_approval else " besides whoever asked for it"
        raise Refusal(
            Code.NO_APPROVER,
            f"This needs {demand.quorum} approver(s){among}{besides}, and there are too few. "
            "An admin can add one.",
        )


def wrong_digest() -> Refusal:
    return Refusal(
        Code.WRONG_DIGEST, "The operation is no longer as it was shown. Look at it again."
    )


def seat_for(caller: Caller, operation: Operation, *, approving: bool) -> Seat:
    """Raises Refusal unless this person, signed in this way, may vote on the operation."""
    if not caller.in_browser:
        raise Refusal(Code.FORBIDDEN, "Only a person in the browser can decide.")
    if "approver" not in caller.roles:
        raise Refusal(Code.FORBIDDEN, "Deciding needs the approver role.")
    people, me = electorate(operation), caller.user_id
    demands, cast = quorum.load(operation.demands), approvals(operation)
    if not people.may_decide(me, demands):
        if me == operation.operator_id or me in operation.authors:
            raise Refusal(Code.SELF_APPROVAL, "You asked for this, so someone else must decide it.")
        raise Refusal(Code.FORBIDDEN, "This waits for approvers of another group.")

    usable = [p for p in people.principals(me) if any(people.seat(me, p, d) for d in demands)]
    principal = max(usable, key=lambda each: people.seats_left(me, [each], demands, cast))
    signed_in = caller.authentication or Authentication()
    if approving:
        mine = [demand for demand in demands if people.seat(me, principal, demand)]
        if any(demand.second_factor for demand in mine) and not signed_in.second_factor:
            raise Refusal(Code.SECOND_FACTOR, "Approving this needs a second factor.")
        if operation.klass == "destructive" and not signed_in.recent:
            raise Refusal(Code.REAUTHENTICATE, "Approving this needs a recent sign-in.")
    return Seat(principal, signed_in.second_factor)
