"""What this process has seen, for Prometheus. Labels come from small sets that an admin chose."""

from typing import Any

from django.db import transaction
from prometheus_client import CollectorRegistry, Counter

from approvals.models import Operation
from approvals.states import Status

REGISTRY = CollectorRegistry()
CALLS = Counter(
    "counterseal_calls",
    "Calls, by what the gate decided (allow, approve, deny; repeat for one that it knew; "
    "none for one to no target, such as a status check) and the code of a refusal.",
    ["workspace", "target", "decision", "code"],
    registry=REGISTRY,
)
DECISIONS = Counter(
    "counterseal_decisions",
    "Votes that people cast.",
    ["workspace", "decision"],
    registry=REGISTRY,
)


def call(workspace: str, target: str | None, decision: str, code: str = "") -> None:
    CALLS.labels(workspace, target or "", decision, code).inc()


def filed(operation: Operation, previous: str | None, **_: Any) -> None:
    by_standing_approval = operation.standing_id and operation.status == Status.APPROVED
    if previous is None or by_standing_approval:
        decision = {Status.DENIED: "deny", Status.QUEUED: "allow"}.get(
            Status(operation.status), "approve"
        )
        labels = (operation.workspace, operation.target, decision, operation.code)
        transaction.on_commit(lambda: call(*labels))
