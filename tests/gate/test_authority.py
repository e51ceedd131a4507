"""Authority is checked when it is used, and ending it depends on nothing else."""

import base64
import html
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from approvals.models import Payload
from gateway.config.contracts import Contract
from gateway.identity import people
from gateway.operations.actions import edits
from gateway.operations.call.masking import MASK, Mask
from gateway.operations.control import revocation
from gateway.operations.reports import review
from tests.gate.rules import ALLOW, refused

DAMAGE = dict.fromkeys(["request_sealed", "card_sealed", "reason_sealed"], b"damaged")


@pytest.mark.parametrize(
    ("kind", "name"), [("operator", "operator"), ("operator", "teammate"), ("writes", "")]
)
def test_a_row_that_cannot_be_decrypted_stops_no_revocation(
    gateway, bank, configure, set_limit, kind, name
):
    configure()
    damaged, theirs = set_limit(1), set_limit(2, by=gateway.agent(name or "operator"))
    Payload.objects.filter(pk=damaged.id).update(**DAMAGE)
    admin = gateway.client("admin")
    assert gateway.client("approver").get("/").status_code == 200
    assert "cannot be decrypted" in admin.get(f"/operations/{damaged.id}/").text
    assert admin.get("/control/revoke/", {"kind": kind, "name": name}).status_code == 200

    assert admin.post("/control/revoke/", {"kind": kind, "name": name}).status_code < 400

    assert gateway.operation(theirs.id).status == "revoked"
    assert gateway.operation(damaged.id).status == ("stale" if name == "teammate" else "revoked")
    assert [each.kind for each in revocation.in_force("default")] == [kind]


def test_a_damaged_write_under_way_does_not_hold_its_resource(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request")
    lost = set_limit(1)
    Payload.objects.filter(pk=lost.id).update(**DAMAGE)

    assert set_limit(2).status == "verified"


ENDINGS = {
    "operator": lambda gateway: revocation.revoke("default", "operator", "operator", actor="host"),
    "agent": lambda gateway: revocation.revoke("default", "agent", "assistant", actor="host"),
    "target": lambda gateway: revocation.revoke("default", "target", "bank", actor="host"),
    "group": lambda gateway: people.assign(
        "default",
        people.find("default", "operator").user,
        roles=["operator"],
        groups=[],
        actor="host",
    ),
}


def read_during(gateway, bank, change):
    bank.change_limit("acme-1", 424242)
    gateway.agent().call("bank_get_account", account="acme-1")  # as in a process that is in use
    bank.fault("get_account", "hang_after")
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(gateway.agent().call, "bank_get_account", account="acme-1")
        bank.wait_until_hanging()
        change(gateway)
        bank.release()
        return reading.result()


@pytest.mark.parametrize("later_calls", [0, 2])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_read_in_flight_is_not_given_to_someone_who_lost_it(
    gateway, bank, configure, ending, later_calls
):
    configure()
    colleague = gateway.agent("teammate", "helper")

    def change(gateway):
        ENDINGS[ending](gateway)
        for _ in range(later_calls):
            colleague.call("bank_get_account", account="acme-2")

    reply = read_during(gateway, bank, change)

    assert reply.status == "denied" and "424242" not in json.dumps(reply.body)
    assert gateway.events(kind="refused", tool="get_account")


def test_a_read_in_flight_survives_a_change_that_is_not_about_it(gateway, bank, configure):
    configure()

    reply = read_during(
        gateway, bank, lambda _: revocation.revoke("default", "writes", actor="host")
    )

    assert reply.data["limit"] == 424242


def edit(gateway, held, by="approver", **changes):
    return edits.edit(gateway.caller(by), held.id, gateway.operation(held.id).digest, changes)


@pytest.mark.parametrize("contract", [{}, {"editable": ["limit"]}, {"resource": "acme-any"}])
def test_an_edit_is_no_way_to_read_another_resource(gateway, bank, configure, set_limit, contract):
    configure(contracts={"set_limit": contract})
    bank.change_limit("acme-2", 424242)
    held = set_limit()

    with refused("forbidden"):
        edit(gateway, held, account="acme-2", limit=6)

    seen = review.of(gateway.caller("approver"), gateway.operation(held.id))
    assert (seen.before, seen.edits) == ({"limit": 1000}, [])


def test_an_editable_resource_can_be_changed(gateway, configure, set_limit):
    configure(contracts={"set_limit": {"editable": ["account"]}})

    edited = edit(gateway, set_limit(), account="acme-2", limit=6)

    assert edited.payload.card["resources"] == ["acme-2"]


def test_an_editor_who_may_read_the_new_resource_can_name_it(gateway, configure, set_limit):
    grant = {"target": "bank", "classes": ["read", "write"]}
    theirs = {**grant, "to": "user:reader", "classes": ["read"], "resources": ["acme-2"]}
    configure(grants=[{**grant, "to": "group:staff", "resources": ["acme-*"]}, theirs])
    gateway.add("reader", ["approver", "operator"])
    held = set_limit()

    with refused("forbidden"):
        edit(gateway, held, by="reader", account="acme-3")
    assert edit(gateway, held, by="reader", account="acme-2").revision == 2


def test_a_sensitive_value_is_masked_in_every_kind_of_block():
    value = "4111-1111-1111"
    blob = base64.b64encode(f"card {value}".encode()).decode()
    body = {
        "content": [
            {"type": "text", "text": "ok", "_meta": {"echo": value}},
            {"type": "resource", "resource": {"uri": f"card:{value}", "text": value}},
            {"type": "resource", "resource": {"uri": "card:1", "blob": blob}},
            {"type": "resource_link", "uri": "card:1", "name": value},
        ],
        "_meta": {"request": {"card": value}},
        "isError": False,
    }

    masked = Mask(Contract(sensitive=["card"]), {"card": value}).over_result(body)

    assert value not in json.dumps(masked)
    assert base64.b64decode(masked["content"][2]["resource"]["blob"]).decode() == f"card {MASK}"
    assert [block["type"] for block in masked["content"]] == [b["type"] for b in body["content"]]
    assert (masked["_meta"], masked["isError"]) == ({"request": {"card": MASK}}, False)


@pytest.mark.parametrize("spell", [lambda text: json.dumps(text)[1:-1], quote, html.escape])
def test_a_sensitive_value_is_masked_where_it_is_escaped(spell):
    value = "pässwört <12345>"
    body = {"content": [{"type": "text", "text": f"Got {spell(value)}."}]}

    masked = Mask(Contract(sensitive=["word"]), {"word": value}).over_result(body)

    assert masked["content"][0]["text"] == f"Got {MASK}."
