"""Whether a call is one that we have seen before. Models retry, with or without a key."""

from dataclasses import dataclass

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import plans, states, undos
from approvals.models import Operation
from approvals.states import Status
from gateway.config.expressions import ExpressionError
from gateway.connectors.rehearsals import PROGRESS
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Unmasked
from gateway.operations.checks import accounts, lost_sessions, revalidation
from gateway.operations.process import database
from gateway.operations.records import recording
from gateway.operations.upstream import observing
from gateway.operations.upstream.sessions import joining
from gateway.policy.refusals import Code, Refusal

UNSETTLED = states.OPEN | {Status.UNKNOWN, Status.PLANNED}
_SEEN = """
    SELECT 1 FROM approvals_operation
    WHERE fingerprint = %s OR edited_fingerprint = %s OR "key" = %s LIMIT 1
"""


@dataclass(frozen=True)
class Filed:
    operation: Operation
    replayed: bool = False
    # A replay that nothing can confirm: the caller may have wanted it done again.
    unconfirmed: bool = False


@dataclass(frozen=True)
class Earlier:
    answer: Filed | None = None
    # An identical operation that this call cannot join: a person must decide.
    twin: Operation | None = None
    # An identical one whose effect has since been undone or overwritten.
    overwritten: str = ""


async def look(call: Call) -> Earlier:
    earlier = await database.run(match, call)
    answer = None if call.key else earlier.answer
    if answer and await joining.finds_a_loss(call.book, answer.operation):
        await joining.refuse_if_lost(call)
        earlier = await database.run(match, call)
    operation = earlier.answer.operation if earlier.answer else earlier.twin
    if operation and not call.key and await _overwritten(call, operation):
        return Earlier(overwritten=operation.id)
    if earlier.twin and await _outlasted_its_session(call, earlier.twin):
        earlier = Earlier(Filed(earlier.twin, replayed=True))
    if operation is None or earlier.answer is None:
        return earlier
    described = {**call.described(), "operation": operation.id, "outcome": "replayed"}
    await recording.allowed(call.caller, described)
    return earlier


def match(call: Call, overwritten: str = "") -> Earlier:
    """Run again under the write lock before filing, so that racing calls find each other."""
    if not (call.undo_of or _seen_before(call)):
        return Earlier()
    caller = call.caller
    mine = Operation.objects.select_related("payload")
    if call.key:
        keyed = mine.filter(key=call.key_digest, operator=caller.user_id, agent=caller.agent)
        if operation := keyed.first():
            if call.fingerprint not in (operation.fingerprint, operation.edited_fingerprint):
                raise Refusal(Code.KEY_CONFLICT, "This key was already used for another call.")
            return Earlier(Filed(operation, replayed=True))

    identical = _identical(call)
    if call.klass == "read":
        # Reading twice harms nothing. Only an approver must not be asked twice.
        identical = identical.filter(agent=caller.agent).exclude(demands=[])
    found = map(revalidation.expire_if_overdue, identical.filter(status__in=UNSETTLED))
    unsettled = sorted((op for op in found if op.status in UNSETTLED), key=lambda o: o.created_at)
    own = [operation for operation in unsettled if _may_join(call, operation)]
    if own and not call.key:
        return Earlier(Filed(own[0], replayed=True))
    if unsettled:
        return Earlier(twin=unsettled[0])
    latest = None if call.key else _in_the_window(call, identical, overwritten)
    if latest is None:
        undone = call.undo_of and call.undo_of.undos.exclude(status__in=states.NOT_RUN).first()
        return Earlier(twin=undone if undone and undone.id != overwritten else None)
    other_account = accounts.ran_under_another(latest, call.book)
    if latest.agent != caller.agent or other_account or _ran_in_a_lost_session(call, latest):
        return Earlier(twin=latest)
    blind = latest.status in states.RAN and latest.preview == "none" and latest.klass != "read"
    return Earlier(Filed(latest, replayed=True, unconfirmed=blind))


def _ran_in_a_lost_session(call: Call, operation: Operation) -> bool:
    """Its effect may have gone with that session, so "done" might be untrue."""
    if operation.status not in states.RAN:
        return False
    sessions = lost_sessions.sessions_of(operation)
    return any(lost_sessions.loss(session, call.book) for session in sessions)


async def _outlasted_its_session(call: Call, operation: Operation) -> bool:
    """The agent's new session shows its effect, as that of a server which keeps it on disk does."""
    if not call.session or call.key or call.undo_of or operation.status != Status.VERIFIED:
        return False
    if operation.agent != call.caller.agent or operation.payload.request is None:
        return False
    frozen = Unmasked(operation)
    how = frozen.contract.confirm or frozen.contract.observe
    if how is None or frozen.requester.account != call.requester.account:
        return False
    try:
        now = await observing.read_promptly(
            call.book, operation.target, how, frozen.scope(), requester=call.requester
        )
    except (observing.Unreadable, ExpressionError):
        return False
    return not observing.has_moved(frozen, "observed", now)


