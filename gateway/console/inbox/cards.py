"""An operation as a row in a list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from approvals import undos
from approvals.models import Operation
from gateway.identity.callers import Caller
from gateway.operations.reports import obstacles, review

_SHOWN = (
    *("workspace", "agent", "token_id", "target", "tool", "klass", "reversibility", "preview"),
    *("amount_minor", "currency", "status", "maybe_sent", "revision", "duplicate_of", "demands"),
    *("created_at", "updated_at", "expires_at", "operator__username", "payload__card_sealed"),
    *("authors", "undo_of", "payload__reason_sealed"),
)


@dataclass(frozen=True)
class Card:
    operation: Operation
    summary: str
    undone: Operation | None = None  # its undo
    waiting_on: Sequence[str] = ()

    @property
    def status(self) -> str:
        return self.operation.shown_status


def light(operations: QuerySet[Operation]) -> QuerySet[Operation]:
    """Without arguments and states, which may be megabytes each."""
    return operations.select_related("payload", "operator").only(*_SHOWN)


def of(caller: Caller, operations: Iterable[Operation]) -> list[Card]:
    listed = list(operations)
    undone, held_up = undos.done(listed), obstacles.of_each(listed)
    return [
        Card(each, review.summary(caller, each), undone.get(each.pk), held_up.get(each.pk, ()))
        for each in listed
    ]
