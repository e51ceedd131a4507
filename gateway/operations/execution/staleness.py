"""Whether the state just before a write is still the one for which it was asked and approved."""

from approvals import transitions
from approvals.states import Status
from gateway.catalog.rulebook import Rulebook
from gateway.operations.call.stored import Unmasked
from gateway.operations.upstream import observing
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code

from . import secret_hazards


def stop_if_stale(call: Unmasked, book: Rulebook, reading: Reading | None) -> bool:
    operation = call.operation
    if reading and operation.preview == "read" and observing.has_moved(call, "before", reading):
        transitions.move(
            operation,
            Status.STALE,
            code=Code.STATE_CHANGED,
            reason="The target's state changed after it was shown.",
            payload={"observed": reading.state},
            audit={"observed": reading.state, "verdict": "moved"},
        )
    elif reading and call.contract.pin and call.pinned(reading.true_state) is None:
        unpinned = "The call is not for the version that the target shows, so it was not sent."
        transitions.move(operation, Status.STALE, code=Code.STATE_CHANGED, reason=unpinned)
    elif reason := secret_hazards.objection(call, book, reading):
        transitions.move(operation, Status.STALE, code=Code.INVALID_ARGUMENTS, reason=reason)
    return operation.status != Status.QUEUED
