from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from approvals.models import Operation
from gateway.console.insights import figures
from gateway.operations.actions import edits
from tests.audit.unguarded import unguarded
from tests.gate.conftest import agent, configure, pay, set_limit  # noqa: F401
from tests.gate.rules import pass_the_deadline
from tests.support.browser import PHONE, assert_accessible, sign_in


@pytest.fixture
def history(gateway, configure, bank, agent, pay, set_limit):  # noqa: F811
    """Five limits approved by legal; five payments for finance, each with another fate."""
    configure(
        {"then": "approve", "when": 'tool == "send_payment"', "approvers": ["finance"]},
        {"then": "approve", "when": 'tool == "set_limit"', "approvers": ["legal"]},
        contracts={"send_payment": {"editable": ["cents"]}},
    )

    def took(held, minutes):
        gateway.settled(held.id)
        asked = F("decided_at") - timedelta(minutes=minutes)
        Operation.objects.filter(pk=held.id).update(created_at=asked)

    for limit, minutes in enumerate([0.5, 2, 3, 4, 10], 1):
        gateway.approve((held := set_limit(limit)).id, by="legal-approver")
        took(held, minutes)
    payer = gateway.agent(agent="bookkeeper")
    gateway.approve((held := pay(1, by=payer)).id)
    took(held, 20)
    digest = gateway.operation((held := pay(2, by=payer)).id).digest
    edits.edit_and_approve(gateway.caller("approver"), held.id, digest, {"cents": 20})
    took(held, 60)
    gateway.reject((held := pay(3, by=payer)).id)
    took(held, 2 * 24 * 60)
    bank.fault("send_payment", "do_other")
    gateway.approve((held := pay(4, by=payer)).id)
    took(held, 200)
    pass_the_deadline((held := pay(5, by=payer)).id)
    gateway.settled(held.id, "expired")
    for _ in range(2):
        assert pay(account="other", by=payer).code == "forbidden"
    assert agent.call("bank_get_account", account="other").code == "forbidden"
    assert agent.call("bank_get_account").code == "invalid_arguments"


def read(gateway, name, query=""):
    context = gateway.client(name).get(f"/insights/{query}").context
    charts = {c.id: {str(r.label): list(r.values) for r in c.rows} for c in context["charts"]}
    always = [(row["tool"], row["approved"]) for row in context["candidates"]]
    return charts, [value for _, value in context["stats"]], always


def test_the_figures_are_those_of_the_period_and_of_what_the_reader_may_see(
    gateway, history, monkeypatch
):
    charts, stats, always = read(gateway, "auditor")
    assert stats == ["9", "10 min", "80%", "88%"]
    assert list(charts["waits"].values()) == [[1], [3], [2], [1], [1], [1]]
    assert charts["tools"] == {"bank send_payment": [2, 1, 1, 1], "bank set_limit": [5, 0, 0, 0]}
    assert charts["agents"] == {"bookkeeper": [2, 1, 1, 1], "assistant": [5, 0, 0, 0]}
    assert charts["outcomes"] == {
        "bank send_payment": [2, 0, 0, 0, 1],
        "bank set_limit": [5, 0, 0, 0, 0],
    }
    assert charts["violations"] == {
        "bookkeeper: bank send_payment": [2],
        "assistant: bank get_account": [1],
    }
    assert always == [("set_limit", 5)]

    charts, stats, _ = read(gateway, "admin", "?days=1")
    assert (charts["tools"]["bank send_payment"], stats[1]) == ([2, 1, 0, 1], "7 min")

    charts, _, always = read(gateway, "approver", "?days=nonsense")
    assert (set(charts["tools"]), always) == ({"bank send_payment"}, [])
    assert "violations" not in charts

    charts, stats, _ = read(gateway, "outsider")
    assert (charts["tools"], charts["violations"], stats[0]) == ({}, {}, "0")
    assert gateway.client("operator").get("/insights/").status_code == 403

    assert "too busy" not in gateway.client("admin").get("/insights/").text
    monkeypatch.setattr(figures, "EVENTS_SEARCHED", 3)
    assert "too busy" in gateway.client("admin").get("/insights/").text


def test_a_damaged_refusal_is_left_out(gateway, configure, pay):  # noqa: F811
    configure()
    for _ in range(2):
        assert pay(account="other").code == "forbidden"
    damaged = gateway.events(kind="refused")[-1]["seq"]
    with unguarded(), connection.cursor() as cursor:
        cursor.execute("UPDATE audit_event SET line = line || '}' WHERE seq = %s", [damaged])

    charts, _, _ = read(gateway, "auditor")
    assert charts["violations"] == {"assistant: bank send_payment": [1]}


def test_the_charts_draw_under_the_csp_and_fit_a_phone(gateway, history, new_page, tmp_path):
    page, complaints = sign_in(new_page(), gateway.url, "admin", gateway.password), []
    page.on("console", lambda entry: entry.type == "error" and complaints.append(entry.text))
    page.goto(f"{gateway.url}/insights/")
    assert complaints == []

    two, five = (bar.bounding_box() for bar in page.locator("#tools rect.good").all())
    assert two["width"] / five["width"] == pytest.approx(2 / 5, abs=0.01)
    page.screenshot(path=tmp_path / "insights-desktop.png", full_page=True)
    page.locator("#outcomes summary").click()
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.screenshot(path=tmp_path / "insights-phone.png", full_page=True)
