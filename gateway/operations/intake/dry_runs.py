"""A contract's `rehearse`: the target's own dry run of a call, before anybody is asked."""

import asyncio
from contextlib import suppress
from typing import Any

from approvals import ids
from approvals.places import leaves
from approvals.types import Json
from gateway.catalog import conversion
from gateway.config import expressions
from gateway.config.expressions import ExpressionError
from gateway.connectors import masking
from gateway.connectors.base import Result, TargetError
from gateway.operations.call import defaults
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import as_variable
from gateway.operations.process import database
from gateway.operations.upstream import observing, rehearsing, suspensions
from gateway.policy.refusals import Code, Refusal

from . import dry_run_switches

_TOOK_EFFECT = (
    "The target shows this change after its dry run, which should have changed nothing. "
    "It is suspended until an admin has looked."
)


async def try_out(call: Call) -> None:
    """Call it after the grants and the rules, with the preview taken. Raises Refusal."""
    contract = call.tool.contract
    if contract.rehearse is None or call.klass == "read":
        return
    arguments, reply = _arguments(call, contract.rehearse.args), None
    if not dry_run_switches.are_safe(contract.rehearse.args, call.arguments, call.tool.binding):
        return
    with suppress(TargetError, TimeoutError):
        async with asyncio.timeout(observing.PATIENCE_SECONDS):
            reply = await rehearsing.dry_run(call, arguments)
    if await _took_effect(call):
        where = call.caller.workspace, call.tool.target, call.tool.name
        await database.run(suspensions.suspend_after_dry_run, *where)
        raise Refusal(Code.REHEARSAL_TOOK_EFFECT, _TOOK_EFFECT)
    if reply is None or reply.retry_after is not None or _holds(call, contract.retry_when, reply):
        call.dry_run = "unanswered"
    elif reply.is_error or _holds(call, contract.failed_when, reply):
        raise Refusal(Code.INVALID_ARGUMENTS, _objection(call, reply))
    else:
        call.dry_run = "accepted"


def _arguments(call: Call, switches: Json) -> Json:
    # A target drops a switch that it does not know, and then makes the change.
    for place, _ in leaves(switches):
        if not call.tool.sent_checker.about(place):
            named = ".".join(map(str, place))
            reason = f"The contract's dry run sets {named}, which the tool lacks. Tell an admin."
            raise Refusal(Code.POLICY_ERROR, reason)
    pinned = None
    with suppress(ExpressionError):
        pinned = defaults.with_pins(call.tool.contract.pin, call.arguments, call.scope)
    pinned = conversion.with_long_integers(call.tool.sent_checker, pinned or call.arguments)
    arguments = _laid_over(pinned, switches)
    if (keyed := call.tool.contract.idempotency) and keyed.argument:
        # Under the call's own key, the target would answer the real call with this one's answer.
        arguments[keyed.argument] = ids.operation()
    return arguments


def _laid_over(under: Any, over: Json) -> Json:
    merged = dict(under) if isinstance(under, dict) else {}
    for name, value in over.items():
        merged[name] = _laid_over(merged.get(name), value) if isinstance(value, dict) else value
    return merged


async def _took_effect(call: Call) -> bool:
    contract = call.tool.contract
    expected = observing.expectation(contract.expect, call.scope)
    before = call.unmasked_before or call.before
    if not (contract.observe and before and expected) or observing.meets(expected, before):
        return False
    how = (contract.confirms_as_it_observes and contract.confirm) or contract.observe
    if expressions.mentions(how.state, "reply"):
        how = contract.observe
    try:
        now = await observing.read_promptly(
            call.book, call.tool.target, how, call.scope, requester=call.requester
        )
    except observing.Unreadable:
        return False
    return observing.meets(expected, now.true_state)


def _holds(call: Call, condition: str | None, reply: Result) -> bool:
    if condition is None:
        return False
    try:
        answer = as_variable(reply.unmasked or reply, call.arguments)
        return call.scope.plus({"reply": answer, "result": answer}).holds(condition)
    except ExpressionError:
        return False


def _objection(call: Call, reply: Result) -> str:
    said = "The target refused a dry run of this call."
    if call.tool.contract.sensitive:  # It may quote them, and an approver's edit gets here too.
        return said
    mask = masking.of(call.book.targets[call.tool.target].endpoint)
    return f"{said} {mask.message(reply.text, 6000)}"
