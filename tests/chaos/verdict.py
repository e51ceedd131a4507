"""Compares what the gateway says with what the bank did."""

from collections import defaultdict

from .workload import job_of

WORKING = {"approved", "queued", "executing", "verifying"}
MAY_HAVE_RUN = WORKING | {"verified", "unverified", "mismatch", "unknown"}
CHECKS = [
    "duplicate effects",
    "effects without approval",
    "acknowledged operations lost",
    "left in a working state",
    "verified but not in the ledger",
    "in the ledger but reported as not run",
    "payments made but left unknown",
]


def judge(jobs, statuses, effects):
    """For each check, the numbers of the jobs that broke it. `statuses` is by operation id."""
    done = defaultdict(list)
    for effect in effects:
        done[job_of(effect)].append(effect)
    broken = {check: [] for check in CHECKS}
    for job in jobs:
        for check, failed in zip(CHECKS, _checks(job, statuses, done[job.number]), strict=True):
            if failed:
                broken[check].append(job.number)
    return broken


def _checks(job, statuses, effects):
    said = {statuses.get(operation) for operation in job.acknowledged}
    as_asked = any(job.arguments.items() <= effect.items() for effect in effects)
    return [
        len(effects) > 1,
        job.ran_early or (effects and job.fate != "free" and not job.approval_sent),
        None in said or any(statuses.get(operation) == "pending" for operation in job.approved),
        said & WORKING,
        "verified" in said and not as_asked,
        effects and not said & MAY_HAVE_RUN,
        "unknown" in said and as_asked and "cents" in job.arguments,
    ]
