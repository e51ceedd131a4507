import json

import pytest
from click.testing import CliRunner

from approvals.models import Payload
from gateway.config import loading
from gateway.operations.trials import simulation
from gateway.site.cli.policy import command
from tests.gate.conftest import agent, configure, pay, set_limit  # noqa: F401

LARGE = {
    "then": "approve",
    "when": "amount != null && amount.minor > 500",
    "approvers": ["finance"],
}
BUDGET = {
    "name": "monthly",
    "when": "amount != null",
    "limit": {"minor": 1000, "currency": "EUR"},
    "per": "month",
    "by": "operator",
}


@pytest.fixture
def past(gateway, configure, pay, set_limit):  # noqa: F811
    """The configuration, and the ids of what was done under it."""
    config = configure(
        {**LARGE, "quorum": 2},
        {"then": "allow"},
        {"then": "deny", "when": "has(args.to) && args.to == 'casino'"},
        contracts={"send_payment": {"defaults": {"to": "roofer"}}},
        budgets=[BUDGET],
    )
    done = {
        "limit": set_limit(),
        "small": pay(100, to=None),
        "twin": pay(100, counterseal_key="again"),
        "large": pay(600),
        "casino": pay(1, to="casino"),
        "over": pay(300),
    }
    assert (done["casino"].code, done["over"].code) == ("policy_denied", "budget_exceeded")
    return config, {reply.id: name for name, reply in done.items()}


def simulate(past, workspace="default", limit=100, **changes):
    config, names = past
    document = loading.parse(json.dumps({**config, **changes}).encode()).document
    found = simulation.run(workspace, document, days=30, limit=limit)
    return found, {names[each.operation.id]: each for each in found.differences}


def test_the_same_configuration_decides_as_the_gate_did_and_nothing_is_touched(gateway, bank, past):
    calls, events = bank.calls(), gateway.events()
    found, changed = simulate(past)

    assert (found.replayed, changed) == (6, {})
    assert (bank.calls(), gateway.events()) == (calls, events)
    assert simulate(past, "elsewhere")[0].replayed == 0


def test_changed_rules_are_shown_with_the_reason_and_the_direction(past):
    _, changed = simulate(past, rules=[{"name": "rule-0", **LARGE}])

    assert {name: (str(d.would_be), d.looser) for name, d in changed.items()} == {
        "large": ("approve by 1 of finance", True),
        "casino": ("approve by 1 of any approvers", True),
        "limit": ("approve by 1 of any approvers", False),
    }
    assert str(changed["large"].was) == "approve by 2 of finance"
    assert changed["limit"].why == "The rule rule-1 no longer matches."


def test_grants_defaults_and_budgets_are_replayed_too(past):
    config, _ = past
    _, changed = simulate(past, grants=[{**config["grants"][0], "classes": ["read", "operate"]}])
    assert {name: d.would_be.code for name, d in changed.items()} == {"limit": "forbidden"}

    smaller = {**BUDGET, "limit": {"minor": 700, "currency": "EUR"}}
    _, changed = simulate(past, budgets=[smaller])
    assert {n: d.would_be.code for n, d in changed.items()} == {
        "large": "budget_exceeded",
        "over": "",
    }

    config["targets"]["bank"]["tools"]["send_payment"]["defaults"] = {"to": "casino"}
    assert simulate(past)[1]["small"].would_be.code == "policy_denied"


def test_what_is_left_out_is_counted(past):
    found, _ = simulate(past, limit=2)
    assert (found.replayed, found.beyond) == (2, 4)
    Payload.objects.filter(operation__status="verified").update(request_sealed=None)
    found, _ = simulate(past)
    assert (found.replayed, found.skipped) == (5, 1)


def test_the_command_fails_on_request_only_for_what_the_file_itself_changes(
    gateway, past, tmp_path
):
    config, names = past
    proposed = {**config, "rules": config["rules"][1:]}
    (file := tmp_path / "new.yaml").write_text(json.dumps(proposed))

    result = CliRunner().invoke(command, ["simulate", str(file), "--exit-code"])
    assert result.exit_code == 1
    assert names[result.output.split()[0]] == "large"
    assert "would be: approve by 1 of any approvers (looser)" in result.output
    assert "1 of 6 operations" in result.output

    gateway.apply(proposed)
    result = CliRunner().invoke(command, ["simulate", str(file), "--exit-code"])
    assert (result.exit_code, "in force says the same" in result.output) == (0, True)
    tools = json.loads(CliRunner().invoke(command, ["definitions", "bank"]).output)["tools"]
    assert "send_payment" in [tool["name"] for tool in tools]


def test_the_editors_review_step_shows_it(gateway, past):
    config, names = past
    form = {"source": json.dumps({**config, "budgets": []}), "step": "review", "based_on": "1"}
    shown = gateway.client("admin").post("/configuration/", form).text.partition('"simulation"')[2]

    assert [name for id_, name in names.items() if id_ in shown] == ["over"]
    assert "No budget stops it." in shown
