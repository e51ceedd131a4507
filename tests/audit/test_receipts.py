import copy
import json

import pytest
from django.db import connection

from audit import checkpoints, notes, receipts
from audit.errors import Invalid
from gateway.operations.actions import edits

from . import outsider
from .helpers import ask, environment, fill, finish, receipt_of, rehashed, run_apart
from .unguarded import unguarded

IBAN = "DE89370400440532013000"


def key():
    return checkpoints.signer("default").public


def places(value, path=()):
    if isinstance(value, dict | list) and value:
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, name))
    else:
        yield path


def altered(receipt, path, value):
    changed = holder = copy.deepcopy(receipt)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = value
    return changed


def resigned(receipt):
    """As a server that lies, with the real key, would issue it."""
    signature = checkpoints.signer("default").sign(receipts.signed_text(receipt))
    return json.dumps({**receipt, "signature": signature})


def test_a_receipt_tells_the_whole_story_and_checks_offline(installed, tmp_path):
    fill(600)
    operation_id = finish(installed, ask(installed), comment="Agreed")
    text = receipt_of(installed, operation_id)
    receipt = json.loads(text)
    assert receipt["request"]["arguments"]["limit"]["json"] == "4711"
    assert receipt["request"]["before"]["json"] == '{"limit":1000}'
    assert receipt["shown"]["summary"] == "Set the card limit of acme-1 to 4711"
    assert receipt["outcome"]["observed"] == '{"limit":4711}'
    (decision,) = receipt["decisions"]
    assert (receipt["people"][decision["approver"]], decision["comment"]) == ("approver", "Agreed")
    assert decision["digest"] == receipt["digest"]
    outsider.check_receipt(text, str(key()))
    assert installed.events(kind="audit.receipt", operation=operation_id)

    (tmp_path / "receipt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    (tmp_path / "key").write_text(f"{key()}\n")
    command = [environment(tmp_path / "none"), "audit", "verify-receipt", tmp_path / "receipt"]
    done = run_apart(*command, "--key", tmp_path / "key")
    assert done.returncode == 0, done.stderr
    assert "is verified" in done.stdout and "Approved by: approver" in done.stdout
    assert "NOT checked" not in done.stdout and "NOT checked" in run_apart(*command).stdout
    assert not (tmp_path / "none").exists()


def test_no_part_of_a_receipt_can_be_changed(installed):
    receipt = json.loads(receipt_of(installed, finish(installed, ask(installed))))
    for path in places(receipt):
        for value in ("x", [{}], float("inf")):
            with pytest.raises(Invalid):
                receipts.verify(json.dumps(altered(receipt, path, value)), key())
    with pytest.raises(Invalid, match="after it was signed"):
        receipts.verify(json.dumps({**receipt, "events": receipt["events"][1:]}), key())
    with pytest.raises(Invalid, match="not signed by this key"):
        receipts.verify(json.dumps(receipt), notes.Signer(key().name, b"x" * 32).public)


def test_even_the_server_cannot_sign_a_story_that_the_chain_does_not_tell(installed):
    other = json.loads(receipt_of(installed, ask(installed, "acme-2")))
    receipt = json.loads(receipt_of(installed, finish(installed, ask(installed))))
    assert receipts.verify(resigned(receipt), key()).status == "verified"
    salt = receipt["request"]["arguments"]["limit"]["salt"]
    forged = rehashed(receipt["events"][1]["event"], actor="usr_other")
    for path, value, message in [
        (("request", "arguments", "limit", "json"), "1", "argument 'limit'"),
        (("request", "arguments", "limit"), {"salt": salt + "47", "json": "11"}, "'limit'"),
        (("request", "before", "json"), '{"limit":1}', "state before"),
        (("request", "arguments"), {}, "arguments are not"),
        (("request",), other["request"], "not the one that the operation's digest"),
        (("digest",), other["digest"], "digest is not"),
        (("status",), "rejected", "status is not"),
        (("operation",), other["operation"], "another operation"),
        (("events", 1, "event"), forged, "not in the tree"),
        (("events",), receipt["events"][::-1], "out of order"),
    ]:
        lie = resigned(altered(receipt, path, value))
        with pytest.raises(Invalid, match=message):
            receipts.verify(lie, key())
        with pytest.raises(AssertionError):
            outsider.check_receipt(lie, str(key()))


def test_a_sensitive_argument_is_withheld_and_the_digest_still_checks(installed):
    held = installed.agent().call("bank_send_payment", account="acme-1", to=IBAN, cents=5)
    finish(installed, held.id)
    for reader in ("operator", "approver", "auditor"):
        text = receipt_of(installed, held.id, reader)
        assert receipts.verify(text, key()).withheld == ["argument 'to'"]
        page = installed.client(reader).get(f"/audit/receipts/{held.id}/").text
        assert "withheld" in page and IBAN not in text + page


def test_a_requester_who_may_not_read_gets_no_state_from_a_receipt(installed, bank):
    installed.configuration["grants"][0]["classes"] = ["write"]
    installed.apply(installed.configuration)
    bank.change_limit("acme-1", 987654321)
    operation_id = ask(installed)
    installed.reject(operation_id)
    text = receipt_of(installed, operation_id, "operator")
    page = installed.client("operator").get(f"/audit/receipts/{operation_id}/").text
    assert "987654321" not in text + page
    assert receipts.verify(text, key()).withheld == ["the state before"]
    assert "987654321" in receipt_of(installed, operation_id, "approver")


def test_edited_denied_and_unreviewed_operations_have_receipts_too(installed):
    edited = ask(installed)
    digest = installed.operation(edited).digest
    edits.edit(installed.caller("approver"), edited, digest, {"limit": 7})
    assert '"json": "7"' in receipt_of(installed, finish(installed, edited, by="second-approver"))
    for then, status in (("allow", "verified"), ("deny", "denied")):
        rules = [{"name": "all", "when": "class == 'write'", "then": then}]
        installed.apply({**installed.configuration, "rules": rules})
        report = receipts.verify(receipt_of(installed, ask(installed, f"acme-{then}")), key())
        assert (report.status, report.approvers, report.withheld) == (status, [], [])


def test_someone_elses_receipt_looks_like_a_missing_one(installed):
    operation_id = ask(installed)
    for name in ("teammate", "outsider"):
        client = installed.client(name)
        for wanted in (operation_id, "op_missing"):
            assert client.get(f"/audit/receipts/{wanted}/").status_code == 404
            assert client.get(f"/audit/receipts/{wanted}/download/").status_code == 404
    assert not installed.events(kind="audit.receipt")


def test_no_receipt_is_signed_when_the_database_contradicts_the_chain(installed):
    operation_id = finish(installed, ask(installed))
    receipt_of(installed, operation_id)
    with unguarded():
        connection.cursor().execute("UPDATE audit_event SET line = replace(line, 'assistant', 'x')")
    response = installed.client("auditor").get(f"/audit/receipts/{operation_id}/download/")
    assert response.status_code == 409 and "was changed" in response.text
