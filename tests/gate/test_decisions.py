"""Deciding through the API, and who may see an operation there."""

import pytest

from tests.gate.rules import HOLD, pass_the_deadline, refused


@pytest.fixture
def held(configure, pay):
    configure({**HOLD, "approvers": ["finance"]})
    return pay(counterseal_reason="Invoice 7")


@pytest.fixture
def post(gateway, held):
    def decide(client, **changes):
        body = {"decision": "approve", "digest": gateway.operation(held.id).digest, **changes}
        return client.post(f"/api/v1/operations/{held.id}/decisions/", body, "application/json")

    return decide


@pytest.fixture
def assert_still_waiting(gateway, bank, held):
    def check(code):
        assert gateway.operation(held.id).status == "pending"
        assert not gateway.operation(held.id).decisions.exists()
        assert bank.effects() == []
        assert any(gateway.events(w, kind="refused", code=code) for w in ("default", "elsewhere"))

    return check


def test_the_api_shows_what_the_page_shows(gateway, held):
    shown = gateway.client("approver").get(f"/api/v1/operations/{held.id}/").json()

    preview = shown["preview"]
    assert (shown["status"], shown["digest"]) == ("pending", gateway.operation(held.id).digest)
    assert (preview["summary"], preview["class"]) == ("Pay roofer from acme-1", "operate")
    assert (preview["before"], preview["expected"]) == ({"payments": []}, {"payments": [100]})
    assert {a["name"]: a["injected"] for a in preview["arguments"]}["reference"] == ["reference"]
    assert preview["agent_reason"] == "Invoice 7"
    assert preview["needed"][0]["eligible"] == ["approver", "second-approver"]


def test_an_approval_runs_it_and_a_second_one_is_a_conflict(gateway, bank, held, post):
    assert post(gateway.client("approver")).status_code == 201
    assert post(gateway.client("second-approver")).status_code == 409

    assert gateway.settled(held.id)["status"] == "verified"
    assert len(bank.payments()) == 1


def test_a_rejection_reaches_the_agent_with_its_reason(gateway, bank, agent, held, post):
    post(gateway.client("approver"), decision="reject", comment="Already paid")

    told = agent.get(held.id)
    assert (told["status"], told["executed"]) == ("rejected", "no")
    assert "Already paid" in told["reason"]
    assert bank.effects() == []


def test_a_wrong_digest_is_a_conflict(gateway, post, assert_still_waiting):
    assert post(gateway.client("approver"), digest="0" * 64).status_code == 409
    assert_still_waiting("wrong_digest")


@pytest.mark.parametrize(
    ("name", "status", "code"),
    [
        ("operator", 403, "forbidden"),
        ("admin", 403, "forbidden"),
        ("auditor", 403, "forbidden"),
        ("teammate", 404, "not_found"),
        ("newcomer", 404, "not_found"),
        ("legal-approver", 404, "not_found"),
        ("outsider", 404, "not_found"),
    ],
)
def test_only_an_eligible_approver_decides(gateway, post, assert_still_waiting, name, status, code):
    assert post(gateway.client(name)).status_code == status
    assert_still_waiting(code)


def test_a_decision_without_csrf_is_refused(gateway, post, assert_still_waiting):
    assert post(gateway.client("approver", enforce_csrf_checks=True)).status_code == 403
    assert_still_waiting("csrf")


def test_an_agents_token_cannot_decide_even_beside_an_approvers_cookie(
    gateway, agent, post, assert_still_waiting
):
    client = gateway.client("approver")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {agent.token}"

    assert post(client).status_code == 403
    assert_still_waiting("forbidden")


def test_an_operator_who_is_an_approver_cannot_approve_their_own(gateway, bank, configure, pay):
    configure()
    gateway.add("both", ["operator", "approver"], ["staff"])
    held = pay(by=gateway.agent("both"))

    with refused("self_approval"):
        gateway.approve(held.id, by="both")
    assert bank.effects() == []
    assert gateway.events(kind="refused", code="self_approval", operation=held.id)


def test_someone_working_alone_can_where_no_rule_says_otherwise(gateway, configure, pay):
    configure({**HOLD, "when": "amount.minor > 500", "self_approval": False}, self_approval=True)
    gateway.add("both", ["operator", "approver"], ["staff"])
    small, large = (pay(cents, by=gateway.agent("both")) for cents in (100, 900))

    gateway.approve(small.id, by="both")
    assert gateway.settled(small.id)["status"] == "verified"
    with refused("self_approval"):
        gateway.approve(large.id, by="both")


def test_after_its_deadline_nobody_hears_pending_or_can_approve(gateway, bank, agent, held, post):
    pass_the_deadline(held.id)

    told = agent.get(held.id)
    assert (told["status"], told["executed"]) == ("expired", "no")
    assert post(gateway.client("approver")).status_code == 409
    assert bank.effects() == []


def test_destructive_needs_a_recent_sign_in_and_a_rule_can_ask_for_a_second_factor(
    gateway, configure, agent, pay
):
    configure({**HOLD, "when": 'class == "operate"', "second_factor": True})
    closing, payment = agent.call("bank_close_account", account="acme-2"), pay()

    with refused("reauthenticate"):
        gateway.approve(closing.id, recent=False)
    with refused("second_factor"):
        gateway.approve(payment.id)
    gateway.approve(payment.id, second_factor=True, recent=False)
    assert gateway.settled(payment.id)["status"] == "verified"


@pytest.mark.parametrize("other", [{"operator": "teammate"}, {"agent": "other"}])
def test_anothers_operation_looks_exactly_like_a_missing_one(gateway, held, other):
    stranger = gateway.agent(**other)
    headers = {"Authorization": f"Bearer {stranger.token}"}

    def answers(operation_id):
        url = f"{gateway.url}/api/v1/operations/{operation_id}/"
        response = gateway.http.get(url, headers=headers)
        tools = ("get_operation", "cancel_operation")
        replies = [stranger.call(tool, operation_id=operation_id).body for tool in tools]
        return response.status_code, response.text, replies

    assert answers(held.id) == answers("op_" + "0" * 24)
    assert answers(held.id)[0] == 404
    assert stranger.call("list_operations").data == {"operations": [], "next_cursor": None}
    assert gateway.operation(held.id).status == "pending"
    assert gateway.events(kind="refused", code="not_found", operation=held.id)


def test_the_list_is_paged_and_filtered(configure, agent, pay, monkeypatch):
    monkeypatch.setattr("gateway.operations.reports.listing.PAGE", 2)
    configure()
    filed = [pay(cents).id for cents in (1, 2, 3, 4)]
    agent.call("cancel_operation", operation_id=filed.pop(1))

    first = agent.call("list_operations", status="pending").data
    second = agent.call("list_operations", status="pending", cursor=first["next_cursor"]).data

    listed = [each["operation_id"] for each in first["operations"] + second["operations"]]
    assert (listed, second["next_cursor"]) == (filed[::-1], None)
