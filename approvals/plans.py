"""A plan is an operation whose steps are operations too. Its status follows theirs.

Step n has the position n, and what would undo it the position -n. Each waits as `planned` until it
is made due here, in the transaction that ends the one before. So no crash can lose a plan's place.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.utils import timezone

from . import signals, states, transitions
from .models import Operation
from .states import Status

RUNNING = frozenset({Status.EXECUTING, Status.UNKNOWN})
_DONE = frozenset({Status.VERIFIED, Status.UNVERIFIED})
_BROKEN = states.NOT_RUN | {Status.MISMATCH}

_following: ContextVar[bool] = ContextVar("following", default=False)


def steps(plan: Operation) -> list[Operation]:
    """In order, with their payloads, and without the inverses."""
    found = plan.steps.filter(position__gt=0).select_related("payload", "operator")
    return list(found.order_by("position"))


def name(step: Operation) -> str:
    """Such as `step 2`, or `step 2 (pay)` where the agent gave it an id."""
    number = abs(step.position or 0)
    given = (step.payload.readable("request") or {}).get("step", {}).get("id")
    words = f"step {number}" + (f" ({given})" if given not in (None, str(number)) else "")
    return words if step.position == number else f"the undo of {words}"


def after_transition(operation: Operation, previous: str | None, **_: Any) -> None:
    plan_id = operation.pk if operation.is_plan else operation.plan_id
    if plan_id and previous is not None and not _following.get():
        with several_moves(plan_id):
            pass


@contextmanager
def several_moves(plan_id: str) -> Iterator[None]:
    """The plan follows once, after all of them. Hold the write lock."""
    token = _following.set(True)
    try:
        yield
        _follow(Operation.objects.get(pk=plan_id))
    finally:
        _following.reset(token)


def cancel_the_rest(plan: Operation, *, actor: str, code: str, reason: str) -> bool:
    """Of a plan that runs: all that is not on its way yet. False if no step is such."""
    waiting = plan.steps.filter(status__in=(Status.PLANNED, Status.QUEUED), maybe_sent=False)
    rest = list(waiting.order_by("position"))
    if not any((step.position or 0) > 0 for step in rest):
        return False  # It would stop nothing, and only take away the undo that was approved.
    with several_moves(plan.pk):
        for step in rest:
            transitions.move(step, Status.CANCELLED, actor=actor, code=code, reason=reason)
    return True


def _follow(plan: Operation) -> None:
    every = list(plan.steps.order_by("position"))
    if plan.status in states.ENDED:
        return _drop(every, f"Its plan ended as {plan.status}.")
    if plan.status not in RUNNING:
        return None
    forward = [step for step in every if (step.position or 0) > 0]
    # One that an earlier failure dropped has no code.
    broken = next((s for s in forward if s.status in _BROKEN and s.code), None)
    if broken:
        _drop(forward, f"The plan stopped at {name(broken)}.")
    if unknown := next((step for step in every if step.status == Status.UNKNOWN), None):
        reason = f"The outcome of {name(unknown)} is unknown. The plan waits until it is settled."
        return _show(plan, Status.UNKNOWN, code=unknown.code, reason=reason)
    if any(_is_under_way(step) for step in every):
        return _show(plan, Status.EXECUTING)
    waiting = (step for step in forward if step.status == Status.PLANNED)
    if (following := _next_inverse(every) if broken else next(waiting, None)) is not None:
        _show(plan, Status.EXECUTING)
        return _make_due(following)
    _drop(every, "It was not needed." if not broken else "The plan ended without it.")
    return _conclude(plan, every, broken)


def _is_under_way(step: Operation) -> bool:
    being_admitted = step.status == Status.PLANNED and step.due_at is not None
    return being_admitted or step.status in states.NEEDS_WORKER


def _next_inverse(every: Sequence[Operation]) -> Operation | None:
    """Last step first. Past one that fails, an earlier undo might not fit what is there."""
    by_position = {step.position: step for step in every}
    for inverse in (step for step in every if (step.position or 0) < 0):
        if by_position[-(inverse.position or 0)].status not in _DONE:
            continue
        if inverse.status == Status.PLANNED:
            return inverse
        if inverse.status in _BROKEN and inverse.code:
            return None
    return None


def _make_due(step: Operation) -> None:
    now = timezone.now()
    transitions.update(step, due_at=now, expires_at=now + step.handle_ttl)
    signals.turn_came.send(Operation, operation_id=step.pk)


def _drop(some: Sequence[Operation], reason: str) -> None:
    for step in some:
        if step.status == Status.PLANNED:
            transitions.move(step, Status.CANCELLED, reason=reason)


def _show(plan: Operation, status: Status, **why: Any) -> None:
    if plan.status != status:
        transitions.move(plan, status, due_at=None, **why)


def _conclude(plan: Operation, every: Sequence[Operation], broken: Operation | None) -> None:
    writes = [step for step in every if step.klass != "read" and (step.position or 0) > 0]
    ran = [step for step in writes if step.status in states.RAN]
    if broken is None:
        unproven = [step for step in writes if step.status != Status.VERIFIED]
        reason = f"Not confirmed by reading: {_numbers(unproven)}." if unproven else None
        to = Status.VERIFIED if writes and not unproven else Status.UNVERIFIED
        return transitions.move(plan, to, reason=reason, maybe_sent=True)
    why = broken.payload.readable("reason") or ""
    said = [f"It stopped at {name(broken)}, which ended as {broken.status}. {why}".strip()]
    if not ran:
        to = Status(broken.status) if broken.status in states.STOPPED else Status.FAILED
        reason = f"{said[0]} Nothing was changed."
        return transitions.move(plan, to, code=broken.code, reason=reason, maybe_sent=False)
    undone = {-(s.position or 0) for s in every if (s.position or 0) < 0 and s.status in _DONE}
    for label, some in (
        ("Ran", [step for step in ran if step.position not in undone]),
        ("Ran and undone", [step for step in ran if step.position in undone]),
        ("Not run", [step for step in writes if step.status not in states.RAN]),
    ):
        said += [f"{label}: {_numbers(some)}."] if some else []
    reason = " ".join(said)
    return transitions.move(plan, Status.STOPPED, code=broken.code, reason=reason, maybe_sent=True)


def _numbers(some: Sequence[Operation]) -> str:
    return f"step{'s' * (len(some) > 1)} {', '.join(str(step.position) for step in some)}"
