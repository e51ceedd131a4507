"""What the gate refuses. The target hears nothing of it, and the audit does."""

import json
from datetime import timedelta

import pytest

from gateway.identity.models import Token
from tests.gate.rules import ALLOW, HOLD
from tests.support.gateway import Agent


@pytest.fixture
def assert_refused(gateway, bank):
    def check(reply, code):
        assert (reply.is_error, reply.status, reply.code) == (True, "denied", code), reply
        assert reply.envelope["executed"] == "no"
        assert reply.data is None
        assert bank.calls() == []
        assert gateway.events(decision="deny", code=code)

    return check


@pytest.mark.parametrize("what", ["no_token", "unknown_token", "ended_token"])
def test_a_call_without_a_valid_token_is_turned_away(gateway, bank, configure, what):
    configure(ALLOW)
    token = gateway.token(lifetime=timedelta(0)) if what == "ended_token" else "cs_guess"
    headers = {"Authorization": ""} if what == "no_token" else {}
    call = {"name": "bank_set_limit", "arguments": {"account": "acme-1", "limit": 5}}

    response = Agent(gateway, token).post("tools/call", call, headers=headers)

    assert response.status_code == 401
    assert response.headers["WWW-Authenticate"].startswith("Bearer ")
    assert bank.calls() == []
    assert gateway.events(code="unauthenticated", what=what)


def test_only_the_hash_of_a_token_is_stored(gateway):
    text = gateway.token()

    assert text[3:] not in str(list(Token.objects.values()))


@pytest.mark.parametrize("headers", [{"Host": "evil.example"}, {"Origin": "https://evil.example"}])
def test_another_host_name_or_origin_is_turned_away(agent, headers):
    assert agent.post("tools/list", headers=headers).status_code in (403, 421)
    assert agent.post("tools/list").status_code == 200


@pytest.mark.parametrize("account", ["globex-1", "ACME-1", "acme-/../globex-1"])
def test_a_resource_outside_the_grant_is_forbidden(configure, set_limit, assert_refused, account):
    configure(ALLOW)

    assert_refused(set_limit(account=account), "forbidden")


def test_a_class_that_the_token_lacks_is_forbidden_and_unlisted(
    gateway, configure, pay, assert_refused
):
    configure()
    agent = gateway.agent(classes=["read", "write"])

    assert_refused(pay(by=agent), "forbidden")
    assert "bank_send_payment" not in agent.tools()
    assert "bank_set_limit" in agent.tools()


def test_a_class_that_the_grant_lacks_is_forbidden(configure, pay, assert_refused):
    grant = {"to": "user:operator", "target": "bank", "classes": ["read"], "resources": ["*"]}
    configure(grants=[grant])

    assert_refused(pay(), "forbidden")


def test_destructive_also_needs_write(gateway, configure, assert_refused):
    configure()
    agent = gateway.agent(classes=["read", "destructive"])

    assert_refused(agent.call("bank_close_account", account="acme-1"), "forbidden")


def test_without_the_operator_role_a_grant_gives_nothing(gateway, configure, assert_refused):
    configure()
    gateway.add("roleless", groups=["staff"])

    assert_refused(
        gateway.agent("roleless").call("bank_get_account", account="acme-1"), "forbidden"
    )


def test_a_tool_without_a_contract_is_destructive_on_an_unknown_resource(
    gateway, bank, agent, assert_refused
):
    config = bank.configuration()
    del config["targets"]["bank"]["tools"]
    gateway.install(config, {"bank-token": bank.token})
    assert_refused(agent.call("bank_get_account", account="acme-1"), "forbidden")

    config["grants"][0]["resources"] = ["*"]
    gateway.apply({**config, "rules": [{"name": "all", "when": "true", "then": "allow"}]})
    held = agent.call("bank_get_account", account="acme-1")

    assert (held.status, gateway.operation(held.id).klass) == ("pending", "destructive")
    assert bank.calls() == []


