"""A write is no way to read, and sensitive values stay hidden."""

import pytest
from django.db import connection

from gateway.operations.reports import review
from tests.gate.rules import refused


def test_a_requester_without_read_sees_no_state_by_any_route(
    gateway, bank, configure, agent, set_limit
):
    grant = {"to": "group:staff", "target": "bank", "classes": ["write"], "resources": ["*"]}
    configure(grants=[grant], contracts={"set_limit": {"summary": "From ${{ before.limit }}"}})
    bank.change_limit("acme-1", 7654321)
    held = set_limit()
    bank.change_limit("acme-1", 7654399)
    gateway.approve(held.id)
    gateway.settled(held.id, "stale")

    api, page = f"/api/v1/operations/{held.id}/", f"/operations/{held.id}/"
    bearer = {"Authorization": f"Bearer {agent.token}"}
    routes = [
        str(agent.get(held.id)),
        agent.call("list_operations").text,
        gateway.http.get(gateway.url + api, headers=bearer).text,
        *(gateway.client("operator").get(path).text for path in (api, page, "/history/")),
    ]

    assert all(held.id in text for text in routes)
    assert not any("76543" in text for text in routes)
    assert "7654321" in gateway.client("approver").get(api).text


def test_sensitive_arguments_are_masked_until_an_approver_reveals_them(
    gateway, bank, configure, pay
):
    configure(contracts={"send_payment": {"sensitive": ["to", "cents"]}})
    held = pay(98765, to="DE02120300000000202051", counterseal_reason="To DE02120300000000202051")

    shown = review.of(gateway.caller("approver"), gateway.operation(held.id))
    assert "DE0212" not in str(shown)
    assert "98765" not in str((shown.arguments, shown.expected))
    for name in ("operator", "admin", "auditor"):
        with refused("forbidden"):
            review.reveal(gateway.caller(name), held.id)
    assert not gateway.events(kind="operation.revealed")

    assert "DE0212" in str(review.reveal(gateway.caller("approver"), held.id).arguments)
    assert gateway.events(kind="operation.revealed", operation=held.id)
    gateway.approve(held.id)
    assert "98765" not in str(gateway.settled(held.id)["observed"])
    assert bank.payments()[0]["to"] == "DE02120300000000202051"


def test_no_table_holds_an_argument_or_a_secret_in_clear(gateway, bank, configure, pay):
    configure()
    held = pay(to="someone-private")
    gateway.approve(held.id, comment="private-comment")
    gateway.settled(held.id)

    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            cells = [cell for row in cursor.fetchall() for cell in row]
            dump = str([bytes(cell) if isinstance(cell, memoryview) else cell for cell in cells])
            for planted in ("someone-private", "private-comment", "acme-1", bank.token):
                assert planted not in dump, table


@pytest.mark.parametrize("bar", ["tools", "deny", "approve"])
def test_a_read_that_grants_or_rules_would_stop_is_not_had_through_a_write(
    gateway, configure, set_limit, bar
):
    grant = {
        "to": "group:staff",
        "target": "bank",
        "classes": ["read", "write"],
        "resources": ["*"],
    }
    if bar == "tools":
        configure(grants=[{**grant, "tools": ["set_limit"]}])
    else:
        configure({"when": 'class == "read" && args.account == "acme-1"', "then": bar})
    held = set_limit()

    assert review.of(gateway.caller("operator"), gateway.operation(held.id)).before is None
    gateway.approve(held.id)
    assert gateway.settled(held.id)["observed"] == ({"limit": 5} if bar == "approve" else None)
