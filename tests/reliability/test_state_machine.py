"""Any order of submit, decide, redeem, cancel, expire, revoke and crash keeps the promises.

No worker or sweep runs by itself here: each step is one of the machine's rules.
"""

import itertools
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from approvals import states
from approvals.models import Operation
from approvals.signals import transitioned
from gateway.identity import credentials
from gateway.operations.actions import release
from gateway.operations.control import revocation
from gateway.operations.execution import sweep, worker
from gateway.policy.refusals import Refusal
from tests.support.bank import SECRETS
from tests.support.gateway import Agent

BOUNDS = settings(max_examples=25, stateful_step_count=15, suppress_health_check=list(HealthCheck))
BY_HANDLE = 900
NUMBERS = itertools.count()
which = st.integers(0, 3)
tools = st.sampled_from(["send_payment", "pay_once"])
faults = st.sampled_from([None, "drop_reply", "drop_request", "do_other", "error_before"])
deaths = st.sampled_from(
    ["after:executing", "after:verifying", "before:executing", "before:verifying"]
)


class Death(BaseException):
    """Like SIGKILL, it is caught by nothing in the product."""


@contextmanager
def dying_at(point):
    moment, _, status = point.partition(":")

    def die():
        raise Death

    def on_transition(operation, **_):
        if operation.status == status:
            die() if moment == "before" else transaction.on_commit(die)

    transitioned.connect(on_transition)
    try:
        with suppress(Death):
            yield
    finally:
        transitioned.disconnect(on_transition)


@dataclass
class Payment:
    """What the people involved know of one operation."""

    id: str
    tool: str
    arguments: dict
    approved: bool = False
    released: bool = False
    sends_when_stopped: int | None = None
    final: str | None = None


