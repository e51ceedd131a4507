"""The people whom an e-mail or a push is for, by id."""

from approvals import quorum
from approvals.models import Operation
from approvals.quorum import Demand
from gateway.identity import callers
from gateway.operations.checks import voters


def admins(workspace: str) -> set[str]:
    members = callers.members(workspace).values_list("user", "roles")
    return {user for user, roles in members if "admin" in roles}


def seated(operation: Operation, demands: list[Demand]) -> set[str]:
    electorate = voters.electorate(operation)
    return {person for person in electorate.groups if electorate.may_decide(person, demands)}


def awaited(operation: Operation, rule: str | None = None) -> set[str]:
    """Those, delegates too, whose vote would fill a seat that is still empty."""
    electorate, cast = voters.electorate(operation), voters.approvals(operation)
    found: set[str] = set()
    for demand in quorum.load(operation.demands):
        filled = electorate.seats_filled(demand, cast)
        if rule in (None, demand.rule) and len(filled) < demand.quorum:
            found.update(
                person
                for person in electorate.groups
                for principal in electorate.principals(person)
                if (seat := electorate.seat(person, principal, demand)) and seat not in filled
            )
    return found - {vote.approver_id for vote in cast}
