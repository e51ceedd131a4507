"""A rehearsed write: its target lets it take hold only if the effect is still the approved one.

The change is recorded here before the target may commit it. So a write without that record has
certainly not taken hold, and for one with it the target can be asked.
"""

from contextlib import suppress

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import masking, runtime
from gateway.connectors.base import NotSent, Result, TargetError, ToolCall
from gateway.connectors.rehearsals import Different, Fate, Guard, Prepared, RunsGuarded
from gateway.operations.call import stored
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.process import database
from gateway.operations.upstream import calling, observing, other_causes
from gateway.policy.refusals import Code, Refusal

TOOK_HOLD = "The target's answer was lost. Asked since, it shows that the change took hold."
CAME_TO_NOTHING = "Asked since, the target shows that the change did not take hold, and cannot now."
IN_DOUBT = (
    "The target has restarted since, and what it says of the transaction is not borne out by "
    "reading. A person must record whether this ran."
)
PERHAPS_ANOTHERS = (
    "The target shows the change, but another operation on the same resource may have made it. "
    "A person must record whether this one ran."
)


async def send(call: Unmasked, book: Rulebook) -> Result:
    """Raises Different, NotSent or Ambiguous."""
    operation = call.operation
    if stored.effect_digest(operation.workspace, call.effect) != (call.before or {}).get("digest"):
        raise Different("The stored effect no longer fits its digest.", None)

    async def record(prepared: Prepared) -> None:
        await database.run(_record, call, book, prepared)

    tool = book.targets[operation.target].tools[operation.tool]
    guard = Guard(call.effect, exact=operation.preview == "effect", record=record)
    try:
        async with calling.able_to(RunsGuarded, book, operation.target) as connector:
            reply: Result = await connector.run_guarded(
                ToolCall(tool.definition, call.arguments, read_only=False), guard
            )
    except Refusal as error:
        raise NotSent(str(error)) from None
    return reply


class _Enough(Exception):
    pass


async def try_out(call: Unmasked, book: Rulebook) -> None:
    """Run it under its guard, and roll it back. Raises Different, Refusal or TargetError."""
    operation = call.operation

    async def go_no_further(_: Prepared) -> None:
        raise _Enough

    tool = book.targets[operation.target].tools[operation.tool]
    asked = ToolCall(tool.definition, call.arguments, read_only=False)
    await database.run(_note_the_trial, operation)
    with suppress(_Enough):
        async with calling.able_to(RunsGuarded, book, operation.target) as connector:
            refused = await connector.run_guarded(asked, Guard(call.effect, True, go_no_further))
        raise Different(refused.text, None)


def _note_the_trial(operation: Operation) -> None:
    with chain.writing(operation.workspace):
        transitions.record(operation, "rehearsal", actor="system")


def stop_as_stale(operation: Operation, error: Different) -> None:
    found = None if error.outline is None else {Frozen(operation).effect_parts: error.outline}
    transitions.move(
        operation,
        Status.STALE,
        code=Code.STATE_CHANGED,
        reason=f"{error} {error.aftermath}",
        payload={"observed": found},
        audit={"observed": found, "verdict": "moved"},
        maybe_sent=False,
    )


def never_took_hold(operation: Operation) -> bool:
    """Ask with the write lock held: its worker can then record nothing more."""
    payload = operation.payload
    return payload.effect_sealed is not None and payload.prepared_sealed is None


def settle(call: Unmasked) -> str | None:
    """Move an `unknown` write on, if its target can say what became of it. Else it may say why."""
    operation, prepared = call.operation, call.prepared
    assert prepared
    book = rulebook.current(operation.workspace)
    try:
        fate = runtime.run(_fate(book, operation.target, prepared["receipt"]))
        if fate is Fate.CLAIMED:
            found = runtime.run(observing.read_back(book, call)).state
            if not observing.meets(prepared["expected"], found):
                return IN_DOUBT
    except (Refusal, TargetError, observing.Unreadable):
        return None
    if fate is Fate.SHOWN and other_causes.exist(call, prepared["expected"]):
        return PERHAPS_ANOTHERS
    if fate is Fate.CAME_TO_NOTHING:
        reason = f"{operation.payload.reason or ''} {CAME_TO_NOTHING}".strip()
        transitions.move(operation, Status.FAILED, code=Code.NO_ANSWER, reason=reason)
    elif fate is not Fate.UNDECIDED:
        reply = (Frozen(operation).prepared or {})["reply"]
        transitions.move(operation, Status.VERIFYING, reason=TOOK_HOLD, payload={"reply": reply})
    return None


async def _fate(book: Rulebook, target: str, receipt: dict[str, object]) -> Fate:
    if target not in book.targets:
        raise NotSent("The target was removed.")
    async with calling.able_to(RunsGuarded, book, target) as connector:
        fate: Fate = await connector.fate(receipt)
    return fate


def _record(call: Unmasked, book: Rulebook, prepared: Prepared) -> None:
    """Raises Overtaken if the operation was given up meanwhile, and then nothing is committed."""
    true = {**vars(prepared), "reply": prepared.reply.stored()}
    shown = masking.of(book.targets[call.operation.target].endpoint).value(true)
    kept = call.keeping(prepared=None if shown is true else true)
    transitions.update(call.operation, payload={"prepared": shown, **kept})