class Life(RuleBasedStateMachine):
    def __init__(self, gateway, bank, seen):
        super().__init__()
        self.gateway, self.bank, self.seen = gateway, bank, seen
        self.name = f"agent-{next(NUMBERS)}"
        self.payments = []
        bank.reset()
        self.new_token()

    def new_token(self):
        self.token_name = f"token-{next(NUMBERS)}"
        self.agent = Agent(self.gateway, self.gateway.token(agent=self.name, name=self.token_name))

    def pick(self, index):
        return self.payments[index % len(self.payments)]

    def status(self, payment):
        return self.gateway.operation(payment.id).status

    def sends(self, payment):
        return sum(call["reference"] == payment.id for call in self.bank.calls(payment.tool))

    def must_stop(self, payment):
        """From now on nothing more may be sent for it."""
        if payment.sends_when_stopped is None:
            payment.sends_when_stopped = self.sends(payment)

    # Chance alone would seldom get an operation as far as a worker, so each run starts with one
    # that met a fault, one that met a death, and one that still needs its handle.

    @initialize(tool=tools, fault=faults)
    def one_meets_a_fault(self, tool, fault):
        self.submit(tool, 100, True)
        self.work(-1, fault)

    @initialize(tool=tools, point=deaths)
    def one_meets_a_death(self, tool, point):
        self.submit(tool, 100, True)
        self.crash(-1, point)

    @initialize(tool=tools, approved=st.booleans())
    def one_needs_its_handle(self, tool, approved):
        self.submit(tool, BY_HANDLE, approved)

    @precondition(lambda self: len(self.payments) < 4)
    @rule(tool=tools, cents=st.sampled_from([100, BY_HANDLE]), approved=st.booleans())
    def submit(self, tool, cents, approved):
        # One account, so that they compete for the resource.
        arguments = {"account": f"acme-{self.name}", "to": f"n{next(NUMBERS)}", "cents": cents}
        arguments["counterseal_key"] = arguments["to"]
        reply = self.agent.call(f"bank_{tool}", **arguments)
        assert reply.status == "pending"
        self.payments.append(Payment(reply.id, tool, arguments, released=cents != BY_HANDLE))
        if approved:
            self.decide(-1, "approve")

    @rule(index=which)
    def submit_again(self, index):
        payment = self.pick(index)
        # A repeat of a running call waits for it, and here nothing would end the wait.
        if self.status(payment) not in {"queued", *states.WORKING}:
            assert self.agent.call(f"bank_{payment.tool}", **payment.arguments).id == payment.id

    @rule(index=which, decision=st.sampled_from(["approve", "approve", "reject"]))
    def decide(self, index, decision):
        payment = self.pick(index)
        was_open = self.status(payment) == "pending"
        try:
            self.gateway.decide(payment.id, decision)
        except Refusal:
            assert not was_open
        else:
            assert was_open
            payment.approved = decision == "approve"

    @rule(index=which)
    def redeem(self, index):
        payment = self.pick(index)
        was_ready = self.status(payment) == "approved"
        handle = self.agent.get(payment.id)["handle"]
        try:
            release.execute(credentials.authenticate(self.agent.token), handle or "none")
        except Refusal:
            assert not was_ready
        else:
            assert was_ready
            payment.released = True

    @rule(index=which)
    def cancel(self, index):
        payment = self.pick(index)
        if not self.agent.call("cancel_operation", operation_id=payment.id).is_error:
            self.must_stop(payment)

    @rule(index=which, swept=st.booleans())
    def expire(self, index, swept):
        payment = self.pick(index)
        if self.status(payment) not in states.WAITING:
            return
        Operation.objects.filter(pk=payment.id).update(expires_at=timezone.now())
        self.must_stop(payment)
        sweep.run() if swept else self.work(index, None)
        self.agent.get(payment.id)
        assert self.status(payment) not in states.WAITING

    @rule()
    def revoke(self):
        revocation.revoke("default", "token", self.token_name, actor="host")
        for payment in self.payments:
            self.must_stop(payment)
        self.new_token()

    @rule(index=which, fault=faults)
    def work(self, index, fault):
        payment = self.pick(index)
        if fault:
            self.bank.fault(payment.tool, fault)
        worker.work(payment.id)
        self.bank.heal()

    @rule(index=which, point=deaths)
    def crash(self, index, point):
        with dying_at(point):
            worker.work(self.pick(index).id)

    @rule()
    def leases_and_back_offs_run_out(self):
        mine, now = Operation.objects.filter(agent=self.name), timezone.now()
        mine.exclude(lease_until=None).update(lease_until=now)
        mine.exclude(due_at=None).update(due_at=now)
        sweep.run()

    @invariant()
    def the_promises_hold(self):
        statuses = dict(Operation.objects.filter(agent=self.name).values_list("pk", "status"))
        for payment in self.payments:
            status, sends = statuses[payment.id], self.sends(payment)
            paid = [
                each["cents"] for each in self.bank.payments() if each["reference"] == payment.id
            ]
            self.seen.add(status)
            assert len(paid) <= 1
            assert sends <= 1 or payment.tool == "pay_once"
            assert not sends or (payment.approved and payment.released)
            assert payment.sends_when_stopped in (None, sends)
            assert not (paid and states.executed(status) == "no" and status != "queued")
            assert status != "verified" or paid == [payment.arguments["cents"]]
            assert payment.final in (None, status)
            if status in states.ENDED:
                payment.final = status

    def teardown(self):
        """Left alone with a healthy worker, nothing stays at work."""
        busy = Operation.objects.filter(agent=self.name, status__in={"queued", *states.WORKING})
        for _ in range(30):
            self.leases_and_back_offs_run_out()
            for operation in Operation.objects.filter(agent=self.name).exclude(due_at=None):
                worker.work(operation.id)
            if not busy.exists():
                break
        assert not busy.exists()
        self.the_promises_hold()


def test_no_order_of_events_breaks_a_promise(gateway, bank, settings):
    settings.LEASE_SECONDS = 3600
    gateway.worker.close()
    rule = {"name": "by-handle", "when": f"args.cents == {BY_HANDLE}", "then": "approve"}
    extra = {"rules": [{**rule, "release": "requester"}], "limits": {"calls_per_minute": 100_000}}
    gateway.install(bank.configuration() | extra, SECRETS)
    seen = set()

    run_state_machine_as_test(lambda: Life(gateway, bank, seen), settings=BOUNDS)

    # A machine that never got anywhere would keep every promise.
    assert seen >= {"approved", "cancelled", "expired", "revoked", "unknown", "verified"}
    assert seen >= states.WORKING
