"""A page says what was read or only expected, what was edited or undone, and what is stuck."""

import json

import pytest
from django.urls import reverse

from approvals import erasure
from approvals.models import Operation, Payload
from audit import receipts
from gateway.identity.models import Membership
from gateway.operations.actions import edits, undo
from gateway.operations.upstream import pinning, suspensions
from tests.gate.test_quorum import delegate
from tests.support.bank import SECRETS
from tests.support.waiting import wait_for

from .steps import at, pay, set_limit
from .test_pages import ran, text


@pytest.fixture
def read(gateway):
    clients = {}

    def page(path, name="approver"):
        if name not in clients:
            clients[name] = gateway.client(name)
        response = clients[name].get(path, follow=True)
        assert response.status_code == 200
        return text(response)

    return page


def receipt_path(held, download=False):
    return reverse("receipt-download" if download else "receipt", args=[held.id])


def edit(gateway, held, by="approver", **changes):
    edits.edit(gateway.caller(by), held.id, gateway.operation(held.id).digest, changes)


def test_an_expectation_is_never_called_a_reading(gateway, bank, agent, read):
    rejected, lost, stale, ignored = (set_limit(agent, account=f"acme-{n}") for n in range(4))
    gateway.reject(rejected.id)
    bank.change_limit("acme-2", 77)
    ran(gateway, stale)
    for held, fault in ((lost, "drop_request"), (ignored, "do_nothing")):
        bank.fault("set_limit", fault)
        ran(gateway, held)

    for held, verdict in (
        (rejected, "It did not run, so"),
        (stale, "It did not run, so"),
        (lost, "No reading has confirmed"),
        (ignored, "did not show what was expected"),
    ):
        page, receipt = read(at(held)), read(receipt_path(held))
        assert "Before Expected limit 1000 5" in page and verdict in page
        assert "Read from the target" not in page and "is read back" not in page
        assert "Read before Expected (a prediction)" in receipt
        assert ("Read back" in receipt) == (held is ignored)


@pytest.mark.parametrize(
    "flaw", [{"expect": {"text": "${{ args.absent }}"}}, {"confirm": None, "expect": None}]
)
def test_a_read_back_is_promised_only_where_there_will_be_one(gateway, config, read, flaw):
    tools = config["targets"]["bank"]["tools"]
    gateway.install(config, SECRETS)

    def note(words):
        return gateway.agent().call("bank_create_note", account="acme-1", text=words)

    checked = note("first")
    assert "the result is read back" in read(at(checked))
    gateway.reject(checked.id)
    assert "read back" not in read(at(checked))

    tools["create_note"] = {k: v for k, v in (tools["create_note"] | flaw).items() if v}
    gateway.install(config, SECRETS)
    unchecked = note("second")
    page = read(at(unchecked))
    assert "Not verifiable" in page and "is read back" not in page
    assert gateway.settled(ran(gateway, unchecked).id)["status"] == "unverified"


def test_an_undone_change_says_so_everywhere_and_is_not_undone_twice(gateway, bank, agent, read):
    change = ran(gateway, set_limit(agent))
    operator, button = gateway.client("operator"), f'formaction="{at(change)}undo/'
    assert button in operator.get(at(change)).text
    inverse = undo.undo(gateway.caller("operator"), change.id)
    assert button not in operator.get(at(change)).text
    ran(gateway, inverse)

    page = read(at(change), "operator")
    assert "It ran, and was undone later" in page and "Done, and" not in page
    assert button not in operator.get(at(change)).text
    assert "to 5 Undone" in read("/history/")
    assert "to 5 Undone" in read(reverse("audit-timeline", args=[change.id]), "auditor")
    assert "Undone by operator" in read(receipt_path(change))
    # From a tab that was opened before, and after another change.
    bank.change_limit("acme-1", 42)
    assert operator.post(at(change) + "undo/", {"anyway": "yes"}).url.startswith(at(inverse))
    assert (Operation.objects.count(), bank.limit("acme-1")) == (2, 42)


