"""One operation's receipt, holding no more than its reader may see on the review page."""

import json
from base64 import b64encode
from dataclasses import asdict, dataclass
from typing import Any

from django.utils import timezone

from approvals import digest
from approvals.models import Operation
from approvals.types import Json
from audit import canonical, checkpoints, events, export, merkle, receipts
from audit.fields import PERSONS
from audit.search import Search
from audit.tree import StoredTree
from gateway.identity.callers import Caller
from gateway.identity.models import User
from gateway.operations.call.incoming import asked_by
from gateway.operations.checks import visibility
from gateway.operations.records import recording

from . import envelope, plans, receipt_signatures, review
from .review import Review


@dataclass(frozen=True)
class Receipt:
    operation: Operation
    review: Review
    envelope: Json
    content: Json
    text: str


def issue(caller: Caller, operation_id: str, *, form: str) -> Receipt:
    """Raises audit.errors.Invalid rather than sign for what the chain does not bear out."""
    workspace = caller.workspace
    # Under the lock, so that the operation and its events are of one moment.
    with recording.acting(caller, "receipt", operation_id) as caller:
        operation = visibility.find(caller, operation_id)
        shown, told = review.of(caller, operation), envelope.of(caller, operation)
        decisions = _decisions(operation)
        rows = Search(kind="operation", operation=operation.id).events(workspace).order_by("seq")
        history = list(rows.values_list("seq", "line"))
        fields = {"operation": operation.id, "what": form, **asked_by(caller)}
        events.record(workspace, "audit.receipt", **fields)

    checkpoint, signer = checkpoints.issue(workspace), checkpoints.signer(workspace)
    tree = StoredTree(workspace)
    proven = [
        {"event": export.readable(line), "proof": _proof(tree, seq, checkpoint.size)}
        for seq, line in history
    ]
    request = None if shown.erased else _request(operation, shown)
    content = {
        "format": receipts.FORMAT,
        "v": receipts.VERSION,
        "workspace": workspace,
        "operation": operation.id,
        "issued_at": timezone.now().isoformat(),
        "issued_to": caller.user_id,
        "status": operation.status,
        "digest": operation.digest,
        "request": request,
        "shown": _shown(shown, request) | _steps_shown(caller, operation),
        "decisions": decisions,
        "outcome": {
            **{name: told[name] for name in ("executed", "code", "reason")},
            **{name: _as_text(told[name]) for name in ("result", "observed")},
            "undone": shown.undone,
            **({"steps": _as_text(told["steps"])} if "steps" in told else {}),
        },
        "people": names([{"actor": caller.user_id}, *(export.readable(x) for _, x in history)]),
        "events": proven,
        **receipt_signatures.of(operation, history, checkpoint.size),
        "checkpoint": checkpoint.note,
        "key": str(signer.public),
    }
    # Words that quote a target may hold half a surrogate pair, which has no canonical form.
    content = json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
    content["signature"] = signer.sign(receipts.signed_text(content))
    text = json.dumps(content, indent=1) + "\n"
    receipts.verify(text, signer.public)
    return Receipt(operation, shown, told, content, text)


def names(found: list[Json]) -> dict[str, str]:
    """Of the people in these events, by id."""
    ids = {str(event[name]) for event in found for name in PERSONS if name in event}
    ids.update(person for event in found for person in event.get("approvers", ()))
    return dict(User.objects.filter(pk__in=ids).values_list("pk", "username"))


def _request(operation: Operation, shown: Review) -> Json:
    terms = digest.terms(operation)
    plain = {argument.name for argument in shown.arguments if not argument.sensitive}
    return {
        "statement": terms.statement(),
        "arguments": {
            name: asdict(terms.open_argument(name)) if name in plain else None
            for name in terms.arguments
        },
        "before": asdict(terms.open_before()) if terms.before in (None, shown.before) else None,
    }


def _shown(shown: Review, request: Json | None) -> Json:
    fields = shown.as_json()
    words = ("summary", "consequence", "reversibility", "amount", "resources", "agent_reason")
    proven = request and request["before"] and request["before"]["json"]
    before = _as_text(shown.before)
    return {
        **{name: fields[name] for name in (*words, "state", "edits")},
        **({"account": shown.account} if shown.account else {}),
        "first_asked": _as_text(shown.first_asked),
        "masked_arguments": {a.name: _as_text(a.value) for a in shown.arguments if a.sensitive},
        "before": None if before == proven else before,
        "expected": _as_text(shown.expected),
    }


def _steps_shown(caller: Caller, operation: Operation) -> Json:
    if not operation.is_plan:
        return {}
    return {"steps": _as_text([step.as_json() for step in plans.steps(caller, operation)])}


def _decisions(operation: Operation) -> list[Json]:
    return [
        {
            "approver": vote.approver_id,
            "on_behalf_of": vote.on_behalf_of_id,
            "decision": vote.decision,
            "digest": vote.digest,
            "authentication": vote.authentication,
            "time": vote.created_at.isoformat(),
            "voided": vote.voided_at is not None,
            "comment": vote.comment,
        }
        for vote in operation.decisions.order_by("created_at")
    ]


def _proof(tree: StoredTree, seq: int, size: int) -> list[str]:
    steps = merkle.inclusion_proof(seq - 1, size, tree.subtree)
    return [b64encode(step).decode() for step in steps]


def _as_text(value: Any) -> str | None:
    return None if value is None else canonical.dumps_anything(value).decode()