def test_only_pinned_tools_are_served(gateway, bank, agent, assert_refused):
    gateway.apply(bank.configuration())

    assert_refused(agent.call("bank_get_account", account="acme-1"), "unknown_tool")
    assert set(agent.tools()) == {
        "get_operation",
        "list_operations",
        "cancel_operation",
        "execute_operation",
    }


def test_a_tool_that_is_not_exposed_is_unknown(configure, agent, assert_refused):
    configure()

    assert_refused(agent.call("bank_find_payments", reference="x"), "unknown_tool")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"memo": "x"}, "memo"),
        ({"reference": "mine"}, "reference"),
        ({"cents": "1,00"}, "cents"),
        ({"cents": True}, "cents"),
        ({"cents": 2**53}, "cents"),
        ({"cents": float("nan")}, "cents"),
        ({"cents": -5}, "negative"),
        ({"to": "roofer\0thief"}, "to"),
        ({"account": ""}, "resource"),
        ({"counterseal_key": 7}, "counterseal_key"),
        ({"to": json.loads("[" * 70 + "]" * 70)}, "deeper than 64"),
    ],
)
def test_bad_arguments_are_refused_by_name(configure, pay, assert_refused, arguments, named):
    configure()

    reply = pay(**arguments)

    assert_refused(reply, "invalid_arguments")
    assert named in reply.envelope["reason"]


@pytest.mark.parametrize("when", ["args.missing > 1", "args.limit", '"true"', "amount.minor > 5"])
def test_a_rule_that_fails_or_is_no_boolean_refuses(configure, set_limit, assert_refused, when):
    configure(ALLOW, {"when": when, "then": "allow"})

    reply = set_limit()

    assert_refused(reply, "policy_error")
    assert "rule-1" in reply.envelope["reason"]


def test_a_class_expression_that_gives_no_class_refuses(configure, set_limit, assert_refused):
    configure(ALLOW, contracts={"set_limit": {"class": "${{ args.account }}"}})

    assert_refused(set_limit(), "policy_error")


def test_deny_beats_allow_and_approve_and_covers_reads(configure, agent, set_limit, assert_refused):
    configure(ALLOW, {"then": "deny"}, HOLD)

    assert_refused(set_limit(), "policy_denied")
    assert_refused(agent.call("bank_get_account", account="acme-1"), "policy_denied")


def test_allow_cannot_free_operate_or_destructive(bank, configure, agent, pay):
    configure(ALLOW)

    assert pay().status == "pending"
    assert agent.call("bank_close_account", account="acme-1").status == "pending"
    assert bank.effects() == []


def test_the_agent_is_told_at_once_when_nobody_can_approve(bank, configure, pay):
    configure({**HOLD, "approvers": ["finance"], "quorum": 3})

    reply = pay()

    assert (reply.status, reply.code) == ("denied", "no_approver")
    assert "finance" in reply.envelope["reason"]
    assert bank.effects() == []


def test_defaults_and_injected_values_are_sent_and_our_own_arguments_are_not(
    gateway, bank, configure, agent
):
    configure(contracts={"send_payment": {"defaults": {"to": "escrow"}}})
    schema = agent.tools()["bank_send_payment"]["inputSchema"]
    assert "reference" not in schema["properties"]
    assert "to" not in schema["required"]

    ours = {"counterseal_key": "k", "counterseal_reason": "Invoice 7"}
    held = agent.call("bank_send_payment", account="acme-1", cents=5, to=None, **ours)
    gateway.approve(held.id)
    gateway.settled(held.id)

    sent = {"account": "acme-1", "cents": 5, "to": "escrow", "reference": held.id}
    assert bank.calls("send_payment") == [sent]


def test_an_argument_is_never_evaluated(gateway, configure, pay):
    configure()

    held = pay(to="${{ operator.name }}")

    summary = gateway.operation(held.id).payload.card["summary"]
    assert summary == "Pay ${{ operator.name }} from acme-1"
