"""What a pack can say of a step's state, given the earlier steps of its plan.

`gateway/packs/built_in.py` describes the two names that a pack may define for this.
"""

from collections.abc import Iterable, Sequence

from approvals.types import Json
from audit import digests
from gateway import packs
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError
from gateway.config.targets import Target
from gateway.operations.call.references import Reference
from gateway.operations.call.stored import Unmasked, as_variable

from .observing import Reading, Unreadable


def further_arguments(
    settings: Target, observe: Observe, earlier: Sequence[Json], found: Iterable[Reference]
) -> Json:
    """Empty unless the read can give the state as it will be. `earlier` are {id, tool, args}."""
    pack = packs.module(settings.pack) if settings.pack else None
    if not earlier or observe.tool not in getattr(pack, "FORESEES", ()):
        return {}
    return {"earlier": list(earlier), "references": {each.label: each.step for each in found}}


def as_foreseen(
    settings: Target, how: Observe | Confirm, state: Json, ran: Sequence[Unmasked]
) -> Json:
    """A reading, with what the plan's own steps made put as it was foreseen. Raises Unreadable."""
    pack = packs.module(settings.pack) if settings.pack else None
    if not ran or (rewrite := getattr(pack, "as_foreseen", None)) is None:
        return state
    try:
        return dict(rewrite(how.tool, state, [_told(step) for step in ran]))
    except (LookupError, TypeError, ValueError, ExpressionError):
        raise Unreadable(
            "The earlier steps' results are not of the form that the pack knows."
        ) from None


def baseline(workspace: str, observe: Observe, reading: Reading) -> str:
    """Stands for a reading, so that a later one can be compared with it."""
    steady = {
        key: value for key, value in reading.true_state.items() if key not in observe.volatile
    }
    return digests.keyed(workspace, "baseline", steady)


def _told(step: Unmasked) -> Json:
    return {
        "id": step.request["step"]["id"],
        "tool": step.operation.tool,
        "args": step.arguments,
        "before": step.before,
        "reply": as_variable(step.reply)["json"] if step.reply else None,
        "observed": step.state("observed"),
    }
