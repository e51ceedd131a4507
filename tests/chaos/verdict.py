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
    "queued in an outage and never verified",
    "a step ran before the one before it, or without it",
    "a plan verified, or reported as not run, against its steps",
]
OUT_OF_ORDER = "took effect after a later write to the same resource"


def judge(jobs, statuses, effects):
    """For each check, the numbers of the jobs that broke it. `statuses` is by operation id."""
    done = defaultdict(list)
    for effect in effects:
        done[job_of(effect)].append(effect)
    order = list(map(job_of, effects))
    broken = {check: [] for check in CHECKS}
    for job in jobs:
        found = _checks(job, statuses, done[job.number]) + _as_a_step(job, statuses, order)
        for check, failed in zip(CHECKS, found, strict=True):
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
        (said | {statuses.get(plan) for plan in job.plans}) & WORKING,
        "verified" in said and not as_asked,
        effects and not said & MAY_HAVE_RUN,
        "unknown" in said and as_asked and "cents" in job.arguments,
        job.in_backlog and said != {"verified"},
    ]


def _as_a_step(job, statuses, order):
    """`order` holds the jobs' numbers as their effects came."""
    said, ran = {statuses.get(plan) for plan in job.plans}, job.number in order
    follows = job.together and job is not job.together[0]
    return [
        follows and ran and job.number - 1 not in order[: order.index(job.number)],
        said and (not said & (MAY_HAVE_RUN | {"stopped"}) if ran else "verified" in said),
    ]


def overtaken(jobs, statuses, effects, events):
    """The numbers of the jobs that are OUT_OF_ORDER, and how many effects followed another.

    An operation became ready at its first `queued` audit event. One that was ever `unknown` may
    land late, so it is left out.
    """
    ready, doubted = {}, set()
    for position, event in enumerate(events):
        if event.get("status") == "queued":
            ready.setdefault(event["operation"], position)
        elif event.get("status") == "unknown":
            doubted.add(event["operation"])
    latest, late, compared = {}, [], 0
    for effect in effects:
        job = jobs[job_of(effect)]
        ran = [each for each in job.acknowledged if statuses.get(each) in MAY_HAVE_RUN]
        # The ledger names the job. Of several operations, it cannot say which took effect.
        if len(ran) != 1 or ran[0] in doubted:
            continue
        account, turn = job.arguments["account"], ready[ran[0]]
        compared += account in latest
        if turn < latest.setdefault(account, turn):
            late.append(job.number)
        latest[account] = max(latest[account], turn)
    return late, compared
