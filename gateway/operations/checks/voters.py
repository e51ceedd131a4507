"""Who may vote on an operation, and whose votes count, at this moment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from django.utils import timezone

from approvals import quorum
from approvals.models import (
    Decision,
    Delegation,
    Operation,
    Signature,
    StandingApproval,
    StandingVote,
)
from approvals.quorum import Demand, Electorate
from approvals.types import Json
from gateway.identity import callers
from gateway.identity.callers import Authentication, Caller
from gateway.policy.refusals import Code, Refusal

from . import passkeys, signatures, statements
from .statements import Wanted

Cast = TypeVar("Cast", Decision, StandingVote)


@dataclass(frozen=True)
class Seat:
    on_behalf_of: str | None
    second_factor: bool
    signature: Signature | None = None  # not yet saved


@dataclass(frozen=True)
class Proof:
    """What an approval needs beyond the person's sign-in as it is."""

    code: Code
    reason: str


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
    return electorate(operation).satisfied(quorum.load(operation.demands), _for_it(operation))


def endorsed(standing: StandingApproval) -> bool:
    votes = _for_standing(standing)
    return electorate(standing.origin).satisfied(quorum.load(standing.origin.demands), votes)


def counted(operation: Operation) -> list[Decision | StandingVote]:
    """The approvals that fill a seat at this moment."""
    standing = operation.standing
    asked = standing.origin if standing else operation
    people, demands = electorate(asked), quorum.load(asked.demands)
    votes = _for_standing(standing) if standing else _for_it(operation)
    return [vote for vote in votes if any(people.seats_filled(d, [vote]) for d in demands)]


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


def seat_for(
    caller: Caller, operation: Operation, *, approving: bool, subjects: Sequence[Json] = ()
) -> Seat:
    """Raises Refusal unless this person, signed in this way, may vote on the operation.

    A signature must be over the first of `subjects`, or else over the operation's digest.
    """
    principal, mine = _place(caller, operation)
    signed_in = caller.authentication or Authentication()
    proof = _proof(caller, operation, mine) if approving else None
    if not (proof or (approving and signatures.is_offered())):
        return Seat(principal, signed_in.second_factor)
    wanted = _wanted(caller, operation, subjects)
    if proof is None:  # It is not needed, but one that is offered is checked and kept.
        return Seat(principal, True, signatures.require(wanted, ""))
    if not wanted.keys:
        demanded = proof.code == Code.SIGNATURE_REQUIRED
        raise Refusal(
            proof.code, f"{proof.reason} {why_no_key(caller)}" if demanded else proof.reason
        )
    return Seat(principal, True, signatures.require(wanted, proof.reason, proof.code))


def signing(caller: Caller, operation: Operation) -> tuple[Proof, Wanted] | None:
    """The signature that `seat_for` would ask for. Its keys may be none."""
    try:
        proof = _proof(caller, operation, _place(caller, operation)[1])
    except Refusal:
        return None
    return (proof, _wanted(caller, operation)) if proof else None


def why_no_key(caller: Caller) -> str:
    if not passkeys.origin():
        return "Passkeys do not work at this site's address. Tell an admin."
    if passkeys.of(caller.workspace, caller.user_id):
        return (
            "Your passkey was added after this was asked for, so it cannot sign it. "
            "Reject it, and have the agent ask again."
        )
    return "Add one under Security. It can sign what is asked for from then on."


def _wanted(caller: Caller, operation: Operation, subjects: Sequence[Json] = ()) -> Wanted:
    keys = passkeys.of(operation.workspace, caller.user_id, before=operation.created_at)
    subjects = subjects or [statements.of_operation(operation)]
    return Wanted(operation.workspace, caller.user_id, subjects, keys if passkeys.origin() else [])


def _proof(caller: Caller, operation: Operation, mine: list[Demand]) -> Proof | None:
    """A signature is a second factor and a recent sign-in too."""
    signed_in = caller.authentication or Authentication()
    if any(demand.signature for demand in mine):
        return Proof(Code.SIGNATURE_REQUIRED, "Approving this takes a signature with a passkey.")
    if passkeys.signs_always(caller.user_id):
        return Proof(Code.SIGNATURE_REQUIRED, "You chose to sign every approval with a passkey.")
    if any(demand.second_factor for demand in mine) and not signed_in.second_factor:
        return Proof(Code.SECOND_FACTOR, "Approving this needs a second factor.")
    if operation.klass == "destructive" and not signed_in.recent:
        return Proof(Code.REAUTHENTICATE, "Approving this needs a recent sign-in.")
    return None


def _for_it(operation: Operation) -> list[Decision]:
    return _genuine(approvals(operation), operation, lambda: statements.of_operation(operation))


def _for_standing(standing: StandingApproval) -> list[StandingVote]:
    cast = list(standing.votes.filter(voided_at=None))
    return _genuine(cast, standing.origin, lambda: statements.of_standing(standing))


def _genuine(votes: list[Cast], operation: Operation, subject: Callable[[], Json]) -> list[Cast]:
    """A row is not believed: its signature is verified, and one that lacks its own is left out."""

    def counts(vote: Cast) -> bool:
        person = vote.approver_id
        if vote.signature is None:
            chosen = passkeys.live().filter(person=person, always_since__lt=vote.created_at)
            return not chosen.exists()
        return signatures.holds(vote.signature, person, subject(), filed_at=operation.created_at)

    return list(filter(counts, votes))


def _place(caller: Caller, operation: Operation) -> tuple[str | None, list[Demand]]:
    """For whom the person would vote, and on which demands."""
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
    return principal, [demand for demand in demands if people.seat(me, principal, demand)]
