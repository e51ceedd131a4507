"""The people and votes that the quorum is counted from, as they are now."""

from django.utils import timezone

from approvals import quorum
from approvals.models import Decision, Delegation, Operation, StandingApproval
from approvals.quorum import Demand, Electorate
from gateway.identity import callers
from gateway.policy.refusals import Refusal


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
            "no_approver",
            f"This needs {demand.quorum} approver(s){among}{besides}, and there are too few. "
            "An admin can add one.",
        )
