"""An agent reads `[masked]` in place of a secret. Written back, it would destroy that secret."""

from contextlib import suppress

from approvals.places import leaves
from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import masking
from gateway.operations.call.incoming import Call
from gateway.operations.call.masking import MASK
from gateway.operations.upstream import observing
from gateway.operations.upstream.observing import Reading
from gateway.policy import values

ADVICE = (
    f"holds {masking.PLACEHOLDER}, which stands for a secret that was hidden from you. Sending it "
    "would store the mask in place of the secret. Change only the other parts, with a tool that "
    "edits in place or by leaving this field out, or ask a person to make the change"
)


async def refuse_writing_back(call: Call) -> None:
    if call.klass == "read" or call.restoring:
        return
    if call.tool.contract.sensitive:
        for place, value in leaves(call.asked):
            if MASK in str(value):
                raise values.invalid(place, f"holds {MASK}, our mask. Give the real value")
    if not holds_the_mask(call.book, call.tool.target, call.asked):
        return
    reading = None
    if observe := call.tool.contract.observe:
        with suppress(observing.Unreadable):
            reading = await observing.read_promptly(
                call.book, call.tool.target, observe, call.scope, requester=call.requester
            )
    if not is_the_targets_own_text(call.asked, reading):
        places = (place for place, value in leaves(call.asked) if masking.placeholders(value))
        raise values.invalid(next(places, ()), ADVICE)


def holds_the_mask(book: Rulebook, target: str, arguments: Json) -> bool:
    """Where there is no secret, we have masked nothing."""
    endpoint = book.targets[target].endpoint
    has_secrets = bool(endpoint.oauth) or masking.of(endpoint).has_secrets
    return has_secrets and masking.placeholders(arguments) > 0


def is_the_targets_own_text(arguments: Json, reading: Reading | None) -> bool:
    """The resource truly holds that word, at least as often, and no secret."""
    if reading is None or reading.unmasked:
        return False
    return masking.placeholders(arguments) <= masking.placeholders(reading.state)
