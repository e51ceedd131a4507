"""The gate. Every call to a target takes this path, whoever makes it and by whatever route."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.tools import Tool
from gateway.config.expressions import ExpressionError
from gateway.connectors.base import Progress, Result
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import Call
from gateway.operations.checks import permissions
from gateway.operations.process import database
from gateway.operations.records import journal, rate_limit, recording
from gateway.operations.upstream import calling, observing
from gateway.operations.upstream.sessions import joining
from gateway.policy import rules
from gateway.policy.refusals import Code, Refusal, forbidden

from . import (
    account,
    arguments,
    authentication,
    classification,
    effects,
    filing,
    masked_values,
    reads,
    repeats,
)
from .repeats import Filed

Lookup = Callable[[Call], Tool | None]
Observer = Callable[[Call], Awaitable[Json]]


def published(call: Call) -> Tool | None:
    return call.book.called(call.name)


async def call(
    caller: Caller,
    name: str,
    given: Any,
    *,
    lookup: Lookup = published,
    undo_of: Operation | None = None,
    on_progress: Progress | None = None,
    restoring: bool = False,
    trial: bool = False,
    key: str | None = None,
) -> Result | Filed:
    """An allowed read gives its Result, anything else an operation. Raises Refusal."""
    book = await book_for(caller)
    call = Call(caller, book, name, given, undo_of=undo_of, restoring=restoring, trial=trial)
    try:
        rate_limit.count(caller, call.book.document.limits.calls_per_minute)
        find_tool(call, lookup)
        await examine(call, key=key)
        await joining.join(call)
        earlier = await repeats.look(call) if call.klass != "read" else repeats.Earlier()
        if earlier.answer:
            return earlier.answer
        calling.require_open(call.book, call.tool.target, writing=call.klass != "read")
        await account.require(call)
        await effects.find_out(call)
        verdict = apply_rules(call)
        if call.klass == "read" and verdict.outcome == "allow" and not verdict.budgets:
            result = await reads.forward(call, on_progress)
            await require_still_allowed(call)
            return result
        await masked_values.refuse_writing_back(call)
        return await filing.file(call, verdict, earlier)
    except Refusal as refusal:
        await recording.refused(caller, refusal, call.described())
        raise


async def examine(
    call: Call,
    observe: Observer = observing.state_to_classify,
    *,
    offline: bool = False,
    key: str | None = None,
) -> None:
    """Check the input, apply defaults, classify, check grants. `offline` needs no account."""
    if not offline:
        await account.find(call)
    with _contract_errors_refuse():
        arguments.check(call)
        # A tool that only reads has no `counterseal_key`, and a rule may still hold its call.
        call.key = call.key or key
        arguments.complete(call)
        classification.find_resources(call)
        if call.tool.classified_by_state:
            # Nothing is read for someone who could not change it.
            check_grants(call, *(klass for klass in call.tool.classes if klass != "read"))
            if not offline:
                await account.require(call)
                await joining.join(call)
            call.before = await observe(call)
        classification.classify(call)
    # Its target has yet to say which of the two it is.
    check_grants(call, call.klass, *(["operate"] if call.tool.may_turn_out_to_operate else []))
    if call.tool.contract.also_reads:
        check_grants(call, "read")


async def for_later(
    call: Call,
    observe: Observer = observing.state_to_classify,
    find_out: Callable[[Call], Awaitable[object]] = effects.find_out,
) -> rules.Verdict:
    """The same steps for a call that its plan files and runs."""
    await account.find(call)  # A session belongs to one account.
    await joining.join(call)
    await examine(call, observe)
    calling.require_open(call.book, call.tool.target, writing=call.klass != "read")
    await account.require(call)
    await find_out(call)
    filing.require_not_denied(verdict := apply_rules(call))
    await masked_values.refuse_writing_back(call)
    return verdict


def find_tool(call: Call, lookup: Lookup) -> None:
    if (tool := lookup(call)) is None:
        raise Refusal(Code.UNKNOWN_TOOL, "There is no such tool.")
    call.tool = tool
    # Before the input check, whose messages would describe the tool.
    if call.trial:
        check_grants(call, *tool.classes)
    elif not permissions.may_call(call.caller, call.book, tool):
        raise forbidden()
    if tool.disabled:
        raise Refusal(Code.TOOL_DISABLED, f"This tool is disabled: {tool.disabled}")


def check_grants(call: Call, *classes: str) -> None:
    if call.trial:
        permissions.require_for_trial(call.caller, call.book, classes)
    else:
        permissions.require(call.caller, call.book, call.tool, classes, call.resources)


def apply_rules(call: Call) -> rules.Verdict:
    call.verdict = rules.apply(call.book.document, call.klass, call.scope)
    return call.verdict


async def require_still_allowed(call: Call) -> None:
    """Before a read's result is given out: access may have ended while the target took its time."""
    then = call.caller
    # Every change of access is an audit event, and this read's own has just been committed.
    if journal.only_calls_since(then.workspace, then.read_at):
        return
    now = await authentication.refreshed(then)
    if now is None:
        raise Refusal(Code.FORBIDDEN, "This access has ended.")
    if replace(now, calls=then.calls) == then:
        return
    call.caller, call.book = now, await book_for(now)
    if call.tool.target not in call.book.targets:
        raise forbidden()
    check_grants(call, "read")
    calling.require_open(call.book, call.tool.target, writing=False)
    filing.require_not_denied(apply_rules(call))


async def book_for(caller: Caller) -> rulebook.Rulebook:
    book = rulebook.cached(caller.workspace, caller.revision)
    return book or await database.run(rulebook.current, caller.workspace)


@contextmanager
def _contract_errors_refuse() -> Iterator[None]:
    try:
        yield
    except ExpressionError as error:
        reason = "The tool's contract could not be evaluated for these arguments. Tell an admin."
        raise Refusal(Code.POLICY_ERROR, reason) from error
