"""Matching words against operations.

It looks only at what the person is shown, so it cannot be used to guess at the rest.
"""

from collections.abc import Iterator
from typing import Any

from django.db.models import BinaryField, Case, F, QuerySet, When
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from approvals import undos
from approvals.models import Operation
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.config import expressions
from gateway.console.templatetags import counterseal as filters
from gateway.identity.callers import Caller
from gateway.operations.call.stored import Frozen
from gateway.operations.reports import names, review

from . import typed_amounts

# Arguments may be megabytes each. Only small ones come with their rows, and a search that has
# read this much of them offers to go on.
_SMALL_BYTES = 16 * 1024
MOST_BYTES = 32 * 1024 * 1024


class Search:
    def __init__(self, caller: Caller, asked: str) -> None:
        self._caller, self._book = caller, rulebook.current(caller.workspace)
        self._bytes_read = 0
        query = " ".join(names.folded(asked).replace("·", " ").split())
        # `12 500` may be one number or two words.
        self._readings = [
            {word: typed_amounts.parse(word) for word in reading.split()}
            for reading in {query, typed_amounts.without_spaces(query)}
        ]

    def __call__(self, operation: Operation) -> bool:
        # A random id holds many short numbers by chance, so it is matched only from its start.
        text = names.folded(" ".join(self._shown(operation))).replace(operation.id, " ")
        minor = operation.amount_minor

        def found(word: str, amount: typed_amounts.Amount | None) -> bool:
            if word in text or (word.startswith("op_") and operation.id.startswith(word)):
                return True
            return bool(amount and minor is not None and amount.is_(minor, operation.currency))

        return any(all(found(*each) for each in words.items()) for words in self._readings)

    def annotated(self, operations: QuerySet[Operation]) -> QuerySet[Operation]:
        column = "payload__request_sealed"
        small = When(request_bytes__lte=_SMALL_BYTES, then=F(column))
        return operations.annotate(
            request_bytes=Length(column),
            small_request=Case(small, output_field=BinaryField()),
            is_undone=undos.is_undone(),
        )

    def has_read_enough(self) -> bool:
        return self._bytes_read >= MOST_BYTES

    def _shown(self, operation: Operation) -> Iterator[str]:
        yield from self._arguments(operation)
        card = operation.payload.readable("card") or {}
        yield from (review.summary(self._caller, operation), card.get("agent_reason") or "")
        yield from card.get("resources", [])
        yield from (operation.target, operation.tool, operation.agent, operation.operator.username)
        yield names.published(self._book, operation.target, operation.tool)
        yield operation.klass
        yield from _badges(operation)
        if undone := getattr(operation, "is_undone", False):
            yield _("Undone")
        if not undone or operation.status == Status.MISMATCH:
            yield str(operation.shown_status.label)
        if operation.currency:
            yield filters.amount(operation.amount_minor, operation.currency)
            yield from typed_amounts.marks(operation.currency)

    def _arguments(self, operation: Operation) -> Iterator[str]:
        """As the review page has them before anyone reveals anything."""
        if hasattr(operation, "small_request"):
            size = vars(operation)["request_bytes"] or 0
            self._bytes_read += size
            if size <= _SMALL_BYTES:
                operation.payload.request_sealed = operation.small_request
        if operation.payload.readable("request"):
            frozen = Frozen(operation)
            mask = frozen.mask()
            yield from _texts(mask.over_arguments(frozen.arguments))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield str(key)
            yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield expressions.as_text(value)


def _badges(operation: Operation) -> Iterator[str]:
    if operation.undo_of_id:
        yield _("An undo")
    if operation.status == Status.PENDING:
        warnings = {
            _("Irreversible"): operation.reversibility == "irreversible",
            _("Possible duplicate"): operation.duplicate_of_id,
            _("No preview"): operation.preview == "failed",
            _("Edited"): operation.revision > 1,
        }
        yield from filter(warnings.get, warnings)
