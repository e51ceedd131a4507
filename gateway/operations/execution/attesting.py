"""What a target with `attest` is told of a write. Its connector adds the hash, and signs."""

from django.conf import settings

from approvals.models import Operation
from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.operations.checks import voters


def claims(operation: Operation, book: Rulebook) -> Json | None:
    if operation.klass == "read" or not book.targets[operation.target].endpoint.settings.attest:
        return None
    decided = operation.plan or operation
    votes = voters.counted(decided) if decided.demands else []
    return {
        "iss": settings.PUBLIC_URL,
        "aud": f"{operation.workspace}/{operation.target}",
        "operation": operation.id,
        "tool": operation.tool,
        "operator": operation.operator.get_username(),
        "agent": operation.agent,
        "approval": _kind(decided),
        "approvers": sorted({vote.approver.get_username() for vote in votes}),
        "plan": operation.plan_id,
        "standing": decided.standing_id,
    }


def _kind(decided: Operation) -> str:
    if not decided.demands:
        return "rule"
    if decided.standing_id:
        return "standing"
    return "plan" if decided.is_plan else "request"
