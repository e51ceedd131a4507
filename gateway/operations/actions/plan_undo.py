"""Undoing a finished plan is a new plan: the inverses of its steps, last first."""

from collections.abc import Callable
from functools import partial

from approvals import plans, states, undos
from approvals.models import Operation
from gateway.catalog.tools import Tool
from gateway.connectors import runtime
from gateway.identity.callers import Caller
from gateway.operations.call import inverses
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.intake.plans import submitting

_LONGEST_TITLE = 180


def still_in_effect(plan: Operation) -> list[Operation]:
    """Its writes that ran, and that no undo has taken back or is about to. Last first."""
    ran = [step for step in plans.steps(plan) if step.status in states.RAN and step.klass != "read"]
    taken_back = undos.done(ran).keys() | undos.under_way(ran)
    return [step for step in reversed(ran) if step.pk not in taken_back]


def file(caller: Caller, plan: Operation, chosen: list[Operation]) -> Operation:
    """`chosen` are those of `still_in_effect` that can be undone. Raises Refusal."""
    asked, undoing = [], []
    for step in chosen:
        inverse = inverses.of(Unmasked(step))
        assert inverse
        asked.append({"id": f"undo-{step.position}", "tool": inverse[0], "arguments": inverse[1]})
        lookup: Callable[[Call], Tool | None] = partial(_on, step.target)
        undoing.append(submitting.Undoing(lookup, step))
    # Only then may the plan be called undone.
    whole = len(chosen) == len(still_in_effect(plan))
    title = Frozen(plan).arguments["title"][:_LONGEST_TITLE]
    given = {"title": f"Undo{'' if whole else ' part of'}: {title}", "steps": asked}
    filing = submitting.submit(caller, given, undoing=undoing, undo_of=plan if whole else None)
    return runtime.run(filing).operation


def _on(target: str, call: Call) -> Tool | None:
    return call.book.tool(target, call.name)
