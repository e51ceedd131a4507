"""The command line, against a running server."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from gateway.catalog import rulebook
from gateway.identity import people
from gateway.identity.errors import Mistake
from gateway.site.cli import counterseal
from gateway.vault.models import Secret
from tests.support import programs
from tests.support.bank import SECRETS
from tests.support.gateway import Agent
from tests.support.stack import Stack

EXAMPLE = Path(__file__).resolve().parents[3] / "shared/example.yaml"


def run(*arguments, input=None):
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(counterseal, words, input=input, catch_exceptions=False)


@pytest.fixture
def example():
    if not EXAMPLE.exists():
        pytest.skip("../shared/example.yaml is absent")
    return EXAMPLE


@pytest.mark.extended
def test_the_example_applies_with_its_quorum_release_and_budget(gateway, bank, example, tmp_path):
    copy = tmp_path / "example.yaml"
    text = example.read_text().replace("http://127.0.0.1:9000/mcp", bank.url)
    files = programs.require("mcp-server-filesystem")
    copy.write_text(
        text.replace("mcp-server-filesystem", files).replace("/srv/handbook", str(tmp_path))
    )
    assert run("config", "check", example).exit_code == 0
    applied = run("config", "apply", copy)
    assert applied.exit_code == 0
    assert "secret set bank-token" in applied.stderr
    assert run("config", "export").stdout == copy.read_text()
    run("secret", "set", "bank-token", input=f"{bank.token}\r\n")
    assert run("tools", "approve", "bank", "--yes").exit_code == 0
    agent = gateway.agent()

    def pay(cents):
        return agent.call("bank_send_payment", account="acme-1", to="roofer", cents=cents)

    held = pay(1_500_000)
    assert pay(500_001).code == "budget_exceeded"
    assert gateway.approve(held.id).status == "pending"
    assert gateway.approve(held.id, by="second-approver").status == "approved"
    assert agent.call("execute_operation", handle=agent.get(held.id)["handle"]).status == "verified"
    assert len(bank.payments()) == 1
    assert run("audit", "verify").exit_code == 0


def test_a_broken_configuration_changes_nothing(gateway, bank, tmp_path):
    gateway.apply(bank.configuration())
    broken = tmp_path / "broken.yaml"
    broken.write_text("version: 1\ntargets: {}\nrulez: []\n")

    result = run("config", "apply", broken)

    assert result.exit_code == 1
    assert f"{broken}:3: rulez: unknown key; did you mean `rules`?" in result.output
    book = rulebook.current("default")
    assert (book.version, list(book.targets)) == (1, ["bank"])


def test_a_token_is_printed_alone_and_can_only_read_by_default(gateway, bank):
    gateway.install(bank.configuration(), {"bank-token": bank.token})

    issued = run("token", "issue", "--operator", "operator", "--agent", "cli")

    assert "only read" in issued.stderr
    [token] = issued.stdout.splitlines()
    assert not Agent(gateway, token).call("bank_get_account", account="acme-1").is_error
    assert (
        Agent(gateway, token).call("bank_set_limit", account="acme-1", limit=1).code == "forbidden"
    )
    assert token not in run("token", "list").stdout


def test_a_secret_is_sealed_to_its_row(gateway):
    for name in ("one", "two"):
        assert "hunter" not in run("secret", "set", name, input=f"hunter-{name}\n").output
    one, two = Secret.objects.order_by("name")
    assert (one.reveal(), b"hunter" in bytes(one.sealed)) == ("hunter-one", False)

    two.sealed = one.sealed
    with pytest.raises(Exception, match="changed outside"):
        two.reveal()


def test_a_new_person_signs_in_and_cannot_be_added_twice(gateway):
    add = ["user", "add", "new", "--role", "approver", "--password-stdin"]
    run(*add, input=gateway.password + "\n")

    assert gateway.client("new").get("/").status_code == 200
    with pytest.raises(Mistake, match="already"):
        run(*add, input="other")


def test_a_change_of_groups_names_the_requests_that_it_stopped(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)

    said = run("user", "set", "operator", "--role", "operator", "--group", "other").stderr

    assert held.id in said
    assert gateway.operation(held.id).status == "revoked"


def test_setting_an_address_leaves_roles_and_groups_alone(gateway):
    run("user", "set", "operator", "--email", "Op@example.com")
    with pytest.raises(Mistake, match="valid email"):
        run("user", "set", "operator", "--email", "no address", "--role", "admin")

    member = people.find("default", "operator")
    assert (member.roles, member.groups) == (["operator"], ["staff"])
    assert member.user.email == "op@example.com"


@pytest.mark.parametrize(
    ("arguments", "variables", "words"),
    [
        (["token", "issue", "--operator", "nobody", "--agent", "a"], {}, "Nobody is named"),
        (["config", "export"], {"database_url": "mysql://db/x"}, "COUNTERSEAL_DATABASE_URL"),
    ],
)
def test_a_mistake_gets_one_message_and_no_traceback(tmp_path, arguments, variables, words):
    done = Stack(tmp_path, **variables).cli(*arguments, check=False)

    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert words in message


def test_a_name_that_names_nothing_gets_a_warning_with_the_nearest(gateway, bank, tmp_path):
    config, file = bank.configuration(), tmp_path / "config.yaml"
    gateway.install(config, {"bank-token": bank.token})
    file.write_text(json.dumps(config))
    assert run("config", "check", file).stderr == ""
    contract = config["targets"]["bank"]["tools"]["set_limit"]
    contract |= {"sensitive": ["acount"], "expect": {"limt": 1}, "undo": {"tool": "set_limti"}}
    config["grants"][0]["tools"] = ["get_*", "send_paymnet"]
    file.write_text(json.dumps(config))

    warned = run("config", "check", file).stderr

    assert re.findall("did you mean `(.*)`", warned) == [
        "set_limit",
        "account",
        "limit",
        "send_payment",
    ]
