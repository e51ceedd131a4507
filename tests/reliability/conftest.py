"""Installations of real processes in front of the test bank."""

import itertools
import os
from contextlib import ExitStack

import pytest

from tests.support.bank import SECRETS, Bank
from tests.support.servers import PostgreSQL, Redis
from tests.support.stack import Stack

BUDGET_CENTS = 1000


class Installation(Stack):
    """One web process runs; a test starts whatever else it needs."""

    def open(self, bank):
        self.bank = bank
        self._accounts = itertools.count(1)
        configuration = bank.configuration(timeout="120s")
        configuration["rules"] = [
            {"name": "free-limits", "when": 'tool == "set_limit"', "then": "allow"}
        ]
        configuration["budgets"] = [
            {
                "name": "capped",
                "when": 'tool == "send_payment" && args.account == "acme-capped"',
                "limit": {"minor": BUDGET_CENTS, "currency": "EUR"},
                "per": "month",
                "by": "operator",
            }
        ]
        configuration["limits"] = {"calls_per_minute": 100_000}
        self.install(configuration, SECRETS)
        self.web()
        self.assistant, self.approver = self.agent(), self.person()
        return self

    def account(self):
        return f"acme-{next(self._accounts)}"

    def ask(self, tool="send_payment"):
        """Files a payment from an account of its own, and gives the operation's id."""
        held = self.assistant.call(f"bank_{tool}", account=self.account(), to="Ada", cents=500)
        assert held["status"] == "pending", held
        return held["operation_id"]

    def approved(self, tool="send_payment"):
        operation = self.ask(tool)
        self.approver.approve(operation)
        return operation

    def paid(self, operation):
        """How many times the bank made this operation's payment."""
        return sum(each.get("reference") == operation for each in self.bank.payments())

    def sent(self, operation):
        """How many times the bank was asked to."""
        return sum(each.get("reference") == operation for each in self.bank.calls() if "to" in each)


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """On PostgreSQL and Redis when `production` is set, and by default when the suite is."""
    with ExitStack() as resources:

        def make(*, production=None, **variables):
            if production is None:
                production = os.environ.get("COUNTERSEAL_TEST_DATABASE") == "postgresql"
            database = broker = None
            if production:
                database, broker = map(resources.enter_context, (PostgreSQL(), Redis()))
                variables |= {"database_url": database.create_database(), "redis_url": broker.url}
            folder = tmp_path_factory.mktemp("installation")
            bank = resources.enter_context(Bank(folder))
            installation = resources.enter_context(Installation(folder, **variables))
            installation.database, installation.broker = database, broker
            return installation.open(bank)

        yield make


@pytest.fixture
def site(installation):
    """The module's installation. What a test starts or spoils there ends with the test."""
    kept = len(installation.processes)
    yield installation
    print(installation.logs()[-20_000:])  # pytest shows it when the test failed
    for process in installation.processes[kept:]:
        process.kill()
    del installation.processes[kept:]
    installation.bank.heal()
