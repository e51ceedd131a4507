"""What a call that was sent should have left, and what its target shows now."""

from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError
from gateway.connectors import runtime
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.checks import accounts

from . import moves, observing
from .observing import Reading

SO_BEFORE = (
    "The target accepted the call for later. It showed the expected state before it, too, so "
    "reading cannot tell whether it has finished."
)
NEVER_SEEN = (
    "The read did not find it before the call either. It may not have been there, or the account "
    "that reads may not be allowed to see it."
)


def expected(call: Frozen) -> Json | None:
    if call.prepared:
        return call.prepared["expected"] or None
    try:
        return observing.expectation(call.contract.expect, call.scope())
    except ExpressionError:
        return None


def can_be_asked(call: Unmasked, how: Observe | Confirm) -> bool:
    """False if the read needs something that the target's answer did not give. That is for good."""
    try:
        call.scope().render(how.args)
    except ExpressionError:
        return False
    return True


def was_only_accepted(call: Frozen) -> bool:
    return (call.operation.payload.reply or {}).get("status") == 202


def read(call: Unmasked, how: Observe | Confirm | None) -> Reading:
    """Raises Unreadable."""
    book = rulebook.current(call.operation.workspace)
    # Another system may show the expected state without ever having had the write.
    if moves.has_moved(book, call.operation.target, since=call.operation.policy_version):
        raise observing.Unreadable("The target is no longer at the address that this was sent to.")
    if how is None:
        return runtime.run(observing.read_back(book, call))
    try:
        scope = call.scope()
    except ExpressionError as error:
        raise observing.Unreadable(str(error)) from None
    _require_same_account(book, call)
    reading = runtime.run(
        observing.take(book, call.operation.target, how, scope, requester=call.requester)
    )
    _require_same_account(book, call)  # It may have been replaced just before the read left.
    return reading


def _require_same_account(book: Rulebook, call: Unmasked) -> None:
    """Another account, too, may show the expected state without ever having had the write."""
    operation, served = call.operation, book.targets.get(call.operation.target)
    if served is None or not (served.endpoint.oauth or accounts.of(operation)):
        return
    now = accounts.serving(served.endpoint, operation.operator_id)
    if now is None or accounts.has_changed(operation, now, sent=True):
        raise observing.Unreadable(
            "No account is connected that is known to be the one under which this was sent."
        )


def shows(call: Unmasked, wanted: Json | None, reading: Reading) -> bool:
    # Like with like: the first release kept only the masked `before` of what it had sent.
    state = reading.true_state if call.is_known("before") or not call.before else reading.state
    return not (reading.pending or reading.failed) and observing.meets(wanted, state)


def proves_nothing(call: Unmasked, wanted: Json) -> str:
    """Why finding the expected state does not show that the call is done, if it does not."""
    if call.prepared and call.prepared["unprovable"]:
        return str(call.prepared["unprovable"])
    if call.before == wanted == observing.ABSENT:
        return NEVER_SEEN
    how = call.contract.confirm or call.contract.observe
    tells_of_work = how is None or how.pending
    so_before = was_only_accepted(call) and observing.meets(wanted, call.before)
    return SO_BEFORE if so_before and not tells_of_work else ""


def as_payload(call: Unmasked, reading: Reading) -> Json:
    operation, book = call.operation, rulebook.current(call.operation.workspace)
    found = {"observed": reading.state, **call.keeping(observed=reading.unmasked)}
    if call.prepared:
        found["expected"] = expected(Frozen(operation))
    elif operation.target in book.targets:  # It may have been removed during the read.
        shown = Frozen(operation)
        found["expected"] = observing.shown_expectation(book, shown, shown.before)
    return found
