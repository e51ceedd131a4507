"""What the agent and the approver try to do, and what they were told."""

import random
from dataclasses import dataclass, field

import httpx2

from tests.support.waiting import wait_for

ACCOUNTS = 40
JOBS_A_PLAN = 10  # of every so many, the first few are filed as one plan
BACKLOG_ACCOUNTS = 3  # few, so that each has a long line
TOOLS = {"send_payment": 40, "pay_once": 20, "set_limit": 25, "create_note": 15}
FATES = {"approve": 85, "reject": 7, "cancel": 4, "ignore": 4}
# Writes need no approval on these accounts.
FREE_RULE = {
    "name": "petty-accounts",
    "when": 'class == "write" && args.account.startsWith("acme-petty")',
    "then": "allow",
}


@dataclass
class Job:
    """One thing that the operator wants done once, however often the agent asks for it."""

    number: int
    tool: str
    arguments: dict
    keyed: bool = False
    repeats: int = 0
    fate: str = "approve"  # or "free", where a rule allows it
    in_backlog: bool = False  # it meets an outage and no other fault, so it must be verified
    # In a plan: all its jobs, in order. The first one's fate, repeats and run are the plan's.
    together: list = field(default_factory=list, repr=False, compare=False)
    # Filled in by the run.
    plans: set = field(default_factory=set)
    acknowledged: set = field(default_factory=set)
    approval_sent: bool = False
    approved: set = field(default_factory=set)
    ran_early: bool = False


def plan(count, rng):
    """The first quarter is the backlog."""
    jobs = [(_waiting_job if n < count // 4 else _job)(n, rng) for n in range(count)]
    for start in range(count // 4, count, JOBS_A_PLAN):
        steps = jobs[start : start + rng.randint(2, 4)]
        fate = next((job.fate for job in steps if job.fate != "free"), "free")
        for job in steps:
            job.together, job.fate = steps, fate
    return jobs


def _waiting_job(number, rng):
    account = f"acme-petty-backlog-{rng.randrange(BACKLOG_ACCOUNTS)}"
    tool, arguments, fate = "set_limit", {"limit": 10_000 + 10 * number}, "free"
    if rng.random() < 0.3:
        tool, arguments, fate = "send_payment", {"to": f"payee-{number}", "cents": 100}, "approve"
    return Job(number, tool, {"account": account, **arguments}, True, fate=fate, in_backlog=True)


def _job(number, rng):
    [tool] = rng.choices(list(TOOLS), TOOLS.values())
    [fate] = rng.choices(list(FATES), FATES.values())
    account = f"acme-{rng.randrange(ACCOUNTS)}"
    if tool in ("set_limit", "create_note") and rng.random() < 0.5:
        fate, account = "free", account.replace("-", "-petty-")
    arguments = {
        "set_limit": {"limit": 10_000 + 10 * number},
        "create_note": {"text": f"note-{number}"},
    }.get(tool, {"to": f"payee-{number}", "cents": rng.randrange(100, 100_000)})
    # Without a key, setting a limit again after another job changed it is rightly a new operation.
    keyed = tool == "set_limit" or rng.random() < 0.5
    return Job(number, tool, {"account": account, **arguments}, keyed, rng.randrange(3), fate)


def job_of(effect):
    """Each job's number shows in its effect, even when the bank did something slightly else."""
    if "limit" in effect:
        return (effect["limit"] - 10_000) // 10
    return int((effect.get("to") or effect["text"]).split("-")[1])


class Driver:
    """Behaves like a careless client: whatever fails, it sends again, to either web process."""

    def __init__(self, agent, approver, urls, ledger):
        self.agent, self.approver, self.urls, self.ledger = agent, approver, urls, ledger

    def run(self, job):
        jobs = job.together or [job]
        if job is not jobs[0]:
            return
        operation = self._submit(job)["operation_id"]
        if job.fate == "cancel":
            self._insist(self.agent.call, "cancel_operation", operation_id=operation)
        elif job.fate in ("approve", "reject"):
            for each in jobs:
                each.ran_early = each.number in map(job_of, self.ledger.effects(each.tool))
                each.approval_sent = job.fate == "approve"
            if self._insist(self._decide, operation, job.fate) == "recorded" and job.approval_sent:
                job.approved.add(operation)
        for _ in range(job.repeats):
            self._submit(job)

    def _submit(self, job):
        keyed = any(each.keyed for each in job.together or [job])
        key = {"counterseal_key": f"job-{job.number}"} if keyed else {}
        tool, arguments = f"bank_{job.tool}", job.arguments
        if job.together:
            steps = [{"tool": f"bank_{e.tool}", "arguments": e.arguments} for e in job.together]
            tool, arguments = "submit_plan", {"title": f"Job {job.number}", "steps": steps}

        def call(url):
            envelope = self.agent.call(tool, url=url, **arguments, **key)
            whole = "steps" in envelope or not job.together
            return whole and envelope.get("operation_id") and envelope

        envelope = self._insist(call)
        for each, told in zip(
            job.together or [job], envelope.get("steps", [envelope]), strict=True
        ):
            each.acknowledged.add(told["operation_id"])
            each.plans |= {envelope["operation_id"]} - each.acknowledged
        return envelope

    def _decide(self, operation, decision, url):
        response = self.approver.decide(operation, decision, url=url)
        if response.is_success:
            return "recorded"
        # A conflict while it still waits: the preview arrived meanwhile, and changed the digest.
        waits = self.approver.review(operation, url=url)["status"] == "pending"
        return None if waits else "closed"

    def _insist(self, request, *arguments, **keywords):
        def attempt():
            try:
                return request(*arguments, url=random.choice(self.urls), **keywords)
            except httpx2.HTTPError:
                return None

        return wait_for(attempt, timeout=300, every=0.3, what=f"an answer to {arguments}")
