"""From a call that passed the gate to the rows that hold it."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone

from approvals import digest, quorum
from approvals.models import Operation, Payload, Touch
from approvals.quorum import Demand
from approvals.types import Json
from audit import canonical, digests
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config import expressions
from gateway.config.contracts import Contract
from gateway.config.expressions import ExpressionError, Scope
from gateway.connectors import masking, registry
from gateway.connectors.rehearsals import Rehearsal
from gateway.operations.call import stored
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Frozen
from gateway.operations.upstream import observing
from gateway.policy.rules import Verdict

_HARDER = ("reversible", "partial", "irreversible")


def freeze(operation: Operation, call: Call, verdict: Verdict, demands: list[Demand]) -> None:
    """Fill the operation and its payload in, digest and all. Nothing is saved."""
    tool, contract, now = call.tool, call.tool.contract, timezone.now()
    operation.target, operation.tool, operation.klass = tool.target, tool.name, call.klass
    operation.amount_minor = call.amount["minor"] if call.amount else None
    operation.currency = call.amount["currency"] if call.amount else ""
    operation.policy_version = call.book.version
    operation.definition_hash, operation.contract_hash = tool.definition_hash, tool.contract_hash
    operation.verdicts = verdict.explained()
    operation.demands = quorum.dump(demands)
    operation.audience = quorum.audience(demands)
    operation.escalates_at = next_escalation(operation, demands)
    operation.release, operation.handle_ttl = verdict.release, verdict.handle_ttl
    operation.expires_at = now + (verdict.expires if demands else verdict.handle_ttl)
    if call.rehearsal:
        # Rules and standing approvals go by the number of rows, and a person by the rows.
        exact = (demands and not operation.standing) or call.undo_of
        operation.preview = "effect" if exact else "later"
    elif call.before is not None:
        operation.preview = "read"
    elif contract.observe is None or call.klass == "read":
        operation.preview = "none"
    else:
        operation.preview = (
            "failed" if demands and not (operation.standing or call.step) else "later"
        )
    operation.due_at = now if operation.preview == "failed" or not demands else None

    earlier = operation.payload.request or {}
    sent = shown = canonical.dumps(call.arguments).decode()
    if (seen := _as_shown(call, call.arguments)) is not call.arguments:
        shown = canonical.dumps(seen).decode()
    asked = _as_shown(call, call.asked)
    operation.payload.unmasked = {
        "arguments": None if shown == sent else sent,
        **({} if asked is call.asked else {"asked": call.asked}),
    }
    operation.payload.request = {
        "arguments": shown,
        "asked": asked,
        "defaulted": call.defaulted,
        "injected": [".".join(place) for place in dict.fromkeys([*tool.injections, *tool.hidden])],
        "resources": call.resources,
        "agent_reason": earlier.get("agent_reason", call.reason),
        "contract": contract.declared(),
        "who": call.who,
        "salt": secrets.token_hex(16),
        "edits": earlier.get("edits", []),
        **({"converted": call.converted} if call.converted else {}),
        **({"account": call.account} if call.account else {}),
        **({"in_session_of": agent} if (agent := call.requester.agent) != operation.agent else {}),
        **({"session": call.session} if call.session else {}),
        **({"key": key} if (key := earlier.get("key", call.key)) else {}),
        **({"needs": call.needs} if call.needs else {}),
        **({"dry_run": call.dry_run} if call.dry_run else {}),
        **({"step": call.step} if call.step else {}),
    }
    before = call.before
    if call.rehearsal:
        # What was first asked stays on the page after an edit, and so stays masked.
        hidden = earlier.get("rehearsal", {}).get("sensitive_values", [])
        before = _keep_effect(operation, call, call.rehearsal, hidden)
    show(operation, before, unmasked=call.unmasked_before, book=call.book)


def _as_shown(call: Call, arguments: Json) -> Json:
    if call.restoring:
        arguments = masking.of(call.book.targets[call.tool.target].endpoint).value(arguments)
    # An injected argument may say what another one holds.
    whole = {**call.arguments, **arguments}
    shown = registry.concealed(call.tool.settings.kind, whole)
    return arguments if shown is whole else {name: shown[name] for name in arguments}


def _keep_effect(operation: Operation, call: Call, rehearsal: Rehearsal, hidden: list[str]) -> Json:
    """Gives what stands for the effect under the operation's digest."""
    payload, effect = operation.payload, rehearsal.effect
    hide = masking.of(call.book.targets[operation.target].endpoint).value
    payload.effect = shown = hide(effect)
    payload.unmasked = {**payload.unmasked, "effect": None if shown is effect else effect}
    payload.request = {
        **payload.request,
        "rehearsal": {
            "summary": rehearsal.summary,
            "reversibility": rehearsal.reversibility,
            "verifiable": rehearsal.verifiable,
            "measure": rehearsal.measure,
            "parts": rehearsal.parts,
            "idempotent": rehearsal.inspection.idempotent,
            "sensitive_values": hide(sorted({*hidden, *rehearsal.sensitive_values})),
        },
    }
    return {
        rehearsal.parts: rehearsal.outline,
        "digest": stored.effect_digest(operation.workspace, effect),
    }


