"""After a restore the database is behind the world: what it calls waiting may have run since."""

from django.db.models import Q

from approvals import plans, standing_status, states, transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain, events
from gateway.identity.models import Workspace
from gateway.policy.refusals import Code

from . import administration

REASON = "The gateway was restored from a backup, and this may have run since that was made."


def begin(workspace: str) -> int:
    """Pause writes, and leave every unfinished operation to reading. Gives their number."""
    actor = administration.HOST
    with chain.writing(workspace):
        Workspace.objects.filter(name=workspace).update(writes_paused=True)
        Workspace.changed(workspace)
        events.record(workspace, "backup.restored", actor=actor)
        # Their uses since the backup are forgotten.
        for standing in standing_status.live(workspace):
            standing_status.change(standing, "ended", actor=actor)
        every = Operation.objects.filter(workspace=workspace)
        unfinished = every.filter(status__in=states.WAITING | {Status.EXECUTING, Status.PLANNED})
        alone = list(unfinished.filter(plan=None).exclude(target=""))
        for operation in alone:
            _doubt(operation)
        open_plans = list(every.filter(target="").exclude(status__in=states.ENDED))
        for plan in open_plans:
            with plans.several_moves(plan.pk):
                for each in unfinished.filter(Q(pk=plan.pk) | Q(plan=plan)):
                    _doubt(each)
    return len(alone) + len(open_plans)


def _doubt(operation: Operation) -> None:
    # What a step was foreseen with is no ground for settling it by reading: a person must.
    unread = {"due_at": None} if operation.is_plan or operation.status == Status.PLANNED else {}
    transitions.move(
        operation,
        Status.UNKNOWN,
        actor=administration.HOST,
        code=Code.RESTORED,
        reason=REASON,
        maybe_sent=True,
        **unread,
    )
