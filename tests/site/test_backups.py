import os
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.bank import SECRETS
from tests.support.stack import Stack

pytestmark = pytest.mark.extended


@pytest.fixture
def new_stack(request, tmp_path):
    """On the database that the suite runs on."""

    def make(name):
        (tmp_path / name).mkdir()
        if os.environ.get("COUNTERSEAL_TEST_DATABASE") != "postgresql":
            return Stack(tmp_path / name)
        url = request.getfixturevalue("postgresql").create_database()
        stack, clients = (
            Stack(tmp_path / name, database_url=url),
            Path(programs.require("postgres")),
        )
        stack.environment["PATH"] = f"{clients.resolve().parent}:{stack.environment['PATH']}"
        return stack

    return make


def test_a_restored_backup_does_not_run_again_what_ran_since(bank, new_stack, tmp_path):
    backup, payment = tmp_path / "backup.tar.gz", {"account": "acme-1", "to": "roofer"}
    with new_stack("lost") as lost:
        lost.install(bank.configuration(), SECRETS).web()
        agent = lost.agent()
        ran, waiting = (agent.call("bank_send_payment", **payment, cents=n) for n in (1, 2))
        lost.person().approve(ran["operation_id"])
        lost.cli("backup", "create", backup)
        lost.worker()
        agent.wait(ran["operation_id"], "verified")
        assert "nothing is overwritten" in lost.cli("backup", "restore", backup, check=False).stderr
    assert backup.stat().st_mode & 0o077 == 0

    with new_stack("restored") as restored:
        (tmp_path / "cut").write_bytes(backup.read_bytes()[:-2000])
        assert (
            "not a whole backup"
            in restored.cli("backup", "restore", tmp_path / "cut", check=False).stderr
        )
        assert "2 unfinished" in restored.cli("backup", "restore", backup).stdout
        restored.serve()
        agent = restored.agent(lost.token)

        agent.wait(ran["operation_id"], "verified")
        assert agent.operation(waiting["operation_id"])["status"] == "unknown"
        assert agent.call("bank_send_payment", **payment, cents=3)["code"] == "writes_paused"
        restored.batch(["restore", "writes"], ["audit", "verify"])
        assert agent.call("bank_send_payment", **payment, cents=2)["status"] == "unknown"
        assert agent.call("bank_send_payment", **payment, cents=3)["status"] == "pending"
    assert [call["cents"] for call in bank.calls("send_payment")] == [1]
