"""How far a workload's controller has got. It is reported, and is no part of a verdict."""

from approvals.types import Json

from .references import Ref

WORKLOADS = ("deployments", "statefulsets", "daemonsets")


def is_workload(ref: Ref) -> bool:
    return ref.group == "apps" and ref.plural in WORKLOADS


def progress(ref: Ref, whole: Json) -> str | None:
    if not is_workload(ref):
        return None
    spec, status = whole.get("spec", {}), whole.get("status", {})
    if status.get("observedGeneration", 0) < whole["metadata"].get("generation", 0):
        return "not started: its controller has not seen this version yet"
    if ref.plural == "daemonsets":
        wanted = status.get("desiredNumberScheduled", 0)
        names = ("updatedNumberScheduled", "numberAvailable", "currentNumberScheduled")
    else:
        wanted, names = (
            spec.get("replicas", 1),
            ("updatedReplicas", "availableReplicas", "replicas"),
        )
    updated, available, running = (status.get(name, 0) for name in names)
    reasons = {condition.get("reason") for condition in status.get("conditions") or ()}
    if updated == available == running == wanted:
        word = "complete"
    elif spec.get("paused"):
        word = "paused"
    else:
        word = "stalled" if "ProgressDeadlineExceeded" in reasons else "under way"
    return f"{word}: {updated} of {wanted} pods updated, {available} available"
