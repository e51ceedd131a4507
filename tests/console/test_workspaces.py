"""Two workspaces with the same target, agent, group and secret names, and one person in both."""

import json

import pytest

from gateway.identity import people
from tests.support.bank import SECRETS, Bank

from .helpers import restore, revoke, set_limit, token_id, user_id, words, works

pytestmark = pytest.mark.usefixtures("installed")


@pytest.fixture
def other_bank(gateway, tmp_path):
    gateway.add("operator", ["operator"], ["staff"], "elsewhere")
    with Bank(tmp_path) as bank:
        theirs = bank.configuration()
        theirs["grants"][0]["resources"] = ["acme-1", "globex-*"]
        gateway.install(theirs, SECRETS, "elsewhere")
        yield bank


def test_a_tenant_named_in_the_arguments_is_checked_against_the_grants(gateway, bank, other_bank):
    here, there = gateway.agent(), gateway.agent(workspace="elsewhere")

    for account in ("globex-1", "ACME-1", "acme-1/../globex-1", "*"):
        assert here.call("bank_get_account", account=account).code == "forbidden"
        assert set_limit(here, account).code == "forbidden"
    named = here.call("bank_get_account", account="globex-1", workspace="elsewhere")
    assert named.code == "invalid_arguments"
    assert bank.calls() == other_bank.calls() == []

    assert not there.call("bank_get_account", account="globex-1").is_error
    assert (len(bank.calls()), len(other_bank.calls())) == (0, 1)


def test_the_same_call_and_key_are_two_operations_each_run_at_its_own_target(
    gateway, bank, other_bank
):
    payment = {"account": "acme-1", "to": "bob", "cents": 100, "counterseal_key": "k"}
    here, there = gateway.agent(), gateway.agent(workspace="elsewhere")
    ours, theirs = (agent.call("bank_send_payment", **payment).id for agent in (here, there))

    gateway.approve(theirs, by="outsider")

    assert gateway.settled(theirs)["status"] == "verified"
    assert (len(bank.payments()), len(other_bank.payments())) == (0, 1)
    assert here.get(ours)["status"] == "pending"
    assert here.get(theirs)["code"] == "not_found"
    listed = here.call("list_operations").data["operations"]
    assert [each["operation_id"] for each in listed] == [ours]
    assert theirs not in json.dumps(gateway.events(kind="operation.moved"))


@pytest.mark.usefixtures("other_bank")
def test_revoking_and_demoting_reach_no_further_than_the_workspace(gateway, admin):
    here, there = gateway.agent(), gateway.agent(workspace="elsewhere")
    held, their_token = set_limit(there), token_id(there)
    recorded = len(gateway.events("elsewhere"))

    admin.post(f"/people/{user_id('operator')}/", {"roles": []})
    for subject in (["operator"] * 2, ["agent", "assistant"], ["target", "bank"], ["writes"]):
        revoke(admin, *subject)
    assert "No token has" in words(revoke(admin, "token", their_token))
    admin.post("/configuration/secrets/bank-token/delete/")

    assert len(gateway.events("elsewhere")) == recorded
    assert (works(here), works(there)) == (False, True)
    assert people.find("elsewhere", "operator").roles == ["operator"]
    assert their_token in gateway.client("operator").get("/agents/").text
    gateway.approve(held.id, by="outsider")
    assert gateway.settled(held.id)["status"] == "verified"


@pytest.mark.usefixtures("other_bank")
def test_restoring_reaches_no_further_than_the_workspace(gateway, admin):
    there = gateway.agent(workspace="elsewhere")
    their_token = token_id(there)
    revoke(gateway.client("outsider"), "token", their_token)

    restore(admin, "token", their_token)

    assert not works(there)


@pytest.mark.usefixtures("other_bank")
def test_an_admin_here_is_only_an_operator_there(gateway):
    gateway.add("admin", ["operator"], workspace="elsewhere")
    browser = gateway.client("admin")
    body = {"workspace": "elsewhere", "kind": "writes"}

    assert browser.post("/api/v1/revocations/", body, "application/json").status_code == 403
    assert browser.post("/control/revoke/", body).status_code == 403
    assert set_limit(gateway.agent(workspace="elsewhere")).status == "pending"
