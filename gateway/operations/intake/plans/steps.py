"""One step of a plan at the gate, while some of its arguments may not be known yet."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from approvals.types import Json
from gateway.catalog.tools import Tool
from gateway.config.expressions import ExpressionError
from gateway.operations.call import references
from gateway.operations.call.incoming import Call
from gateway.operations.call.references import Reference
from gateway.operations.records import recording
from gateway.policy import values
from gateway.policy.refusals import Code, Refusal
from gateway.policy.rules import Verdict

from .. import arguments, dry_runs, effects, gate, repeats
from . import previews
from .previews import Foreseen


@dataclass(eq=False)
class Step:
    id: str
    position: int
    call: Call
    seen: Foreseen = field(default_factory=Foreseen)
    verdict: Verdict = field(init=False)
    # An identical operation that ran, and whose effect is gone.
    overwritten: str = ""

    @property
    def name(self) -> str:
        number = abs(self.position)
        given = f" ({self.id})" if self.id != str(number) else ""
        return f"{'Step' if self.position > 0 else 'The undo of step'} {number}{given}"

    def stored(self) -> Json:
        found = [vars(each) for each in self.call.references]
        return {"id": self.id, "references": found, **self.seen.stored()}


@contextmanager
def named(step: Step) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.reason = f"{step.name}: {refusal.reason}"
        raise


async def examine(
    step: Step, lookup: gate.Lookup, earlier: Sequence[Step], found: list[Reference] | None = None
) -> None:
    """`found` are the arguments that are not known yet, where they are not written as `$from`."""
    call = step.call
    try:
        with named(step):
            gate.find_tool(call, lookup)
            call.given = arguments.under_own_names(call.tool, call.given)
            _set_stand_ins(call, _written(call, earlier) if found is None else found)
            writes = [
                (each.id, each.call, each.seen) for each in earlier if each.call.klass != "read"
            ]
            preview = partial(previews.take, step.seen, writes)
            find_out: Callable[[Call], Awaitable[object]]
            find_out = partial(previews.rehearse, step.seen, writes)
            if step.position < 0:  # What it would find depends on the whole plan.
                find_out = partial(effects.find_out, rehearsing=False)
            step.verdict = await gate.for_later(call, observe=preview, find_out=find_out)
            _require_literals(call)
            if step.position > 0:
                await previews.complete(step.seen, writes, call)
                # The target's dry run knows nothing of what earlier steps will have done.
                changed = {other.tool.target for _, other, _ in writes}
                if not call.references and call.tool.target not in changed:
                    await dry_runs.try_out(call)
                step.overwritten = await repeats.overwritten(call)
    except Refusal as refusal:
        await recording.refused(call.caller, refusal, call.described())
        refusal.recorded = True
        raise


def label(call: Call) -> None:
    """From here on its arguments are as people are shown them."""
    if call.references:
        call.asked = references.with_labels(call.asked, call.references)
        call.identity = references.with_labels(call.identity, call.references)
        call.arguments = call.sent_with(call.asked)
        vars(call).pop("fingerprint", None)


def _written(call: Call, earlier: Sequence[Step]) -> list[Reference]:
    if call.given.get("counterseal_key") not in (None, ""):
        raise values.invalid(("counterseal_key",), "belongs to the plan, not to a step")
    found = list(references.find(call.given))
    for reference in found:
        if all(step.id != reference.step for step in earlier):
            raise values.invalid(reference.path, "takes its value from no earlier step")
    return found


def _set_stand_ins(call: Call, found: list[Reference]) -> None:
    tool = call.tool
    for reference in found:
        if tool.is_raw or _is_restricted(tool, reference):
            raise values.invalid(reference.path, "says where the call goes, so it must be literal")
    call.references = [
        replace(each, stand_ins=references.stand_ins(each, tool.asked_checker.about(each.path)))
        for each in found
    ]
    call.given = references.with_stand_ins(call.given, call.references) if found else call.given


def _is_restricted(tool: Tool, reference: Reference) -> bool:
    """Also where it holds a restricted argument, or lies in one."""
    ours = ".".join(key for key in reference.path if isinstance(key, str)).casefold() + "."
    theirs = [f"{name.casefold()}." for name in tool.contract.restrict]
    return any(ours.startswith(name) or name.startswith(ours) for name in theirs)


def _require_literals(call: Call) -> None:
    amount = call.tool.contract.amount
    for reference in call.references if amount else ():
        assert amount
        other = references.filled(call.asked, [(reference, reference.stand_ins[1])])
        scopes = call.scope, call.scope.plus({"args": call.sent_with(other)})
        try:
            first, second = (scope.render([amount.minor, amount.currency]) for scope in scopes)
        except ExpressionError:
            first, second = None, True
        if first != second:
            raise Refusal(Code.INVALID_ARGUMENTS, f"{reference.name}: an amount must be literal")
