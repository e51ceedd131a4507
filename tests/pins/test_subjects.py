"""A tool's resource and summary, suggested and set on the target's page."""

import pytest

from gateway.catalog import rulebook, subjects
from gateway.catalog.tools import Tool
from gateway.config.targets import Target
from tests.support.bank import SECRETS

from .forms import Tab
from .shifting import definition


def tool(name, **fields):
    return Tool("t", Target(kind="mcp", url="https://t.example"), definition(name, "", **fields))


@pytest.mark.parametrize(
    ("call", "resource", "summary"),
    [
        ("set_limit account limit", "{account}", "Set limit of {account} to {limit}"),
        ("send_payment account to", "{account}", "Send payment for {account}: to {to}"),
        ("updateContact contactId", "{contactId}", "Update contact {contactId}"),
        ("move_file source destination", "{source}, {destination}", None),
        ("transfer from_account to_account", "{from_account}, {to_account}", None),
        ("create_issue owner repo body", "{owner}/{repo}", "Create issue {owner}/{repo}"),
        ("set_password id password api_key", "{id}", "Set password {id}"),
        ("search query", "", "Search"),
    ],
)
def test_suggestions(call, resource, summary):
    name, *arguments = call.split()
    called = tool(name, **dict.fromkeys(arguments, "string"))
    lookups = subjects.looked_up_by([called, tool("get_account", account="string")])

    assert subjects.resource_for(called, lookups) == resource
    assert summary in (None, subjects.summary_for(called, lookups))


def test_accepted_suggestions_make_a_grant_match_and_give_a_title(gateway, bank):
    config = bank.configuration()
    del config["targets"]["bank"]["tools"]
    gateway.install(config, SECRETS)
    assert gateway.agent().call("bank_set_limit", account="acme-1", limit=5).code == "forbidden"
    tab = Tab(gateway)
    assert "It grants nothing" in tab.open("/targets/bank/")

    assert "It grants nothing" not in tab.press("Save classes")

    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
    assert gateway.operation(held.id).payload.card["summary"] == "Set limit of acme-1 to 5"
    assert gateway.agent().call("bank_set_limit", account="other-1", limit=5).code == "forbidden"
    assert "Nothing was changed" in tab.press("Save classes")


def test_only_what_was_edited_is_saved_and_a_waiting_request_is_shown_first(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    tab = Tab(gateway)
    tab.open("/targets/bank/")
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
    payment = gateway.agent().call("bank_send_payment", account="acme-1", to="x", cents=1)

    assert "Did you mean {account}?" in tab.press("Save classes", **{"summary-3": "On {acount}"})
    page = tab.press("Save classes", **{"summary-3": "Limit {account}", "resource-1": ""})
    assert held.id in page and payment.id not in page
    assert gateway.operation(held.id).status == "pending"
    tab.press("Save the change")

    book = rulebook.current("default")
    assert book.tool("bank", "set_limit").contract.summary == "Limit ${{ args.account }}"
    assert book.tool("bank", "find_payments").contract.resource is None
    assert gateway.operation(payment.id).status == "pending"
    assert "Nothing was changed" in tab.press("Save classes")
