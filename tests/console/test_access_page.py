"""Where the gate would let nothing through, the Access page does not say Yes."""

import pytest

from gateway.operations.control import revocation
from gateway.operations.setup import secrets

from .helpers import set_limit, words

pytestmark = pytest.mark.usefixtures("installed")


def asked(admin, operator="operator"):
    page = admin.get("/people/access/", {"operator": operator, "agent": "assistant"})
    return {answer.tool.name: answer for answer in page.context["answers"]}, words(page)


def rule(when, **more):
    return {"name": "the-rule", "when": when, "then": "approve", **more}


def pay(agent, cents):
    return agent.call("bank_send_payment", account="acme-1", to="bob", cents=cents)


def test_too_few_approvers_stop_every_call_or_some(gateway, bank, admin):
    agent = gateway.agent()
    gateway.apply(bank.configuration() | {"rules": [rule('tool == "send_payment"', quorum=4)]})
    answers, page = asked(admin)
    refused = pay(agent, 1)
    assert answers["send_payment"].obstacle == refused.code == "no_approver"
    assert refused.envelope["reason"] in page
    assert (answers["set_limit"].stops, set_limit(agent).status) == ([], "pending")

    large = rule('tool == "send_payment" && amount.minor > 100', approvers=["board"])
    gateway.apply(bank.configuration() | {"rules": [large]})
    answers, page = asked(admin)
    assert (pay(agent, 2).status, pay(agent, 200).code) == ("pending", "no_approver")
    assert answers["send_payment"].obstacle == ""
    assert "Some calls" in page and "Stopped when the rule the-rule matches" in page
    assert bank.effects() == []


def test_someone_who_is_the_only_approver_cannot_approve_their_own(gateway, bank, admin):
    gateway.add("solo", ["operator", "approver"], ["staff"])
    for name in ("approver", "second-approver", "legal-approver"):
        revocation.revoke("default", "operator", name, actor="host")
    agent = gateway.agent("solo")
    gateway.apply(bank.configuration())
    answers, _ = asked(admin, "solo")
    assert answers["set_limit"].obstacle == set_limit(agent).code == "no_approver"
    assert answers["get_account"].obstacle == ""

    small = rule('tool == "set_limit" && args.limit < 10', self_approval=True)
    gateway.apply(bank.configuration() | {"rules": [small]})
    answer = asked(admin, "solo")[0]["set_limit"]
    assert (answer.obstacle, [stop.obstacle for stop in answer.stops]) == ("", ["no_approver"])
    assert (set_limit(agent).status, set_limit(agent, limit=50).code) == ("pending", "no_approver")


def test_a_missing_secret_is_named_to_admins_only(gateway, admin):
    agent = gateway.agent()
    secrets.delete("default", "bank-token", actor="host")

    answers, page = asked(admin)
    assert agent.call("bank_get_account", account="acme-1").code == "target_unavailable"
    assert {answer.obstacle for answer in answers.values()} == {"no_secret"}
    assert "can call 0 of" in page and "bank-token" in page
    operator = gateway.client("operator")
    (token,) = admin.get("/people/tokens/").context["agents"][0][1]
    own = words(operator.get(f"/agents/{token.id}/"))
    assert "lacks a secret" in own and "bank-token" not in own


@pytest.mark.parametrize(
    ("kind", "name", "obstacle", "said", "afterwards"),
    [
        ("operator", "operator", "revoked", "The person operator was revoked", "token_revoked"),
        ("agent", "assistant", "agent_revoked", "The agent assistant was revoked", "token_revoked"),
        ("target", "bank", "target_revoked", "The target bank was revoked", ""),
        ("writes", "", "writes_paused", "All writes are paused", ""),
    ],
)
def test_a_revocation_is_named(gateway, admin, kind, name, obstacle, said, afterwards):
    gateway.agent()
    revocation.revoke("default", kind, name, actor="host")
    answers, page = asked(admin)
    assert answers["set_limit"].obstacle == obstacle and said in page
    # Also to someone whom another thing stops first.
    assert (said in asked(admin, "auditor")[1]) == (kind != "operator")

    revocation.restore("default", kind, name, actor="host")
    answers, page = asked(admin)
    assert answers["set_limit"].obstacle == afterwards and said not in page


def test_a_raw_tool_is_judged_class_by_class(gateway, bank, admin):
    identities = {"auth": {"bearer": {"secret": "w"}}, "read_auth": {"bearer": {"secret": "r"}}}
    reach = {"url": bank.url, "network": {"allow": ["127.0.0.1/32"]}}
    targets = {"api": {"kind": "http", "raw": True, **reach, **identities}}
    gateway.install({"targets": targets}, {"w": bank.token, "r": bank.token})
    gateway.agent()
    secrets.delete("default", "w", actor="host")

    def stops(*classes):
        grant = {"to": "group:staff", "target": "api", "classes": classes, "resources": ["*"]}
        gateway.apply({"targets": targets, "grants": [grant]})
        answer = asked(admin)[0]["request"]
        return answer.obstacle, [(stop.obstacle, stop.detail) for stop in answer.stops]

    assert stops("read") == ("", [])
    assert stops("read", "write") == ("", [("no_secret", "w")])
    revocation.revoke("default", "writes", actor="host")
    assert stops("write") == ("writes_paused", [("writes_paused", "")])
