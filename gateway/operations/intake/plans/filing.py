"""Storing a plan. It is as grave as its gravest step, and needs all that its steps need."""

import secrets
from collections.abc import Sequence

from django.utils import timezone

from approvals import digest, quorum, transitions
from approvals.models import Operation, Reservation
from approvals.quorum import Demand
from approvals.states import Status
from approvals.types import Json
from audit import canonical, chain, events
from gateway.catalog import rulebook
from gateway.config.fields import CLASSES
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import disclosure, revalidation, voters
from gateway.operations.process import request_id
from gateway.operations.records import rate_limit, recording
from gateway.policy import rules
from gateway.policy.refusals import Code, Refusal

from .. import budgets, filing, freezing, repeats
from ..repeats import Filed
from . import steps
from .steps import Step

_HARDER = ("reversible", "partial", "", "irreversible")


def file(call: Call, examined: Sequence[Step], overwritten: str) -> Filed:
    """Raises Refusal, and then nothing is stored."""
    workspace, actor = call.caller.workspace, call.caller.user_id
    for step in examined:
        steps.label(step.call)
    with chain.writing(workspace):
        recording.still_entitled(call.caller)
        rate_limit.save(workspace)
        earlier = repeats.match(call, overwritten)
        if earlier.answer:
            joined = {"operation": earlier.answer.operation.id, "outcome": "replayed"}
            events.record(workspace, "call", decision="allow", **call.described(), **joined)
            return earlier.answer
        plan = freezing.blank(call, request_id.current() or request_id.begin())
        twins = _twins(call, examined)
        demands = _demands(examined, twins)
        if earlier.twin:
            demands = demands or [rules.default_demand(call.book.document)]
        _set_terms(plan, call, examined, demands)
        rows = [_row(plan, step, demands, twins.get(step.position)) for step in examined]
        _require_readable(examined, rows)
        plan.duplicate_of_id = earlier.twin.pk if earlier.twin else next(iter(twins.values()), None)
        _set_content(plan, call, examined, rows)
        if demands:
            filing.require_room(call)
            voters.require_enough(plan, demands)
        transitions.begin(plan, actor=actor)
        for step, row in zip(examined, rows, strict=True):
            with steps.named(step):
                shares = budgets.shares(row, step.verdict.budgets)
            freezing.save_touches(row, step.call)
            transitions.begin(row, actor=actor, announce=False)
            Reservation.objects.bulk_create(shares)
        if (book := rulebook.current(workspace)) is not call.book:
            revalidation.stop_if_void(plan, book)
    return Filed(plan)


def _twins(plan: Call, examined: Sequence[Step]) -> dict[int, str]:
    """By position: an identical operation that the step, sent alone, would have met."""
    twins, latest = {}, dict[str, Step]()
    for step in examined:
        call = step.call
        if step.position < 0 or call.klass == "read":
            continue
        twin = repeats.twin_of_a_step(call, step.overwritten, deliberate=bool(plan.key))
        # Setting 5, 7 and 5 is no repeat: the state that it follows is another.
        same = latest.get(call.fingerprint)
        overwritten = same and step.seen.predicted and step.seen.same_read != same.id
        latest[call.fingerprint] = step
        if twin:
            twins[step.position] = twin.pk
        elif same and not overwritten and call.tool.contract.repeat_window:
            twins[step.position] = same.call.id
    return twins


def _demands(examined: Sequence[Step], twins: dict[int, str]) -> list[Demand]:
    demands: list[Demand] = []
    for step in examined:
        own = step.verdict.demands
        if step.position in twins:  # As alone: another step's demand may be a weaker one.
            own = own or [rules.default_demand(step.call.book.document)]
        demands += [demand for demand in own if demand not in demands]
    return demands


def _set_terms(
    plan: Operation, call: Call, examined: Sequence[Step], demands: list[Demand]
) -> None:
    verdicts, now = [step.verdict for step in examined], timezone.now()
    holding = [verdict for verdict in verdicts if verdict.demands] or verdicts
    matched = {name for verdict in verdicts for name in verdict.names}
    plan.target, plan.tool, plan.policy_version = "", call.tool.name, call.book.version
    plan.klass = max((step.call.klass for step in examined), key=CLASSES.index)
    plan.verdicts = [{**v, "matched": v["rule"] in matched} for v in verdicts[0].explained()]
    plan.demands, plan.audience = quorum.dump(demands), quorum.audience(demands)
    plan.escalates_at = freezing.next_escalation(plan, demands)
    by_requester = any(verdict.release == "requester" for verdict in holding)
    plan.release = "requester" if by_requester else "automatic"
    plan.handle_ttl = min(verdict.handle_ttl for verdict in holding)
    plan.expires_at = now + (min(v.expires for v in holding) if demands else plan.handle_ttl)
    plan.status, plan.due_at = (Status.PENDING, None) if demands else (Status.QUEUED, now)
    plan.preview = "steps"


