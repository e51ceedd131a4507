"""Each step of the checklist follows the real state, also backwards."""

import pytest

from gateway.console.setup.checklist import Checklist
from gateway.identity import people
from gateway.operations.control import revocation
from gateway.operations.setup import secrets
from tests.console.helpers import set_limit, words
from tests.support.bank import SECRETS

from .helpers import document, submit


@pytest.fixture
def alone(gateway):
    gateway.add("ada", ["admin", "approver", "operator"], ["staff"], "solo")
    return gateway.client("ada")


def test_the_next_step_is_the_first_that_is_not_so(gateway, bank, alone):
    def next_step():
        return Checklist(gateway.caller("ada", "solo")).next.title

    def apply(tools, **more):
        gateway.apply({"targets": {"bank": bank.target() | {"tools": tools}}, **more}, "solo")

    assert "Next: Add a target" in words(alone.get("/"))
    secrets.store("solo", "bank-token", bank.token, actor="host")
    apply({})
    assert next_step() == "Review its tools"
    gateway.pin("bank", "solo")
    assert next_step() == "Give each tool a class"
    tools, [grant] = bank.target()["tools"], bank.configuration()["grants"]
    apply({name: {"class": contract["class"]} for name, contract in tools.items()})
    assert next_step() == "Pair a write with a read"
    apply(tools, grants=[grant | {"classes": ["read"]}])
    assert next_step() == "Grant access"
    apply(tools, grants=[grant])
    assert next_step() == "Decide who approves"
    gateway.add("bob", ["approver"], [], "solo")
    gateway.token("ada", classes=["read"], workspace="solo")
    assert next_step() == "Connect an agent"
    held = set_limit(gateway.agent("ada", workspace="solo"))
    assert next_step() == "See a write verified" and held.id in alone.get("/setup/").text
    gateway.approve(held.id, "bob")
    gateway.settled(held.id, "verified")
    assert "Next: Set up notifications" in words(alone.get("/people/"))

    revocation.revoke("solo", "operator", "bob", actor="host")
    assert next_step() == "Decide who approves"
    alone.post("/setup/")
    assert "Next:" not in words(alone.get("/people/"))


def test_someone_alone_is_refused_until_they_choose_self_approval(gateway, bank, alone):
    gateway.install(bank.configuration(), SECRETS, "solo")
    agent = gateway.agent("ada", workspace="solo")
    assert "ada is the only approver" in words(alone.get("/setup/"))
    choice, older_tab = (alone.get("/setup/self-approval/") for _ in range(2))
    assert set_limit(agent).code == "no_approver"

    assert "no second person checks" in words(submit(alone, choice))
    submit(alone, older_tab)

    asked = {"argument-0": "acme-1", "argument-1": "7"}
    filed = alone.post("/setup/write/?tool=bank_set_limit", asked).url.split("/")[-2]
    assert bank.effects() == []
    gateway.approve(filed, "ada")
    assert gateway.settled(filed)["status"] == "verified" and bank.limit("acme-1") == 7
    submit(alone, alone.get("/setup/self-approval/"))
    assert set_limit(agent).code == "no_approver" and not document().self_approval


def test_a_write_from_the_page_needs_the_admins_own_grant(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    admin, page = gateway.client("admin"), "/setup/write/?tool=bank_set_limit"

    ungranted = admin.post(page, {"argument-0": "acme-1", "argument-1": "7"})
    user = people.find("default", "admin").user
    people.assign("default", user, roles=["admin", "operator"], groups=["staff"], actor="host")
    elsewhere = admin.post(page, {"argument-0": "other-1", "argument-1": "7"})

    assert (ungranted.status_code, elsewhere.status_code) == (400, 400)
    assert [event["code"] for event in gateway.events(kind="refused")] == ["forbidden"]
    assert bank.calls("set_limit") == []
