"""Whether the state just before a write is still the one for which it was asked and approved."""

from approvals import transitions
from approvals.states import Status
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import masking
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.intake import masked_values
from gateway.operations.upstream import observing
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code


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
    elif _stores_the_mask(call, book, reading):
        reason = f"An argument {masked_values.ADVICE}."
        transitions.move(operation, Status.STALE, code=Code.INVALID_ARGUMENTS, reason=reason)
    elif reading and _reaches_into_a_secret(call, book, reading):
        reason = (
            f"It would change text that is shown as {masking.PLACEHOLDER}, which the preview "
            "cannot show. Name the passage to change by more of the text around it."
        )
        transitions.move(operation, Status.STALE, code=Code.INVALID_ARGUMENTS, reason=reason)
    return operation.status == Status.STALE


def _stores_the_mask(call: Unmasked, book: Rulebook, reading: Reading | None) -> bool:
    """The gate refuses such a call, but that of the first release did not."""
    operation, asked = call.operation, call.request["asked"]
    if call.is_known("arguments") or operation.klass == "read" or operation.maybe_sent:
        return False
    # Where no secret is seen to be at stake, an upgrade must not void it.
    if reading and not reading.unmasked and not operation.undo_of_id:
        return False
    return masked_values.holds_the_mask(
        book, operation.target, asked
    ) and not masked_values.is_the_targets_own_text(asked, reading)


def _reaches_into_a_secret(call: Unmasked, book: Rulebook, reading: Reading) -> bool:
    """Not asked at the gate, where each answer would tell an agent a little of the secret."""
    mask = masking.of(book.targets[call.operation.target].endpoint)
    # A state such as a checksum is not the true one with masks in it, and cannot be compared so.
    if not reading.unmasked or mask.value(reading.unmasked) != reading.state:
        return False
    true = observing.expectation(call.contract.expect, call.scope(before=reading.unmasked))
    shown = observing.shown_expectation(book, Frozen(call.operation), reading.state)
    return bool(mask.value(true) != shown)
