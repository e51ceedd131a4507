"""How an operation stands, told to one caller: whether it ran, and what to do next."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings

from approvals import handles, states, undos
from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.identity.callers import Caller
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import permissions, visibility
from gateway.policy.refusals import Code, Refusal

from . import obstacles

_WAIT = "Call get_operation with wait_seconds and brief: true to follow it. Do not resubmit."
_TOO_MUCH = (
    "This call was not taken; that says nothing of an earlier one like it. "
    "Keep within the limit in `reason`, then try again."
)
_ONLY_OF_THE_PLAN = ("approval_url", "expires_at", "handle", "replayed", "next")
_LATER = "This call was not taken. Try it again later."
_NOT_AGAIN = (
    " This is the outcome of an identical earlier call, and nothing was run now. To run it again "
    "on purpose, give a new counterseal_key."
)
_AFRESH = "Not run. Ask again only if it is still wanted."
NEXT: dict[str, str] = {
    Status.DENIED: "Not run. Tell the user why. The same call will be refused again.",
    Status.PENDING: "Not run yet. Show the link to the user, then call get_operation with "
    "brief: true. Do not resubmit.",
    Status.APPROVED: "Approved, but not run yet. Call execute_operation with the handle before "
    "it expires.",
    Status.REJECTED: "Not run: a person refused. Tell the user why. Do not resubmit.",
    Status.QUEUED: f"Not run yet, and about to be. {_WAIT}",
    Status.EXPIRED: _AFRESH,
    Status.CANCELLED: _AFRESH,
    Status.REVOKED: "Not run: access was withdrawn. Tell the user.",
    Status.STALE: "Not run: something changed since it was asked for. Read the current state, "
    "and ask again only if it is still wanted.",
    Status.EXECUTING: f"It is being sent. {_WAIT}",
    Status.VERIFYING: f"It ran, and is being read back. {_WAIT}",
    Status.FAILED: "Not run: the target did nothing. Mend the cause before asking again.",
    Status.UNKNOWN: "It may have run. Do NOT resubmit. The gateway is finding out, or a person "
    "will: tell the user, and call get_operation later, with brief: true.",
    Status.VERIFIED: "Done, and confirmed by reading the target. Do not resubmit.",
    Status.MISMATCH: "It ran, but the target's state is not what was expected. Do not resubmit. "
    "Tell the user.",
    Status.PLANNED: "Not run yet: it is a step of a plan. Follow the plan.",
    Status.STOPPED: "The plan stopped part way: `steps` says what ran and what did not. Tell the "
    "user. Do not resubmit it whole; ask only for what is still wanted.",
    Status.UNVERIFIED: "It ran, but was not confirmed by reading the target. Do not resubmit.",
}
_UNDONE = (
    "It ran, but a person has undone it since: see `undone`. Tell the user. Do not resubmit "
    "unless they ask for it again."
)
_NOT_FINISHED = (
    "The target accepted it, but was not seen to finish. Do not call it done, and do not resubmit. "
    "Tell the user, who can have it checked again on its page."
)
_HELD_UP = (
    "Not run yet, and held up: see `waiting_on`. Tell the user, and call get_operation later, "
    "with brief: true. Do not resubmit."
)
_BY_CODE: dict[str, str] = {
    Code.NOT_CONNECTED: "Not run. Show the user the link in `reason`, and call again once they "
    "have connected the account.",
    Code.SESSION_LOST: "Your next call starts a new session. Build up the state that you need "
    "again, then repeat this call.",
}


def without_operation(code: str, reason: str, status: Status = Status.DENIED) -> Json:
    return {
        "operation_id": None,
        "status": str(status),
        "executed": "unknown" if code == Code.REHEARSAL_TOOK_EFFECT else "no",
        "approval_url": None,
        "expires_at": None,
        "handle": None,
        "replayed": False,
        "code": code,
        "reason": reason,
        "result": None,
        "observed": None,
        "next": _after_refusal(code, status),
    }


def _after_refusal(code: str, status: Status) -> str:
    if code == Code.LIMIT_EXCEEDED:
        return _TOO_MUCH
    if code in _BY_CODE:
        return _BY_CODE[code]
    if code == Code.REHEARSAL_TOOK_EFFECT:
        return "It may have run without approval. Do NOT resubmit. Tell the user."
    return _LATER if (code, status) == (Code.TARGET_UNAVAILABLE, Status.DENIED) else NEXT[status]


def brief(operation: Operation) -> Json:
    """What needs no payload, and no further permission."""
    status = operation.shown_status
    denied = status == Status.DENIED
    unread = status == Status.VERIFYING and not operation.verifiable
    return {
        **without_operation(operation.code, "", status),
        "operation_id": operation.id,
        "executed": states.executed(status),
        "approval_url": None if denied else settings.PUBLIC_URL + operation.get_absolute_url(),
        "expires_at": operation.expires_at.isoformat() if status in states.WAITING else None,
        "code": operation.code or None,
        "reason": None,
        "next": f"It ran. {_WAIT}" if unread else NEXT[status],
    }


def beyond_status(operations: Sequence[Operation]) -> dict[str, Json]:
    """What to lay over each envelope where the status alone would mislead, by id."""
    more: dict[str, Json] = {operation.pk: {} for operation in operations}
    undone, held_up = undos.done(operations), obstacles.of_each(operations)
    for operation in operations:
        told = more[operation.pk]
        if operation.code == Code.NOT_FINISHED and not operation.is_plan:
            told["next"] = _NOT_FINISHED
        if operation.code == Code.SESSION_LOST and operation.status == Status.STALE:
            told["next"] = _BY_CODE[Code.SESSION_LOST]
        if undo := undone.get(operation.pk):
            told |= {"undone": about_undo(undo), "next": _UNDONE}
        if codes := held_up.get(operation.pk):
            told["waiting_on"] = [
                {"code": str(c), "reason": obstacles.reason(c, operation)} for c in codes
            ]
            if operation.shown_status == Status.QUEUED:
                told["next"] = _HELD_UP
            else:
                told["next"] = f"{NEXT[operation.shown_status]} Tell the user of `waiting_on`."
    return more


def about_undo(undo: Operation) -> Json:
    """Without its id: it is a person's operation, which the agent may not open."""
    at = undo.finished_at or undo.updated_at
    return {"by": undo.operator.username, "at": at.isoformat(), "status": str(undo.status)}