def _may_join(call: Call, operation: Operation) -> bool:
    """What a person files has a purpose beyond its arguments.

    Undoing 100 to 777 and undoing 100 to 9999 both set 100, and are two requests. So are two probes
    of one call that watch different things.
    """
    if operation.agent != call.caller.agent or operation.status == Status.PLANNED:
        return False
    if not call.caller.in_browser:
        return True
    contract = (operation.payload.readable("request") or {}).get("contract")
    return operation.undo_of == call.undo_of and contract == call.tool.contract.declared()


def _seen_before(call: Call) -> bool:
    """Most calls are new, and one plain statement says so."""
    with connection.cursor() as cursor:
        cursor.execute(_SEEN, [call.fingerprint, call.fingerprint, call.key_digest or None])
        return cursor.fetchone() is not None


def _in_the_window(
    call: Call, identical: QuerySet[Operation], overwritten: str
) -> Operation | None:
    """What ran comes first: after a duplicate was rejected, "not run" would be a lie."""
    since = timezone.now() - call.tool.contract.repeat_window
    recent = identical.filter(finished_at__gt=since).order_by("finished_at")
    if call.undo_of:
        # A person who asks again after a rejection or a mismatch has seen it, and means it.
        recent = recent.filter(undos.in_effect(call.undo_of))
    ran = recent.filter(status__in=states.RAN).last()
    return ran if ran and ran.id != overwritten else recent.filter(status=Status.REJECTED).last()


async def overwritten(call: Call) -> str:
    """The id of an identical operation that has just run, if its effect is gone."""
    latest = await database.run(_in_the_window, call, _identical(call), "")
    return latest.id if latest and await _overwritten(call, latest) else ""


def twin_of_a_step(
    call: Call, overwritten: str, *, deliberate: bool, outside: Operation | None = None
) -> Operation | None:
    """What the call would have joined or replayed alone. A step can do neither."""
    identical = _identical(call)
    # At a step's turn, the later steps of its plan will each meet it at their own.
    others = identical.exclude(plan=outside) if outside else identical
    unsettled = others.filter(status__in=UNSETTLED).order_by("created_at").first()
    return unsettled or (None if deliberate else _in_the_window(call, identical, overwritten))


def unsettled_twin(call: Call, *, besides: Operation) -> Operation | None:
    return _identical(call).filter(status__in=UNSETTLED).exclude(pk=besides.pk).first()


def _identical(call: Call) -> QuerySet[Operation]:
    # A fingerprint covers the workspace and the operator.
    same = Q(fingerprint=call.fingerprint) | Q(edited_fingerprint=call.fingerprint)
    return Operation.objects.select_related("payload").filter(same)


async def _overwritten(call: Call, operation: Operation) -> bool:
    """Setting 5, then 7, then 5 is three operations. In doubt, it is a repeat."""
    if operation.is_plan:
        return await _plan_overwritten(call, operation)
    if operation.status != Status.VERIFIED or operation.payload.request is None:
        return False
    frozen = Unmasked(operation)
    if frozen.rehearsal:
        return await _rows_overwritten(call, frozen)
    confirm = frozen.contract.confirm
    # That what a call made has changed is no reason to make another. What it removed can be back.
    removed = observing.meets(observing.ABSENT, frozen.state("observed"))
    if (how := confirm or frozen.contract.observe) is None or (confirm and not removed):
        return False
    # Any new session shows another state. That is no reason to spend, send or destroy again.
    if frozen.requester.session != call.session and operation.klass != "write":
        return False
    requester = call.requester if call.session else frozen.requester
    try:
        now = await observing.read_promptly(
            call.book, operation.target, how, frozen.scope(), requester=requester
        )
    except (observing.Unreadable, ExpressionError):
        return False
    if confirm:
        return not observing.meets(observing.ABSENT, now.true_state)
    return observing.has_moved(frozen, "observed", now)


async def _plan_overwritten(call: Call, plan: Operation) -> bool:
    """Only if nothing that it did is left: or asking again would do some of it twice."""
    if plan.status not in states.RAN:
        return False
    writes = [s for s in await database.run(plans.steps, plan) if s.klass != "read"]
    ran = [step for step in writes if step.status in states.RAN]
    return bool(ran) and len(await database.run(undos.done, ran)) == len(ran)


async def _rows_overwritten(call: Call, frozen: Unmasked) -> bool:
    """That its rows have changed since is no reason to insert or to add a second time."""
    operation = frozen.operation
    if await database.run(undos.done, [operation]):
        return True
    if not frozen.rehearsal["idempotent"]:
        return False
    try:
        now = await observing.read_back(call.book, frozen)
    except observing.Unreadable:
        return False
    return bool(
        observing.differences(now.state, operation.payload.observed or {}, ignoring=[PROGRESS])
    )
