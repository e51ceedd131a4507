"""Whether a step finds what its plan was shown with, now that the steps before it have run."""

from approvals.types import Json
from gateway.config.expressions import ExpressionError
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Unmasked
from gateway.operations.upstream import foresight, observing
from gateway.operations.upstream.observing import ABSENT


class Moved(Exception):
    def __init__(self, why: str, observed: Json | None = None) -> None:
        super().__init__(why)
        self.observed = observed


def require_as_shown(call: Call, frozen: Unmasked, ran: list[Unmasked]) -> None:
    """`call` holds a fresh reading. Raises Moved or Unreadable."""
    observe, shown, seen = frozen.contract.observe, frozen.before, frozen.step
    # A pinned step is bound to what was foreseen even where nobody was shown it.
    bound = frozen.operation.demands or frozen.contract.pin
    if observe is None or shown is None or not (bound and seen["baseline"]):
        return
    if call.before is None:
        raise observing.Unreadable("Its state cannot be read.")
    earlier = [each for each in ran if each.step["id"] in seen["follows"]]
    now = foresight.as_foreseen(
        call.tool.settings, observe, call.unmasked_before or call.before, earlier
    )
    differing = observing.differences(shown, now, ignoring=observe.volatile)
    if seen["by_the_pack"]:  # It leaves out what it cannot foresee.
        differing = [key for key in differing if key in shown]
    elif seen["same_read"] and (shown == ABSENT) == (now == ABSENT):
        # The earlier step may have changed more than it was expected to, such as a version.
        left = next(each for each in earlier if each.step["id"] == seen["same_read"]).state(
            "observed"
        )
        partial = set(shown) == set(seen["predicted"])
        differing = [
            key
            for key in differing
            if key in now
            and (key in shown or not partial)
            and (key in seen["predicted"] or not observing.meets({key: now[key]}, left))
        ]
    if differing:
        raise Moved("The target's state is not the one that this step was shown with.", call.before)


async def require_as_left(inverse: Call, ran: list[Unmasked]) -> None:
    """Nobody is asked before a plan's own undo, so it must overwrite nobody's later change."""
    assert inverse.undo_of
    step = Unmasked(inverse.undo_of)
    how, left = step.contract.confirm or step.contract.observe, step.state("observed")
    if how is None or left is None:
        return
    try:
        reading = await observing.take(
            inverse.book, step.operation.target, how, step.scope(), requester=step.requester
        )
    except ExpressionError:
        raise Moved("It cannot be told whether the resource has changed since.") from None
    mine = set(step.resources or ())
    beside = [
        each
        for each in ran
        if each.operation.target == step.operation.target
        and each.operation.klass != "read"
        and not mine.isdisjoint(each.resources or ())
    ]
    now = foresight.as_foreseen(inverse.tool.settings, how, reading.true_state, beside)
    volatile = step.contract.observe.volatile if step.contract.observe else []
    if all(
        observing.differences(left, state, ignoring=volatile) for state in (now, reading.true_state)
    ):
        raise Moved("The resource has changed since its step ran, so it is left as it is.")
