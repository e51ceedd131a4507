"""Whether this person, signed in this way, may vote on this operation."""

from dataclasses import dataclass

from approvals import quorum
from approvals.models import Operation
from gateway.identity.callers import Authentication, Caller
from gateway.policy.refusals import Refusal

from . import voters


@dataclass(frozen=True)
class Seat:
    on_behalf_of: str | None
    second_factor: bool


def wrong_digest() -> Refusal:
    return Refusal("wrong_digest", "The operation is no longer as it was shown. Look at it again.")


def seat_for(caller: Caller, operation: Operation, *, approving: bool) -> Seat:
    if not caller.in_browser:
        raise Refusal("forbidden", "Only a person in the browser can decide.")
    if "approver" not in caller.roles:
        raise Refusal("forbidden", "Deciding needs the approver role.")
    electorate, me = voters.electorate(operation), caller.user_id
    demands, cast = quorum.load(operation.demands), voters.approvals(operation)
    if not electorate.may_decide(me, demands):
        if me == operation.operator_id or me in operation.authors:
            raise Refusal("self_approval", "You asked for this, so someone else must decide it.")
        raise Refusal("forbidden", "This waits for approvers of another group.")

    def empty_seats(principal: str | None) -> int:
        seats = [(electorate.seat(me, principal, demand), demand) for demand in demands]
        return sum(bool(s) and s not in electorate.seats_filled(d, cast) for s, d in seats)

    usable = [
        p for p in electorate.principals(me) if any(electorate.seat(me, p, d) for d in demands)
    ]
    principal = max(usable, key=empty_seats)
    signed_in = caller.authentication or Authentication()
    if approving:
        mine = [demand for demand in demands if electorate.seat(me, principal, demand)]
        if any(demand.second_factor for demand in mine) and not signed_in.second_factor:
            raise Refusal("second_factor", "Approving this needs a second factor.")
        if operation.klass == "destructive" and not signed_in.recent:
            raise Refusal("reauthenticate", "Approving this needs a recent sign-in.")
    return Seat(principal, signed_in.second_factor)
