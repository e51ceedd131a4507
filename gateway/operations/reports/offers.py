"""What a page offers one person to do with an operation."""

from dataclasses import dataclass

from approvals import plans, states, undos
from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.actions import recheck, settle, standing, undo
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import visibility, voters


@dataclass(frozen=True)
class Actions:
    """What to offer. Each action checks for itself when it is taken."""

    decide: bool
    voted: bool
    reveal: bool
    stand: bool
    run: bool
    cancel: bool
    settle: bool
    undo: bool
    recheck: bool = False


def actions(caller: Caller, operation: Operation) -> Actions:
    owner, eligible = visibility.is_owner(caller, operation), visibility.eligible(caller, operation)
    voted = any(vote.approver_id == caller.user_id for vote in voters.approvals(operation))
    request = operation.payload.request
    return Actions(
        decide=eligible and operation.status == Status.PENDING,
        voted=voted,
        reveal=eligible and bool(request) and _hides_something(Frozen(operation)),
        stand=eligible and standing.available(operation),
        run=owner and operation.status == Status.APPROVED,
        cancel=owner and not operation.plan_id and _can_be_cancelled(operation),
        settle=settle.may_settle(caller, operation),
        undo=undo.may_undo(caller, operation) and not undos.done_or_under_way(operation),
        recheck=recheck.may_recheck(caller, operation),
    )


def _can_be_cancelled(operation: Operation) -> bool:
    if operation.is_plan and operation.status in plans.RUNNING:
        return operation.steps.filter(status=Status.PLANNED, position__gt=0).exists()
    return operation.status in states.WAITING and not operation.maybe_sent


def _hides_something(frozen: Frozen) -> bool:
    tables = frozen.effect.get("tables", ()) if frozen.rehearsal else ()
    return frozen.mask().hides or any(table["sensitive"] for table in tables)
