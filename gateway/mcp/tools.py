"""Listing and calling the targets' tools."""

from approvals.states import Status
from approvals.types import Json
from gateway.connectors.base import Progress, Result
from gateway.identity.callers import Caller
from gateway.operations.checks import permissions
from gateway.operations.intake import gate, reads
from gateway.operations.intake.plans import definition, submitting
from gateway.operations.intake.repeats import Filed
from gateway.operations.reports import envelope
from gateway.policy.refusals import Refusal

from . import builtin, following, replies
from .exchange import Exchange


async def definitions(caller: Caller, *, held_as_result: bool = False) -> list[Json]:
    book = await gate.book_for(caller)
    listed = permissions.listed(caller, book)
    if definition.NAME not in book.tools and definition.is_offered(caller, listed):
        listed.append(definition.tool())
    published = [tool.published for tool in listed]
    if held_as_result:
        # A result must fit its tool's output schema, and a rule can hold any call, a read too.
        published = [{k: v for k, v in tool.items() if k != "outputSchema"} for tool in published]
    return [*builtin.DEFINITIONS, *published]


async def call(
    exchange: Exchange, name: str, given: Json, on_progress: Progress | None, key: str | None = None
) -> Json:
    if name in builtin.CHECKERS:
        return await builtin.call(exchange, name, given)
    caller = exchange.caller
    try:
        answer: Result | Filed
        # A target's tool of that name keeps it.
        if name == definition.NAME and name not in (await gate.book_for(caller)).tools:
            keyed = {**given, "counterseal_key": given.get("counterseal_key") or key}
            answer = await submitting.submit(caller, keyed if key else given)
        else:
            answer = await gate.call(caller, name, given, on_progress=on_progress, key=key)
    except Refusal as refusal:
        if isinstance(refusal, permissions.MissingScope):
            exchange.missing_scope = refusal.classes
        return replies.error(envelope.without_operation(refusal.code, refusal.reason))
    except reads.Unanswered as error:
        return replies.error(envelope.without_operation(error.code, str(error), Status.FAILED))
    if isinstance(answer, Result):
        return replies.read(answer.body)
    operation = answer.operation
    # A person may take hours, and a client gives up after a minute: answer "pending" at once.
    seconds = 0 if operation.status == Status.PENDING else exchange.seconds_left
    told = await following.follow_own(caller, operation, seconds, replayed=answer.replayed)
    return replies.outcome(
        told, unconfirmed=answer.unconfirmed, held_as_result=exchange.held_as_result
    )
