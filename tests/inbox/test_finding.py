"""Search and filters match what a person is shown, and nothing else."""

import re

import pytest

from approvals.models import Operation
from gateway.console.inbox import search, typed_amounts
from gateway.identity.models import User
from gateway.operations.actions import undo
from gateway.operations.control import retention
from tests.support.bank import SECRETS

from .steps import pay, set_limit


def found(client, path="/history/", **query):
    page = client.get(path, query)
    assert page.status_code == 200
    return set(re.findall(r'id="row-(op_\w+)"', page.text))


def test_an_amount_is_found_as_it_is_shown_and_as_people_type_it(gateway, agent):
    large, small = pay(agent, 123_400).id, pay(agent, 7_650, to="Contoso").id
    client = gateway.client("approver")
    assert "€1,234.00" in client.get("/").text
    for typed in ("€1,234.00", "1234", "1234.00", "1.234,00", "1 234,00 €", "EUR 1234", "€1234"):
        assert found(client, "/", q=typed) == {large}, typed
    for typed in ("76.5", "76,50", "76.50eur", "contoso 76,5 euros"):
        assert found(client, q=typed) == {small}, typed
    for typed in ("$1234", "1234 USD", "12,34", "1235", "northwind 76,5"):
        assert found(client, q=typed) == set(), typed


@pytest.mark.parametrize(
    ("typed", "minor", "currency", "same"),
    [
        ("¥1250", 1250, "JPY", True),
        ("12.50", 1250, "JPY", False),
        ("1,250", 1250, "KWD", True),
        ("1'250.50", 125_050, "CHF", True),
        ("1,25,000", 12_500_000, "INR", True),
        ("$5", 500, "CAD", True),
        ("5", 500, "ZZZ", True),
        ("1,,2..", 1200, "EUR", False),
        ("9" * 200, 1, "EUR", False),
    ],
)
def test_each_currency_has_its_own_decimals(typed, minor, currency, same):
    assert typed_amounts.parse(typed).is_(minor, currency) is same


def test_words_copied_from_a_row_find_it(gateway, agent):
    paid, limited = pay(agent).id, set_limit(agent).id
    client = gateway.client("auditor")
    assert found(client, q="Irreversible") == {paid}
    assert found(client, q="operator · assistant · bank") == {paid, limited}


def test_arguments_and_names_are_found_in_any_letter_case(gateway, config):
    config["targets"]["bank"]["prefix"] = "money-"
    config["targets"]["bank"]["tools"]["send_payment"]["summary"] = "Pay"
    gateway.install(config, SECRETS)
    User.objects.filter(username="teammate").update(username="Émile")
    agent = gateway.agent("Émile", "Night-Bot")
    paid = agent.call("money-send_payment", account="acme-1", to="Großmann", cents=5).id
    gateway.agent().call("money-set_limit", account="acme-2", limit=7)
    client = gateway.client("auditor")

    for query in (
        {"q": "GROSSMANN"},
        {"q": "Money-Send_Payment"},
        {"q": paid.upper()},
        {"q": paid[:12]},
        {"tool": "MONEY-send_payment"},
        {"tool": "Send_Payment", "target": "BANK"},
        {"operator": "éMILE"},
        {"agent": "night-bot"},
    ):
        assert found(client, **query) == {paid}, query
    assert found(client, tool="money-close_account") == found(client, operator="nobody") == set()
    assert found(client, q=paid[5:15]) == set()

    gateway.apply({"targets": {}})
    assert found(client, tool="BANK_send_payment") == {paid}


def test_no_masked_hidden_or_erased_value_is_found(gateway, bank, config):
    tools = config["targets"]["bank"]["tools"]
    tools["send_payment"]["sensitive"] = ["to"]
    tools["set_limit"]["summary"] = "Lower it from ${{ before.limit }}"
    config["grants"][0]["classes"] = ["write", "operate"]
    gateway.install(config, SECRETS)
    agent = gateway.agent()
    bank.change_limit("acme-1", 86_421)
    lowered = set_limit(agent).id
    paid = pay(agent, to="Zebulon", counterseal_reason="Zebulon sent a reminder").id
    agent.call("bank_create_note", account="acme-1", text="qz")
    auditor, operator = gateway.client("auditor"), gateway.client("operator")

    assert found(auditor, q="reminder") == {paid}
    for client in (auditor, operator, gateway.client("approver")):
        assert not any(found(client, q=typed) for typed in ("zebulon", "zeb", "qz"))
    assert (found(auditor, q="86421"), found(operator, q="86421")) == ({lowered}, set())

    gateway.reject(paid)
    assert found(auditor, q="cents") == {paid}
    retention.erase("default", [paid], actor="host", what="operation")
    assert found(auditor, q="cents") == found(auditor, q="reminder") == set()


def test_large_arguments_are_searched_a_few_at_a_time(gateway, agent, monkeypatch):
    older, newer = (pay(agent, to="x" * 20_000 + f" needle{n}").id for n in range(2))
    monkeypatch.setattr(search, "MOST_BYTES", 20_000)
    client = gateway.client("approver")

    first = client.get("/history/", {"q": "needle cents"})
    assert "Search further" in first.text and newer in first.text and older not in first.text
    assert found(client, q="needle cents", after=first.context["page"].after) == {older}


def test_the_status_filter_goes_by_the_badge(gateway, agent):
    changed = set_limit(agent).id
    gateway.approve(changed)
    gateway.settled(changed)
    client = gateway.client("auditor")
    assert found(client, status="verified") == {changed}
    undoing = undo.undo(gateway.caller("operator"), changed).id
    gateway.approve(undoing)
    gateway.settled(undoing)
    assert found(client, status="undone") == found(client, q="undone") == {changed}
    assert found(client, status="verified") == found(client, q="verified") == {undoing}

    with gateway.worker.stopped():
        resending = pay(agent).id
        Operation.objects.filter(pk=resending).update(status="queued", maybe_sent=True)
        assert found(client, status="executing") == found(client, q="running") == {resending}
        assert found(client, status="queued") == set()
