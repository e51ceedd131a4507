"""Before a plan's first step, all that was shown is read again."""

from contextlib import suppress

from approvals import plans, transitions
from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from audit import chain
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import runtime
from gateway.connectors.base import TargetError
from gateway.connectors.rehearsals import Different
from gateway.operations.call.stored import Unmasked
from gateway.operations.checks import revalidation
from gateway.operations.intake.plans import previews
from gateway.operations.upstream import foresight, observing, remedies
from gateway.policy.refusals import Code, Refusal

from . import backoff, guarded, leases


class _Moved(Exception):
    def __init__(self, step: Operation, why: str, observed: Json | None) -> None:
        super().__init__(why)
        self.step, self.observed = step, observed


def start(plan: Operation) -> None:
    book, steps = rulebook.current(plan.workspace), plans.steps(plan)
    try:
        if plan.demands:
            runtime.run(_read_again(book, list(map(Unmasked, steps))))
    except _Moved as moved:
        return _stop(plan, moved)
    except (observing.Unreadable, Refusal, TargetError) as error:
        wait = backoff.heeding(error, plan.reads, longest=10)
        reason = f"Waiting for a target. {remedies.for_pages(error)}"
        return leases.give_back(plan, retry_in=wait, reason=reason)
    with chain.writing(plan.workspace):
        if not revalidation.stop_if_void(plan):
            transitions.move(plan, Status.EXECUTING, lease="", lease_until=None, due_at=None)
    return None


async def _read_again(book: Rulebook, steps: list[Unmasked]) -> None:
    by_id = {step.step["id"]: step for step in steps}
    for step in steps:
        operation, observe = step.operation, step.contract.observe
        # The first step's own guard comes next anyway.
        if step.rehearsal.get("measure") and step is not steps[0]:
            try:
                await guarded.try_out(step, book)
            except Different as error:
                found = error.outline and {step.effect_parts: error.outline}
                raise _Moved(operation, str(error), found) from None
        elif observe and step.step["baseline"]:
            also: Json = {}
            if step.step["by_the_pack"]:
                earlier = [
                    (n, by_id[n].operation.tool, by_id[n].arguments) for n in step.step["follows"]
                ]
                settings = book.document.targets[operation.target]
                told = previews.for_the_pack(earlier)
                also = foresight.further_arguments(settings, observe, told, step.references)
            scope = step.scope() if also else step.scope(args=step.standing_in)
            now = await observing.take(
                book, operation.target, observe, scope, also, requester=step.requester
            )
            if foresight.baseline(operation.workspace, observe, now) != step.step["baseline"]:
                raise _Moved(operation, "The target's state changed after it was shown.", now.state)


def _stop(plan: Operation, moved: _Moved) -> None:
    with chain.writing(plan.workspace), plans.several_moves(plan.pk):
        reason = f"At {plans.name(moved.step)}: {moved} No step was run."
        transitions.move(plan, Status.STALE, code=Code.STATE_CHANGED, reason=reason)
        with suppress(transitions.Overtaken):
            transitions.move(
                moved.step,
                Status.STALE,
                code=Code.STATE_CHANGED,
                reason=str(moved),
                payload={"observed": moved.observed},
                audit={"observed": moved.observed, "verdict": "moved"},
            )
