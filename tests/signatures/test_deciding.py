"""What a signature must be, and that no way of deciding does without it."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import handles
from approvals.models import Decision, Signature, SigningKey, StandingVote
from audit import chain
from gateway.operations.actions import decisions, delegations, edits, standing, undo
from gateway.operations.checks import signatures, statements
from gateway.policy.refusals import Refusal
from tests.support.passkeys import enrol

from .conftest import SIGNED, paid

UNSIGNED = {"name": "plain", "when": 'tool == "send_payment"', "then": "approve"}


def refusal(action):
    with pytest.raises(Refusal) as raised:
        action()
    return raised.value


def challenge(gateway, held, by="approver"):
    return refusal(lambda: gateway.approve(held.id, by)).wanted.challenge()


def offer(gateway, held, signature, by="approver"):
    with signatures.offering(signature if isinstance(signature, str) else json.dumps(signature)):
        return gateway.approve(held.id, by)


def test_it_runs_once_it_is_signed(gateway, bank, key, configure, pay):
    configure()
    held = pay()
    unsigned = refusal(lambda: gateway.approve(held.id, second_factor=True))
    assert unsigned.code == "signature_required"
    assert not Decision.objects.exists()

    key.approve(gateway, held.id)

    assert gateway.settled(held.id)["status"] == "verified"
    assert paid(bank) == 1


def test_rejecting_takes_no_signature(gateway, configure, pay):
    configure()
    assert gateway.reject(pay().id).status == "rejected"


def test_a_signature_that_is_wrong_in_any_way_is_refused(
    gateway, bank, key, configure, pay, monkeypatch
):
    theirs = enrol("second-approver")
    configure()
    held, other = pay(), pay(200)
    asked, for_other = challenge(gateway, held), challenge(gateway, other)
    origin = asked["statement"]["origin"]
    in_my_name = theirs.sign(asked)
    in_my_name["credential"]["id"] = key.sign(asked)["credential"]["id"]
    with monkeypatch.context() as patch:
        patch.setattr(statements, "LIFETIME", timedelta(0))
        expired = challenge(gateway, held)
    wrong = [
        ("over something else", key.sign(for_other)),
        ("Wrong challenge", key.sign(for_other) | {"ticket": asked["ticket"]}),
        ("not by a passkey of yours", theirs.sign(asked)),
        ("not by a passkey of yours", theirs.sign(challenge(gateway, held, "second-approver"))),
        ("Invalid signature", in_my_name),
        ("Invalid origin", key.sign(asked, origin="http://localhost:1")),
        ("Invalid origin", key.sign(asked, origin=origin.replace("//", "//sub."))),
        ("top origin", key.sign(asked, framed=True)),
        ("verification required", key.sign(asked, verified=False)),
        ("expired", key.sign(expired)),
        ("not made here", key.sign(asked) | {"ticket": "x" + asked["ticket"]}),
        *(("not a passkey's", text) for text in ("null", "[", '{"credential": 1}', "[" * 70_000)),
    ]
    for why, signature in wrong:
        refused = refusal(lambda: offer(gateway, held, signature))  # noqa: B023
        assert (refused.code, why in refused.reason) == ("signature_invalid", True), refused.reason
    assert not Decision.objects.exists()
    assert len(gateway.events(kind="refused", code="signature_invalid")) == len(wrong)
    assert paid(bank) == 0


def test_a_nonce_is_spent(gateway, key, configure, pay):
    configure(quorum=2)
    held = pay()
    signature = key.sign(challenge(gateway, held))
    offer(gateway, held, signature)
    Decision.objects.update(voided_at=timezone.now())  # as a revocation does

    assert "used before" in refusal(lambda: offer(gateway, held, signature)).reason


def test_a_key_enrolled_after_the_request_cannot_sign_it(gateway, bank, key, configure, pay):
    configure()
    held = pay()
    late, only_late = enrol("approver"), enrol("second-approver")

    assert refusal(lambda: late.approve(gateway, held.id)).code == "signature_invalid"
    assert "added after" in refusal(lambda: only_late.approve(gateway, held.id)).reason
    assert paid(bank) == 0


def test_it_is_a_second_factor_and_a_recent_sign_in(gateway, bank, key, configure):
    configure({"name": "mfa", "when": "true", "then": "approve", "second_factor": True})
    held = gateway.agent().call("bank_close_account", account="acme-1")

    key.signed(lambda: gateway.approve(held.id, recent=False))

    gateway.settled(held.id)
    assert bank.is_closed("acme-1")


def test_after_an_edit_only_the_edited_digest_can_be_signed(gateway, bank, key, configure, pay):
    configure(when='tool == "set_limit"')
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
    before_the_edit = key.sign(challenge(gateway, held))
    caller, digest = gateway.caller("approver"), gateway.operation(held.id).digest

    with signatures.offering(json.dumps(before_the_edit)):
        edited = edits.edit_and_approve(caller, held.id, digest, {"limit": 7})

    assert (edited.status, edited.revision) == ("pending", 2)
    key.approve(gateway, held.id)
    gateway.settled(held.id)
    assert bank.limit("acme-1") == 7


def test_an_edit_does_not_take_a_request_out_of_the_rule(gateway, bank, configure):
    configure(when='tool == "set_limit" && args.limit > 100')
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=500)
    caller, digest = gateway.caller("approver"), gateway.operation(held.id).digest

    edited = edits.edit_and_approve(caller, held.id, digest, {"limit": 100})

    assert (edited.status, edited.revision) == ("pending", 2)
    assert refusal(lambda: gateway.approve(held.id)).code == "signature_required"
    assert not bank.effects("set_limit")


def test_one_steps_rule_holds_the_plan(gateway, bank, key, configure):
    configure()
    payment = {"account": "acme-1", "to": "supplier", "cents": 5}
    steps = [
        {"id": "a", "tool": "bank_set_limit", "arguments": {"account": "acme-2", "limit": 5}},
        {"id": "b", "tool": "bank_send_payment", "arguments": payment},
    ]
    held = gateway.agent().call("submit_plan", title="Both", steps=steps)

    key.approve(gateway, held.id)

    assert gateway.settled(held.id)["status"] == "verified"
    assert paid(bank) == 1


def test_a_delegate_and_an_escalation_group_sign_with_their_own_keys(
    gateway, bank, key, configure, pay
):
    theirs = enrol("legal-approver")
    configure(SIGNED | {"approvers": ["finance"], "escalate": {"after": "1h", "to": ["legal"]}})
    now = timezone.now()
    to = gateway.caller("legal-approver").user_id
    period = {"starts_at": now, "ends_at": now + timedelta(days=1)}
    lent = key.signed(lambda: delegations.delegate(gateway.caller("approver"), to, **period))
    first = pay()
    theirs.approve(gateway, first.id)
    gateway.settled(first.id)

    delegations.end(gateway.caller("approver"), lent.pk)
    second = gateway.operation(pay(200).id)
    second.demands[0]["escalated"], second.audience = True, "|finance|legal|"
    second.save(update_fields=["demands", "audience"])
    theirs.approve(gateway, second.id)
    gateway.settled(second.id)
    assert paid(bank) == 2


def test_a_possible_duplicate_and_an_undo_are_signed_too(gateway, bank, key, configure, pay):
    configure(when='class != "read"')
    pay()
    twin = pay(counterseal_key="again")
    assert gateway.operation(twin.id).duplicate_of
    assert refusal(lambda: gateway.approve(twin.id)).code == "signature_required"

    held = gateway.agent().call("bank_set_limit", account="acme-2", limit=5)
    key.approve(gateway, held.id)
    gateway.settled(held.id)
    inverse = undo.undo(gateway.caller("operator"), held.id)
    assert refusal(lambda: gateway.approve(inverse.id)).code == "signature_required"
    assert bank.limit("acme-2") == 5


def test_what_waits_when_the_rule_comes_does_not_run_unsigned(gateway, bank, configure, pay):
    configure(UNSIGNED)
    pending, approved = pay(), pay(200)
    with gateway.worker.stopped():
        gateway.approve(approved.id)
        gateway.apply(bank.configuration() | {"rules": [UNSIGNED | {"signature": True}]})

    assert {gateway.settled(each.id)["code"] for each in (pending, approved)} == {"rules_changed"}
    assert paid(bank) == 0


def test_a_standing_approval_from_before_the_rule_covers_nothing(
    gateway, bank, configure, pay, propose
):
    configure(UNSIGNED | {"quorum": 2})
    proposed = propose(pay())
    gateway.apply(bank.configuration() | {"rules": [UNSIGNED | {"signature": True}]})
    standing.endorse(gateway.caller("second-approver"), proposed.pk)

    assert pay(200).status == "pending"
    assert paid(bank) == 0


def test_each_voter_signs_a_standing_approvals_terms(gateway, bank, key, configure, pay, propose):
    theirs = enrol("second-approver")
    configure(quorum=2)
    held = pay()
    for_the_request = key.sign(challenge(gateway, held))
    for_ten = key.sign(refusal(lambda: propose(held)).wanted.challenge())
    for signature in (for_the_request, for_ten):
        with signatures.offering(json.dumps(signature)):
            assert refusal(lambda: propose(held, max_uses=11)).code == "signature_invalid"

    proposed = key.signed(lambda: propose(held))
    theirs.signed(lambda: standing.endorse(gateway.caller("second-approver"), proposed.pk))
    assert gateway.settled(pay(200).id)["status"] == "verified"

    type(proposed).objects.update(max_uses=1000)
    assert pay(300).status == "pending"
    assert paid(bank) == 1


@pytest.mark.parametrize("forgery", ["unsigned", "borrowed", "altered", "own key"])
def test_a_vote_written_into_the_database_does_not_run(gateway, bank, key, configure, pay, forgery):
    configure()
    genuine = pay(1)
    key.approve(gateway, genuine.id)
    gateway.settled(genuine.id)
    operation, signature = gateway.operation(pay().id), Signature.objects.get()
    if forgery == "altered":
        signature.statement = signature.statement.replace(genuine.id, operation.id).replace(
            gateway.operation(genuine.id).digest, operation.digest
        )
    elif forgery == "own key":
        asked, intruder = challenge(gateway, operation), enrol("operator")
        signature.key = SigningKey.objects.last()
        signature.key.person_id = SigningKey.objects.first().person_id
        signature.key.enrolled_at -= timedelta(days=1)
        signature.key.save()
        signature.statement = json.dumps(asked["statement"])
        signature.assertion = intruder.sign(asked)["credential"]["response"]
    signature.save()
    person = gateway.caller("approver").user_id

    with chain.writing("default"):
        Decision.objects.create(
            workspace="default",
            operation=operation,
            approver_id=person,
            digest=operation.digest,
            decision="approve",
            second_factor=True,
            signature=None if forgery == "unsigned" else signature,
        )
        handles.approve(operation, actor=person, approvers=[person])

    assert gateway.settled(operation.id)["code"] == "approval_revoked"
    assert paid(bank) == 1


def test_removing_a_key_ends_what_it_signed_and_has_not_run(
    gateway, bank, key, configure, pay, propose
):
    configure()
    held = pay()
    given = key.signed(lambda: propose(held))
    with gateway.worker.stopped():
        key.approve(gateway, held.id)
        key.stored.delete()

    assert gateway.settled(held.id)["code"] == "approval_revoked"
    assert StandingVote.objects.get(standing=given).standing.status == "ended"
    assert paid(bank) == 0


def test_the_api_says_what_to_sign_and_takes_the_answer(
    gateway, bank, key, configure, pay, browser_of
):
    configure()
    held, client = pay(), browser_of("approver")
    body = {"decision": "approve", "digest": gateway.operation(held.id).digest}

    def post(**more):
        address = f"/api/v1/operations/{held.id}/decisions/"
        return client.post(address, body | more, content_type="application/json")

    refused = post()
    assert (refused.status_code, refused.json()["code"]) == (403, "signature_required")
    assert post(signature={}).json()["code"] == "signature_invalid"
    assert paid(bank) == 0
    assert post(signature=key.sign(refused.json()["signing"])).status_code == 201
    gateway.settled(held.id)
    assert paid(bank) == 1
    assert decisions.was_made(gateway.caller("approver"), held.id, **body)