def show(
    operation: Operation,
    before: Json | None,
    *,
    unmasked: Json | None = None,
    book: Rulebook | None = None,
) -> None:
    """Work out what people are shown, and its digest, from the frozen call and this state."""
    payload, book = operation.payload, book or rulebook.current(operation.workspace)
    payload.before = before
    payload.unmasked = {**(payload.unmasked or {}), "before": unmasked}
    frozen = Frozen(operation)
    contract, mask = frozen.contract, frozen.mask()
    payload.expected = observing.shown_expectation(book, frozen, before)
    masked = frozen.scope(
        args=mask.over_arguments(frozen.arguments), before=mask.over_state(before)
    )
    resources = mask.over(list(frozen.resources or ()))
    if payload.unmasked.get("arguments"):  # then its resources come from those too
        resources = masking.of(book.targets[operation.target].endpoint).value(resources)
        masked = masked.plus({"resources": resources})
    plain = f"Run {operation.tool} on {', '.join(resources) or operation.target}"
    payload.card = {
        "summary": _words(contract.summary, masked) or frozen.rehearsal.get("summary", plain),
        "consequence": _words(contract.consequence, masked),
        "resources": resources,
        "agent_reason": mask.over(frozen.request["agent_reason"]),
        # For a requester who may not see the state that these words quote.
        "blind_summary": plain if frozen.rehearsal or _quotes_state(contract) else None,
    }
    operation.reversibility = _reversibility(frozen)
    operation.verifiable = _verifiable(frozen, book)
    operation.digest = digest.compute(operation)


def blank(call: Call, request_id: str) -> Operation:
    caller = call.caller
    operation = Operation(
        id=call.id,
        workspace=caller.workspace,
        request_id=request_id,
        operator_id=caller.user_id,
        agent=caller.agent,
        token_id=caller.token_id,
        fingerprint=call.fingerprint,
        key=call.key_digest,
        undo_of=call.undo_of,
    )
    operation.payload = Payload(operation=operation, workspace=caller.workspace)
    return operation


def save_touches(operation: Operation, call: Call) -> None:
    # Calls that do not say what they touch take turns among themselves, if they observe it.
    resources = call.resources or ([""] if call.tool.contract.observe else [])
    Touch.objects.bulk_create(
        Touch(
            workspace=operation.workspace,
            operation=operation,
            resource=touch_key(operation.workspace, operation.target, resource),
        )
        for resource in resources
    )


def touch_key(workspace: str, target: str, resource: str) -> str:
    return digests.keyed(workspace, "touch", [target, resource])


def next_escalation(operation: Operation, demands: list[Demand]) -> datetime | None:
    waits = [d.escalate_after for d in demands if d.escalate_after and not d.escalated]
    return operation.created_at + timedelta(seconds=min(waits)) if waits else None


def _reversibility(frozen: Frozen) -> str:
    """A tool that can be undone, but not from this state, must not be shown as reversible."""
    declared, undo = frozen.contract.reversibility, frozen.contract.undo
    if frozen.rehearsal:
        # An admin may know of more that cannot be taken back, and never of less.
        return max(declared or "reversible", frozen.rehearsal["reversibility"], key=_HARDER.index)
    with suppress(ExpressionError):
        if declared == "reversible" and undo and undo.when and not frozen.scope().holds(undo.when):
            return "partial"
    return declared or ""


def _verifiable(frozen: Frozen, book: Rulebook) -> bool:
    """Whether this very call will be read back and compared, not only what its contract says."""
    operation, contract = frozen.operation, frozen.contract
    if frozen.rehearsal:
        return bool(frozen.rehearsal["verifiable"])
    if frozen.step.get("unread") and "needs" in frozen.request:
        return True  # It is rehearsed at its turn.
    how = contract.confirm or contract.observe
    reader = book.tool(operation.target, how.tool) if how else None
    if not contract.expect or reader is None or reader.can_write or operation.klass == "read":
        return False
    if operation.payload.expected is not None or frozen.references:
        return True
    still_to_come = ["reply", *(["before"] if frozen.before is None else [])]
    return any(expressions.mentions(contract.expect, name) for name in still_to_come)


def _words(template: str | None, scope: Scope) -> str:
    # Words decide nothing, and the page shows every argument anyway.
    try:
        return expressions.as_text(scope.render(template or ""))
    except ExpressionError:
        return ""


def _quotes_state(contract: Contract) -> bool:
    return expressions.mentions([contract.summary, contract.consequence], "before")
