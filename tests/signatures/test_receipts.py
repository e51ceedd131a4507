import copy
import json

import pytest
from click.testing import CliRunner

from approvals import erasure
from approvals.models import Operation
from audit import approver_keys, checkpoints, receipts
from audit.errors import Invalid
from gateway.operations.control import enrolment
from gateway.operations.reports import receipt_signatures
from gateway.operations.reports.receipts import issue
from gateway.site.cli import audit
from tests.support.pages import Page
from tests.support.passkeys import challenge_in, enrol

from .conftest import paid


@pytest.fixture
def receipt(gateway):
    def of(held):
        gateway.settled(held.id)
        return issue(gateway.caller("auditor"), held.id, form="json").content

    return of


@pytest.fixture
def keys_of(gateway):
    return lambda name: enrolment.public_keys("default", gateway.caller(name).user_id)


def resigned(content):
    """As a dishonest server would issue it."""
    signature = checkpoints.signer("default").sign(receipts.signed_text(content))
    return json.dumps(content | {"signature": signature})


def test_it_is_checked_offline_with_the_approvers_own_keys(
    gateway, key, configure, pay, receipt, keys_of, browser_of, tmp_path
):
    enrol("second-approver")
    configure()
    held = pay()
    key.approve(gateway, held.id)
    (tmp_path / "receipt").write_text(json.dumps(receipt(held)))
    (tmp_path / "mine").write_bytes(browser_of("approver").get("/signing/keys/").content)
    (tmp_path / "theirs").write_text(keys_of("second-approver"))

    def verify(*names):
        given = [f"--approver-key={tmp_path / name}" for name in names]
        return CliRunner().invoke(
            audit.command, ["verify-receipt", str(tmp_path / "receipt"), *given]
        )

    assert "the server's word: give --approver-key" in verify().output
    confirmed = verify("theirs", "mine")
    assert confirmed.exit_code == 0
    assert "approver signed this digest at http://localhost:" in confirmed.output
    assert "with the key that you gave" in confirmed.output
    assert (verify("theirs").exit_code, verify("receipt").exit_code) == (1, 1)


def test_an_unsigned_approval_is_not_confirmed_by_a_key(
    gateway, key, configure, pay, receipt, keys_of
):
    configure(signature=False)
    text = json.dumps(receipt(gateway.approve(pay().id)))

    assert receipts.verify(text).approvers == ["approver"]
    with pytest.raises(Invalid, match="is not signed"):
        receipts.verify(text, None, approver_keys.parse(keys_of("approver")))


def test_the_servers_own_key_cannot_move_or_drop_a_signature(gateway, key, configure, pay, receipt):
    theirs = enrol("second-approver")
    configure()
    first, second = pay(), pay(200)
    key.approve(gateway, first.id)
    theirs.approve(gateway, second.id)
    gateway.settled(second.id)
    true = receipt(first)
    # With proofs under the same checkpoint, so that only what it says is wrong.
    size = int(true["checkpoint"].splitlines()[1])
    (other,) = receipt_signatures.of(gateway.operation(second.id), [(size, "")], size)["signatures"]
    (own,) = true["signatures"]
    forged = [[], [other], *([own | {part: other[part]}] for part in own)]
    longer = copy.deepcopy(own)
    longer["statement"]["expires_at"] = "2999-01-01T00:00:00+00:00"

    assert receipts.verify(resigned(true)).signers
    for signatures in (*forged, [longer]):
        with pytest.raises(Invalid):
            receipts.verify(resigned(true | {"signatures": signatures}))


def test_a_server_that_enrols_a_key_of_its_own_is_found_out(
    gateway, key, configure, pay, receipt, keys_of
):
    known, forged = approver_keys.parse(keys_of("approver")), enrol("approver")
    configure()
    text = json.dumps(receipt(forged.approve(gateway, pay().id)))

    assert receipts.verify(text).signers
    with pytest.raises(Invalid, match="not signed by a key that was given"):
        receipts.verify(text, None, known)


def test_a_server_that_drops_a_vote_with_its_signature_is_found_out(
    gateway, key, configure, pay, receipt, keys_of
):
    configure()
    true = receipt(key.approve(gateway, pay().id))
    rest = [each for each in true["events"] if each["event"]["kind"] != "operation.decided"]
    text = resigned(true | {"events": rest, "signatures": []})

    assert not receipts.verify(text).signers
    with pytest.raises(Invalid, match="is not signed"):
        receipts.verify(text, None, approver_keys.parse(keys_of("approver")))


def test_it_outlives_the_key_and_the_content(gateway, key, configure, pay, receipt, keys_of):
    configure()
    held, known = pay(), approver_keys.parse(keys_of("approver"))
    gateway.settled(key.approve(gateway, held.id).id)
    key.stored.delete()
    erasure.erase("default", Operation.objects.all(), actor="host")

    assert receipts.verify(json.dumps(receipt(held)), None, known).approvers == ["approver"]
    assert f"# {known[0]}" in keys_of("approver")


def test_a_batch_takes_one_signature_and_its_receipts_keep_apart(
    gateway, bank, key, configure, pay, receipt, browser_of
):
    configure()
    client = browser_of("approver")
    held = [pay(100 + n, to=f"payee-{n}") for n in range(3)]
    chosen = [f"{each.id}:{gateway.operation(each.id).digest}" for each in held]

    asked = client.post("/batch/", {"decision": "approve", "chosen": chosen[:2]})
    assert paid(bank) == 0
    signature = json.dumps(key.sign(challenge_in(asked.text)))
    client.post("/batch/", {"decision": "approve", "chosen": chosen, "signature": signature})

    assert gateway.operation(held[2].id).status == "pending"
    text = json.dumps(receipt(held[0]))
    assert receipts.verify(text).signers
    assert "payee-0" in text and "payee-1" not in text
    assert receipt(held[1])["status"] == "verified"
    assert paid(bank) == 2


def test_one_signature_gives_a_standing_approval_and_approves_its_request(
    gateway, bank, key, configure, pay, receipt, keys_of, browser_of, tmp_path
):
    configure()
    held, client = pay(), browser_of("approver")
    form = Page(client.get(f"/operations/{held.id}/standing/")).form("max_uses")

    limits = {name: "same" for name, value in form.fields.items() if not value}
    asked = form.send(client, approve="on", total="10", **limits)
    assert key.answer(client, asked).status_code == 302

    known = approver_keys.parse(keys_of("approver"))
    (direct,) = receipts.verify(json.dumps(receipt(held)), None, known).signers
    covered = receipt(pay(counterseal_key="again"))
    (beforehand,) = receipts.verify(json.dumps(covered), None, known).signers
    assert (direct.standing, beforehand.standing, paid(bank)) == (False, True, 2)

    (tmp_path / "receipt").write_text(json.dumps(covered))
    (tmp_path / "keys").write_text(keys_of("approver"))
    command = ["verify-receipt", f"{tmp_path}/receipt", f"--approver-key={tmp_path}/keys"]
    said = CliRunner().invoke(audit.command, command).output
    assert "bounds is the server's word" in said
    assert "confirm" not in said
