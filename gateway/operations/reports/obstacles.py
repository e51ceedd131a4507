"""Why an operation that waits will not get on until someone or something else changes."""

from collections.abc import Sequence

from approvals import states
from approvals.models import Operation
from approvals.states import Status
from gateway.catalog.models import TargetState
from gateway.operations.checks import accounts, voters
from gateway.policy.refusals import Code
from gateway.vault.models import Connection

# For agents. The pages have their own words, which are translated.
REASONS = {
    Code.NO_APPROVER: "Too few people can approve it now. An admin must add an approver.",
    Code.NOT_CONNECTED: "Its account must be connected again, at {connections}",
    Code.TARGET_SUSPENDED: "Its target is suspended. An admin must review it.",
    Code.TARGET_UNAVAILABLE: "Its target was failing when it was last tried.",
}


def reason(code: Code, operation: Operation) -> str:
    return REASONS[code].format(connections=accounts.page(operation.workspace, operation.target))


def of(operation: Operation) -> list[Code]:
    return of_each([operation]).get(operation.pk, [])


def of_each(operations: Sequence[Operation]) -> dict[str, list[Code]]:
    """By id, for those that wait, in as many queries as one takes. They are of one workspace."""
    waiting = [operation for operation in operations if operation.status in states.WAITING]
    if not waiting:
        return {}
    # Not the rulebook's copies, which a failed check does not renew.
    rows = TargetState.objects.filter(workspace=waiting[0].workspace)
    targets = {row.name: row for row in rows.only("name", "error", "checked_at", "suspended_at")}
    lacking = voters.lacking([each for each in waiting if each.status == Status.PENDING])
    named = {each.pk: {each.target} for each in waiting}
    if of_plans := [each for each in waiting if each.is_plan]:
        for plan, name in Operation.objects.filter(plan__in=of_plans).values_list("plan", "target"):
            named[plan].add(name)
    live = Connection.objects.filter(workspace=waiting[0].workspace, ended_at=None)
    troubled = list(
        live.exclude(lost_at=None, missing_scopes="").only("target", "owner", "lost_at")
    )
    return {
        e.pk: _obstacles(
            e, e.pk in lacking, [targets[n] for n in named[e.pk] if n in targets], troubled
        )
        for e in waiting
    }


def _obstacles(
    operation: Operation,
    lacks_approvers: bool,
    targets: list[TargetState],
    troubled: list[Connection],
) -> list[Code]:
    found = [Code.NO_APPROVER] if lacks_approvers else []
    if any(target.suspended_at for target in targets):
        found.append(Code.TARGET_SUSPENDED)
    elif any(_is_held_by(operation, c) for c in troubled for t in targets if t.name == c.target):
        found.append(Code.NOT_CONNECTED)
    elif _own_try_failed(operation) or any(_check_failed(operation, t) for t in targets):
        found.append(Code.TARGET_UNAVAILABLE)
    return found


def _is_held_by(operation: Operation, connection: Connection) -> bool:
    """A missing scope holds up only the calls that need it."""
    is_its_own = connection.owner in ("", operation.operator_id)
    return is_its_own and bool(connection.lost_at or _own_try_failed(operation))


def _own_try_failed(operation: Operation) -> bool:
    if operation.status == Status.QUEUED:
        # Only a worker that had to put it back gives a queued operation a reason.
        return bool(operation.payload.readable("reason"))
    return operation.preview == "failed"


def _check_failed(operation: Operation, target: TargetState) -> bool:
    """Targets are checked every few minutes, so a preview that was read since is better proof."""
    if not (target.error and target.checked_at):
        return False
    was_read = operation.preview in ("read", "effect", "steps")
    return not was_read or target.checked_at > operation.created_at