def _row(plan: Operation, step: Step, demands: list[Demand], twin: str | None) -> Operation:
    call = step.call
    call.step = step.stored()
    if not (demands or call.tool.classified_by_state or call.tool.contract.pin):
        # Nobody will see it: like an allowed call, it is read at execution.
        call.before = call.unmasked_before = None
    row = freezing.blank(call, plan.request_id)
    row.plan, row.position, row.duplicate_of_id = plan, step.position, twin
    freeze_step(row, call, plan)
    row.status, row.expires_at, row.due_at = Status.PLANNED, plan.expires_at, None
    if step.position < 0:
        row.fingerprint = ""  # Until it is needed, no call is a repeat of it.
    return row


def freeze_step(row: Operation, call: Call, plan: Operation) -> None:
    """On its plan's terms. Nothing is saved."""
    assert call.verdict
    # At its turn, the arguments are those that were converted when the plan was filed.
    call.converted = [*(row.payload.request or {}).get("converted", ()), *call.converted]
    times = row.expires_at, row.due_at
    freezing.freeze(row, call, call.verdict, quorum.load(plan.demands))
    row.release, row.handle_ttl, row.escalates_at = plan.release, plan.handle_ttl, None
    row.expires_at, row.due_at = times


def _require_readable(examined: Sequence[Step], rows: Sequence[Operation]) -> None:
    """An inverse's arguments hold the state from before, and its requester will see them."""
    by_position = {row.position: row for row in rows}
    for step in (each for each in examined if each.position < 0):
        call = step.call
        if not disclosure.may_read_state(
            call.caller, call.book, Frozen(by_position[-step.position])
        ):
            raise Refusal(Code.FORBIDDEN, f"{step.name}: It needs the right to read that resource.")


def _set_content(
    plan: Operation, call: Call, examined: Sequence[Step], rows: Sequence[Operation]
) -> None:
    forward = [row for row in rows if (row.position or 0) > 0]
    writes = [row for row in forward if row.klass != "read"]
    plan.verifiable = bool(writes) and all(row.verifiable for row in writes)
    plan.reversibility = max((row.reversibility for row in writes), key=_HARDER.index, default="")
    if len(currencies := {row.currency for row in forward if row.currency}) == 1:
        plan.currency = currencies.pop()
        plan.amount_minor = sum(row.amount_minor or 0 for row in forward)
    title, reason = call.asked["title"], call.reason
    for mask in (Frozen(row).mask() for row in forward):
        title, reason = mask.over(title), mask.over(reason)
    listed = [_listed(step, row) for step, row in zip(examined, rows, strict=True)]
    arguments: Json = {
        "title": title,
        "on_failure": call.asked["on_failure"],
        "steps": listed[: len(forward)],
        "inverses": listed[len(forward) :],
    }
    cards = [row.payload.card for row in forward]
    plan.payload.unmasked = {"arguments": None, "before": None}
    plan.payload.request = {
        "arguments": canonical.dumps(arguments).decode(),
        "asked": arguments,
        "defaulted": [],
        "injected": [],
        "resources": None,
        "agent_reason": reason,
        "contract": {},
        "who": call.who,
        "salt": secrets.token_hex(16),
        "edits": [],
        **({"key": call.key} if call.key else {}),
    }
    plan.payload.card = {
        "summary": f"Plan of {len(forward)} step{'s' * (len(forward) > 1)}: \u201c{title}\u201d",
        "consequence": "",
        "resources": list(dict.fromkeys(name for card in cards for name in card["resources"])),
        "agent_reason": reason,
        "blind_summary": None,
    }
    plan.digest = digest.compute(plan)


def _listed(step: Step, row: Operation) -> Json:
    """A step's digest covers its tool, its arguments and the state that was shown."""
    return {
        "id": step.id,
        "tool": step.call.tool.published_name,
        "operation": row.pk,
        "digest": row.digest,
        "references": [[each.name, each.step, each.pointer] for each in step.call.references],
    }
