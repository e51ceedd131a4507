"""Getting a preview that could not be read when the operation was filed."""

from approvals import signals, transitions
from approvals.models import Operation
from approvals.types import Json
from audit import chain
from gateway.catalog import rulebook
from gateway.connectors import runtime
from gateway.operations.call.stored import Unmasked
from gateway.operations.intake import freezing
from gateway.operations.upstream import observing

from . import backoff, leases


def retry(operation: Operation) -> None:
    frozen, book = Unmasked(operation), rulebook.current(operation.workspace)
    assert frozen.contract.observe
    try:
        reading = runtime.run(
            observing.take(
                book,
                operation.target,
                frozen.contract.observe,
                frozen.scope(),
                requester=frozen.requester,
            )
        )
    except observing.Unreadable as error:
        wait = backoff.heeding(error, operation.reads, longest=60)
        leases.give_back(operation, retry_in=wait, reason=f"The preview cannot be read. {error}")
        return
    with chain.writing(operation.workspace):
        # This fails if it was decided or edited meanwhile.
        done: Json = {"lease": "", "lease_until": None, "due_at": None}
        transitions.update(operation, payload={"reason": None}, preview="read", **done)
        # The new digest voids the votes that were cast without a preview.
        freezing.show(operation, reading.state, unmasked=reading.unmasked, book=book)
        operation.save(update_fields=["digest", "reversibility", "verifiable"])
        operation.payload.save()
        transitions.record(operation, "operation.previewed", actor="system", observed=reading.state)
        signals.amended.send(Operation, operation=operation, why="previewed")
