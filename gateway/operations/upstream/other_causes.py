"""Whether the state that an `unknown` operation expects could be another operation's doing."""

import json
from datetime import timedelta

from django.db.models import Q, QuerySet

from approvals import states
from approvals.models import Operation, Touch
from approvals.states import Status
from approvals.types import Json
from gateway.config.expressions import ExpressionError
from gateway.operations.call.stored import Unmasked
from gateway.operations.upstream import observing

# As long as an `unknown` operation is read for.
LONGEST_DELAY = timedelta(days=1)


def exist(call: Unmasked, expected: Json) -> bool:
    """Ask after the read, so that every operation which it could have seen is counted."""
    operation, read = call.operation, _read_by(call)
    if operation.id in json.dumps([read, expected]):
        return False  # The target is asked for this very operation's mark.
    # An earlier one whose effect was never seen may have had it since.
    unseen = Q(status=Status.UNKNOWN) | Q(
        status__in=(Status.MISMATCH, Status.UNVERIFIED),
        finished_at__gt=operation.created_at - LONGEST_DELAY,
    )
    others = _sent_beside(operation).filter(Q(turn__gt=operation.turn or 0) | unseen)
    for other in others.select_related("payload").iterator(20):
        theirs = _expectation_of(other, read)
        if (other.turn or 0) > (operation.turn or 0):
            # A later one may have done anything, unless it was seen to leave another state.
            common = expected.keys() & theirs.keys() if other.status == Status.VERIFIED else ()
            if all(observing.meets({key: expected[key]}, theirs) for key in common):
                return True
        elif observing.meets(expected, theirs):
            return True
    return False


def was_overtaken(operation: Operation) -> bool:
    return _sent_beside(operation).filter(turn__gt=operation.turn or 0).exists()


def _sent_beside(operation: Operation) -> QuerySet[Operation]:
    """The other writes to its resources that ran, or may have."""
    resources = Touch.objects.filter(operation=operation).values("resource")
    touching = Touch.objects.filter(resource__in=resources).values("operation")
    return Operation.objects.filter(pk__in=touching, maybe_sent=True).exclude(
        Q(pk=operation.pk) | Q(klass="read") | Q(status__in=states.NOT_RUN)
    )


def _read_by(call: Unmasked) -> list[object] | None:
    if (observe := call.contract.observe) is None:
        return None
    return [observe.tool, call.scope().render(observe.args), observe.state]


def _expectation_of(other: Operation, read: list[object] | None) -> Json:
    """Empty unless it speaks of the same read."""
    if other.payload.readable("request") is None:
        return {}
    call = Unmasked(other)
    try:
        elsewhere = call.contract.confirm and not call.contract.confirms_as_it_observes
        if elsewhere or _read_by(call) != read:
            return {}
        return observing.expectation(call.contract.expect, call.scope()) or {}
    except ExpressionError:
        return {}
