"""Noting what a target says and does, and suspending it if that is not what was approved."""

from django.dispatch import Signal
from django.utils import timezone

from approvals.models import Operation
from approvals.states import Status
from audit import chain, events
from gateway.catalog import pins, rulebook
from gateway.catalog.models import TargetState
from gateway.connectors.base import Listing
from gateway.identity.models import Workspace
from gateway.operations.checks import revalidation
from gateway.policy.refusals import Code, Refusal

# Sent inside the transaction, with `workspace`, `target` and `why`.
target_suspended = Signal()

# What a probe expects.
UNCHANGED = "${{ before }}"


def suspended() -> Refusal:
    reason = "This target's tools changed since they were approved. An admin must review them."
    return Refusal(Code.TARGET_SUSPENDED, reason)


def explanation(state: TargetState) -> str:
    """Why a target is suspended. It may quote a name that the target chose."""
    reasons = []
    if state.suspended_tool:
        reasons.append(
            f"A probe saw the state change around a call of {state.suspended_tool}, or its dry run "
            "did. Unless something else changed it, give that tool another class than read, or "
            "take `rehearse` out of its contract."
        )
    if state.changed_back:
        reasons.append("Its definitions changed after they were approved, and then changed back.")
    elif state.deviation:
        reasons.append("Its definitions changed after they were approved.")
    if state.suspended_at and not reasons:
        reasons.append("The configuration exposed an operation that its last review left out.")
    return " ".join(reasons)


def record_definitions(workspace: str, target: str, listing: Listing) -> TargetState:
    """Note what a target says now; if that is not what was pinned, suspend it."""
    listing = _in_the_known_spelling(listing, workspace, target)
    seen, seen_hash = pins.dump(listing), pins.listing_hash(listing)
    with chain.writing(workspace):
        state = state_of(workspace, target)
        news = seen_hash != state.seen_hash
        state.error, state.checked_at = "", timezone.now()
        if not news:
            state.save(update_fields=["error", "checked_at"])
            return state
        state.seen, state.seen_hash = seen, seen_hash
        state.save()
        if state.pinned_hash not in ("", *pins.hashes(listing)):
            state.deviation = seen
            _suspend(state, "definitions_changed")
        elif state.pinned_hash:
            # It changed back, and stays suspended until a person looks. Or we read more of it than
            # an earlier release did, and it keeps its pinned tools until those are approved.
            Workspace.changed(workspace)
    return state


def _in_the_known_spelling(listing: Listing, workspace: str, target: str) -> Listing:
    """A server may list `required` in a new order at each start. That is no news."""
    state = TargetState.objects.filter(workspace=workspace, name=target).first()
    if state is None or pins.listing_hash(listing) == state.seen_hash == state.pinned_hash:
        return listing
    return pins.spelled_as(pins.spelled_as(listing, pins.load(state.seen)), pins.load(state.pinned))


def unreadable(workspace: str, target: str, error: str) -> TargetState:
    """No reason to suspend it: it is compared again before anything is sent."""
    with chain.writing(workspace):
        state = state_of(workspace, target)
        state.error, state.checked_at = error, timezone.now()
        state.save()
    return state


def _suspend(state: TargetState, why: str, **evidence: str) -> None:
    workspace = state.workspace
    with chain.writing(workspace):
        # A target that keeps changing is recorded each time, but admins are told once.
        if first := state.suspended_at is None:
            state.suspended_at = timezone.now()
        state.save()
        Workspace.changed(workspace)
        described = {"target": state.name, "what": why, "hash": state.seen_hash, **evidence}
        events.record(workspace, "target.suspended", actor="system", **described)
        if first:
            target_suspended.send(TargetState, workspace=workspace, target=state.name, why=why)
        revalidation.stop_all_void(workspace)


def suspend_after_failed_probe(operation: Operation, **_: object) -> None:
    """Only a probe expects UNCHANGED of a tool whose own contract says that it reads."""
    if operation.status != Status.MISMATCH or operation.token_id:
        return
    tool = rulebook.current(operation.workspace).tool(operation.target, operation.tool)
    expected = (operation.payload.request or {}).get("contract", {}).get("expect")
    if tool and not tool.can_write and expected == UNCHANGED:
        state = state_of(operation.workspace, operation.target)
        state.suspended_tool = operation.tool
        _suspend(state, "read_changed_state", tool=operation.tool, related=operation.id)


def suspend_after_dry_run(workspace: str, target: str, tool: str) -> None:
    with chain.writing(workspace):
        state = state_of(workspace, target)
        state.suspended_tool = tool
        _suspend(state, "dry_run_changed_state", tool=tool)


def suspend_for_exposing(state: TargetState, tool: str) -> None:
    _suspend(state, "unreviewed_exposed", tool=tool)


def state_of(workspace: str, target: str) -> TargetState:
    return TargetState.objects.get_or_create(workspace=workspace, name=target)[0]
