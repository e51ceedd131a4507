"""From the arguments of `submit_plan` to a filed plan. One refusal refuses the whole."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import conversion
from gateway.catalog.publishing import OUR_ARGUMENTS
from gateway.catalog.rulebook import Rulebook
from gateway.identity.callers import Caller
from gateway.operations.call import references
from gateway.operations.call.incoming import Call
from gateway.operations.checks import permissions
from gateway.operations.process import database
from gateway.operations.records import rate_limit, recording
from gateway.policy import values
from gateway.policy.refusals import Code, Refusal, forbidden

from .. import arguments, gate, repeats
from ..repeats import Filed
from . import definition, filing, inverses, steps
from .steps import Step

# A client gives a call up after a minute.
PATIENCE_SECONDS = 45


@dataclass(frozen=True)
class Undoing:
    """For a step of a plan that a person files to undo another."""

    lookup: gate.Lookup
    operation: Operation


async def submit(
    caller: Caller,
    given: Json,
    *,
    undoing: Sequence[Undoing] = (),
    undo_of: Operation | None = None,
) -> Filed:
    """Raises Refusal."""
    book = await gate.book_for(caller)
    call = Call(caller, book, definition.NAME, given, undo_of=undo_of)
    call.tool, call.klass = definition.tool(), "write"
    try:
        rate_limit.count(caller, book.document.limits.calls_per_minute)
        if not undoing and not definition.is_offered(caller, permissions.listed(caller, book)):
            raise forbidden()
        _check(call, undoing)
        earlier = await repeats.look(call)
        if earlier.answer:
            return earlier.answer
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                examined = await _examine(call, undoing)
        except TimeoutError:
            reason = f"Its steps could not all be previewed in {PATIENCE_SECONDS} s."
            raise Refusal(Code.TARGET_UNAVAILABLE, reason) from None
        return await database.run(filing.file, call, examined, earlier.overwritten)
    except Refusal as refusal:
        await recording.refused(caller, refusal, call.described())
        raise


def _check(call: Call, undoing: Sequence[Undoing]) -> None:
    # Some clients send null for what they leave out.
    call.given = _without_nulls(call.given)
    if isinstance(listed := call.given.get("steps"), list):
        if len(listed) > definition.MOST_STEPS:
            raise values.invalid(("steps",), f"a plan has at most {definition.MOST_STEPS}")
        call.given["steps"] = [_without_nulls(s) if isinstance(s, dict) else s for s in listed]
    arguments.check(call)
    asked = [
        {"id": str(number), "arguments": {}, **step}
        for number, step in enumerate(call.asked["steps"], 1)
    ]
    for index, step in enumerate(asked):
        if any(other["id"] == step["id"] for other in asked[:index]):
            raise values.invalid(("steps", index, "id"), "is an earlier step's id or number too")
    call.asked = {"on_failure": "stop", **call.asked, "steps": asked}
    # Without the title, which a model words anew for each retry.
    call.identity = {
        "steps": asked if undoing else [_as_it_is_read(call.book, step) for step in asked],
        "on_failure": call.asked["on_failure"],
        "undoes": [each.operation.pk for each in undoing],
    }


def _as_it_is_read(book: Rulebook, step: Json) -> Json:
    """So that a retry which spells a step otherwise is the same plan."""
    tool = book.called(step["tool"])
    if tool is None or tool.disabled:
        return step
    try:
        given = arguments.under_own_names(tool, step["arguments"])
        given = arguments.without_additions(book, tool, given)
        given = {k: v for k, v in given.items() if v or k not in OUR_ARGUMENTS}
        unknown = [each.path for each in references.find(given)]
        given = conversion.convert(tool.asked_checker, given, unknown=unknown).arguments
    except Refusal:
        return step  # The gate says why, if the caller may know.
    # By the name that it always had, which the fingerprints of waiting plans hold.
    name = tool.first_name if book.called(tool.first_name) is tool else step["tool"]
    return {**step, "tool": name, "arguments": given}


async def _examine(plan: Call, undoing: Sequence[Undoing]) -> list[Step]:
    caller, book, found = plan.caller, plan.book, list[Step]()
    for index, asked in enumerate(plan.asked["steps"]):
        rate_limit.count(caller, book.document.limits.calls_per_minute)
        step = Step(asked["id"], index + 1, Call(caller, book, asked["tool"], asked["arguments"]))
        if undoing:
            step.call.undo_of, step.call.restoring = undoing[index].operation, True
            # Its arguments are the target's own data, in which `$from` is just a key.
            await steps.examine(step, undoing[index].lookup, found, [])
        else:
            await steps.examine(step, gate.published, found)
        found.append(step)
    # Nothing can fail after the last step, and one that fails is not undone.
    undone = found[:-1] if plan.asked["on_failure"] == "undo" else []
    return found + [inverse for step in undone if (inverse := await inverses.of(step))]


def _without_nulls(given: Json) -> Json:
    return {key: value for key, value in given.items() if value is not None}
