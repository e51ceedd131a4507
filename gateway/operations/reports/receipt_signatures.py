"""The approvers' signatures in a receipt."""

import json
from base64 import b64encode

from approvals.models import Operation, Signature
from approvals.types import Json
from audit import export, merkle, stored
from audit.errors import Invalid
from audit.tree import StoredTree


def of(operation: Operation, history: list[tuple[int, str]], size: int) -> Json:
    """`history` is the events that the receipt shows, and `size` that of its checkpoint."""
    votes = operation.standing.votes if operation.standing else operation.decisions
    ids = list(votes.exclude(signature=None).values_list("signature", flat=True))
    signed = Signature.objects.filter(pk__in=ids, event__lte=history[-1][0])
    entries = [
        {
            "statement": json.loads(signature.statement),
            "assertion": signature.assertion,
            "public_key": signature.key.public_key,
            "enrolment": _proven(operation.workspace, signature.key.event, size),
            "vote": _proven(operation.workspace, signature.event or 0, size),
        }
        for signature in signed.select_related("key").order_by("event")
    ]
    return {"signatures": entries} if entries else {}


def _proven(workspace: str, seq: int, size: int) -> Json:
    line = stored.of(workspace).filter(seq=seq).values_list("line", flat=True).first()
    if line is None:
        raise Invalid(f"Event {seq}, to which a signature refers, is missing.")
    steps = merkle.inclusion_proof(seq - 1, size, StoredTree(workspace).subtree)
    return {"event": export.readable(line), "proof": [b64encode(step).decode() for step in steps]}
