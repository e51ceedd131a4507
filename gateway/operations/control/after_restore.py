"""After a restore the database is behind the world: what it calls waiting may have run since."""

from approvals import standing_status, states, transitions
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
        unfinished = Operation.objects.filter(
            workspace=workspace, status__in=states.WAITING | {Status.EXECUTING}
        )
        operations = list(unfinished)
        for operation in operations:
            transitions.move(
                operation,
                Status.UNKNOWN,
                actor=actor,
                code=Code.RESTORED,
                reason=REASON,
                maybe_sent=True,
            )
    return len(operations)
