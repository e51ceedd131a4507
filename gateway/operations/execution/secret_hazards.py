"""What a write must not do to a secret, though its masked preview looked harmless.

Asked just before the write and not at the gate, where each answer would come at no cost and tell an
agent a little of the secret.
"""

from collections import Counter, defaultdict

from approvals.places import Place, leaves
from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import masking, registry
from gateway.connectors.masking import PLACEHOLDER, Masker
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.intake import masked_values
from gateway.operations.upstream import observing
from gateway.operations.upstream.observing import Reading

NO_LONGER_OURS = "It would put back a secret that has been replaced or deleted since."
UNDER_THE_MASK = (
    f"It would change text that is shown as {PLACEHOLDER}, which the preview cannot show. "
    "Name the passage to change by more of the text around it."
)
NO_VISIBLE_CHANGE = (
    "This resource holds a secret, so an edit must change text that you can read. "
    "A dry run, or a passage that is not found, is not sent."
)
SWAPPED = (
    f"It would put one secret in place of another. Both are shown as {PLACEHOLDER}, so the preview "
    "could not show that. Ask a person to make the change."
)


def objection(call: Unmasked, book: Rulebook, reading: Reading | None) -> str | None:
    operation, shown = call.operation, Frozen(call.operation)
    mask = masking.of(book.targets[operation.target].endpoint)
    if _stores_the_mask(call, book, reading):
        return f"An argument {masked_values.ADVICE}."
    kind = book.document.targets[operation.target].kind
    if call.arguments != shown.arguments and not any(
        registry.concealed(kind, each) == shown.arguments
        for each in (call.arguments, mask.value(call.arguments))
    ):
        return NO_LONGER_OURS
    # A state such as a checksum is not the true one with masks in it, and cannot be compared so.
    if not (reading and reading.unmasked) or mask.value(reading.unmasked) != reading.state:
        return None
    true = observing.expectation(call.contract.expect, call.scope(before=reading.unmasked))
    expected = observing.shown_expectation(book, shown, reading.state)
    # Its answer could quote the secret altered, or tell by failing whether a guess at it was right.
    quotes = call.contract.also_reads and call.contract.expect
    if quotes and (expected is None or observing.meets(expected, reading.state)):
        return NO_VISIBLE_CHANGE
    if mask.value(true) != expected:
        return UNDER_THE_MASK
    judged_by_its_preview = operation.preview == "read" and not operation.undo_of_id
    if judged_by_its_preview and _swaps_secrets(mask, reading.unmasked, true or {}):
        return SWAPPED
    return None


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


def _swaps_secrets(mask: Masker, before: Json, expected: Json) -> bool:
    old, new = _secrets_by_place(mask, before), _secrets_by_place(mask, expected)
    return any(old[at] - new[at] and new[at] - old[at] for at in old.keys() & new.keys())


def _secrets_by_place(mask: Masker, state: Json) -> dict[tuple[Place, str], Counter[bytes]]:
    """A place is a field, and the text that leads up to the mask in a line of it."""
    found: dict[tuple[Place, str], Counter[bytes]] = defaultdict(Counter)
    for place, value in leaves(state):
        for line in str(value).splitlines():
            if (shown := mask.text(line)) != line:
                found[place, shown.partition(PLACEHOLDER)[0]] += mask.count(line)
    return found