def out_of_sight(operation: Operation, code: str, reason: str) -> Json:
    """It was filed, and we can no longer say how it went. Least of all that it did not run."""
    unknown = {"status": str(Status.UNKNOWN), "executed": "unknown", "next": NEXT[Status.UNKNOWN]}
    return {**brief(operation), **unknown, "code": code, "reason": reason}


def of(caller: Caller, operation: Operation, *, replayed: bool = False) -> Json:
    """The caller must have found the operation through `access`."""
    told = alone(caller, operation, replayed=replayed)
    if not operation.is_plan or operation.payload.request is None:
        return told
    if operation.status in (Status.VERIFIED, Status.UNVERIFIED):
        told["result"] = {"content": [{"type": "text", "text": "Every step of the plan has run."}]}
    return {**told, "steps": _steps(caller, operation)}


def _steps(caller: Caller, plan: Operation) -> list[Json]:
    rows = {row.pk: row for row in plan.steps.select_related("payload")}
    listed, more = Frozen(plan).arguments, beyond_status(list(rows.values()))

    def told(entry: Json) -> Json:
        row = rows[entry["operation"]]
        whole = _told(caller, row, more[row.pk]) if row.status != Status.PLANNED else brief(row)
        if row.status == Status.PLANNED and row.due_at:  # Its turn has come, and it may be held up.
            whole["reason"] = row.payload.reason
        if row.status == Status.REJECTED:
            whole["reason"] = plan.payload.reason
        kept = {name: value for name, value in whole.items() if name not in _ONLY_OF_THE_PLAN}
        return {"id": entry["id"], "tool": entry["tool"], **kept}

    inverses = {entry["id"]: {"inverse": told(entry)} for entry in listed["inverses"]}
    return [told(entry) | inverses.get(entry["id"], {}) for entry in listed["steps"]]


def alone(caller: Caller, operation: Operation, *, replayed: bool = False) -> Json:
    """Without a plan's steps."""
    more = beyond_status([operation])[operation.pk]
    return _told(caller, operation, more, replayed=replayed)


def _told(caller: Caller, operation: Operation, more: Json, *, replayed: bool = False) -> Json:
    told = {**brief(operation), "replayed": replayed, "reason": operation.payload.reason, **more}
    if operation.payload.request is None:
        return {**told, "reason": "Its content has been erased."}
    frozen, payload = Frozen(operation), operation.payload
    mask = frozen.mask()
    if operation.status == Status.APPROVED and visibility.is_owner(caller, operation):
        told["handle"] = handles.text(operation)
    if operation.duplicate_of and told["executed"] == "no":
        twin = f"It may duplicate an identical call, now {operation.duplicate_of.status}."
        told["reason"] = " ".join(filter(None, [told["reason"], twin]))
    if payload.reply and _sees_result(caller, frozen):
        told["result"] = mask.over_result(payload.reply["body"])
    if visibility.sees_state(caller, operation):
        told["observed"] = mask.over_state(payload.observed)
        if operation.status == Status.MISMATCH:
            told["expected"] = mask.over_state(payload.expected)
        if operation.code == Code.STATE_CHANGED:
            told["before"] = mask.over_state(payload.before)
        if frozen.rehearsal:
            told["effect"] = {
                "summary": frozen.rehearsal["summary"],
                frozen.effect_parts: payload.before[frozen.effect_parts],
            }
    if replayed and (frozen.rehearsal or operation.is_plan) and operation.status in states.RAN:
        told["next"] += _NOT_AGAIN
    if edits := frozen.request["edits"]:
        told["edited"] = _edited(edits, mask.over_arguments(frozen.request["asked"]))
        told["next"] += " An approver changed the arguments: see `edited`, and tell the user."
    return told


def _sees_result(caller: Caller, frozen: Frozen) -> bool:
    operation = frozen.operation
    if caller.user_id != operation.operator_id:
        # Approving a read, or auditing it, is no grant to read.
        return operation.klass != "read"
    book = rulebook.current(operation.workspace)
    if (tool := book.tool(operation.target, operation.tool)) is None:
        return False
    try:
        asker = visibility.as_requester(caller, operation)
        permissions.require_as_filed(asker, book, tool, frozen)
    except Refusal:
        return False
    return not frozen.contract.also_reads or visibility.sees_state(caller, operation)


def _edited(edits: list[Json], arguments: Json) -> dict[str, Any]:
    return {
        "by": list(dict.fromkeys(edit["by"] for edit in edits)),
        "changed": sorted({name for edit in edits for name in edit["changed"]}),
        "arguments": arguments,
    }