def test_what_was_first_asked_outlasts_every_edit_until_it_is_erased(gateway, agent, read):
    held, other = pay(agent, 8400), pay(agent, 9000, to="Eastwind")
    edit(gateway, held, cents=7000)
    edit(gateway, held, "legal-approver", to="Southwind")

    shown = "First asked As edited cents 8400 7000 to Northwind Southwind"
    for path in (at(held), receipt_path(held), f"/batch/?id={held.id}&id={other.id}"):
        assert shown in read(path, "second-approver")
    file = gateway.client("auditor").get(receipt_path(held, download=True)).text
    assert receipts.verify(file).operation == held.id
    assert json.loads(json.loads(file)["shown"]["first_asked"])["cents"] == 8400

    gateway.reject(held.id, "second-approver")
    erasure.erase("default", Operation.objects.all(), actor="host", what="retention")
    assert "Northwind" not in read(at(held)) + read(receipt_path(held))


def test_a_sensitive_value_that_an_edit_replaced_stays_masked(gateway, agent, read):
    held = agent.call("bank_create_note", account="acme-hunter2", text="hunter2")
    edit(gateway, held, "approver", text="swordfish")
    edit(gateway, held, "approver", text="trustno1")

    preview = gateway.client("auditor").get(f"/api/v1/operations/{held.id}/").json()["preview"]

    assert preview["first_asked"] == {"account": "acme-••••••", "text": "••••••"}
    assert preview["now_asked"] == preview["first_asked"]
    revealed = gateway.client("second-approver").post(at(held) + "reveal/", follow=True)
    assert "text hunter2 trustno1" in text(revealed)


def test_an_edit_under_the_first_release_is_not_passed_off_as_the_first_request(
    gateway, agent, read
):
    held = set_limit(agent, 5)
    edit(gateway, held, limit=6)
    payload = Payload.objects.get(pk=held.id)
    payload.request = {k: v for k, v in payload.request.items() if k != "first_asked"}
    payload.save()

    edit(gateway, held, limit=7)

    for path in (at(held), receipt_path(held)):
        assert "What was first asked was not kept." in read(path)


def waiting_on(agent, held):
    return [each["code"] for each in agent.get(held.id).get("waiting_on", ())]


def test_a_request_says_when_it_has_lost_its_approvers(gateway, agent, read):
    held = pay(agent, 600_000)
    gateway.approve(held.id)
    assert waiting_on(agent, held) == []

    Membership.objects.filter(user__username="approver").update(groups=[])

    page = read(at(held), "operator")
    assert "Too few people can approve this now." in page and "no longer counts" in page
    assert "It waits for someone else" not in page
    assert "Too few approvers" in read("/", "operator")
    assert waiting_on(agent, held) == ["no_approver"]


def test_a_request_says_when_its_target_fails_until_it_recovers(gateway, bank, agent, read):
    held, other = set_limit(agent), pay(agent)
    bank.stop()
    gateway.approve(held.id)

    wait_for(lambda: waiting_on(agent, held) == ["target_unavailable"])
    page = read(at(held))
    assert "it waits for its target" in page and "About to run" not in page
    assert "about to be" not in agent.get(held.id)["next"]
    pinning.refresh("default", "bank")
    assert "The target bank was failing" in read(at(other)) and "Target failing" in read("/")

    bank.start()
    assert "waiting_on" not in gateway.settled(held.id)
    pinning.refresh("default", "bank")
    assert waiting_on(agent, other) == []


def test_a_request_says_when_its_target_is_suspended(gateway, bank, agent, read):
    held = set_limit(agent)
    bank.describe("close_account", "Now it does something else.")
    pinning.refresh("default", "bank")
    assert suspensions.state_of("default", "bank").suspended_at

    assert "The target bank is suspended." in read(at(held)) and "Target suspended" in read("/")
    assert waiting_on(agent, held) == ["target_suspended"]
    gateway.pin("bank")
    assert "suspended" not in read(at(held))


@pytest.mark.parametrize("order", [1, -1])
def test_whoever_shares_a_filled_seat_is_told_that_their_vote_adds_nothing(
    gateway, bank, agent, read, order
):
    delegate(gateway, "approver", "legal-approver")
    first, second = ["legal-approver", "approver"][::order]
    held = pay(agent, 600_000)
    gateway.approve(held.id, first)
    assert "Your seat is already filled." in read(at(held), second)

    gateway.approve(held.id, second)

    page = read(at(held), second)
    assert "1 of 2" in page and page.count("does not count: the seat was already filled") == 1
    assert "Your seat is already filled." in page and "Your approval is recorded" not in page
    for name in (first, "second-approver"):
        assert "Your seat" not in read(at(held), name)
    assert not bank.effects()
