"""Enrolment, and the choice to sign always."""

import json
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from django.utils import timezone
from fido2.utils import websafe_decode

from approvals.models import SigningKey
from gateway.identity import people
from gateway.identity.errors import Mistake
from gateway.oauth import recovery
from gateway.operations.actions import delegations
from gateway.operations.checks import passkeys, signatures
from gateway.operations.control import enrolment
from gateway.site import storage
from tests.support.pages import Page
from tests.support.passkeys import SoftwareKey, enrol

from .conftest import paid

PLAIN = {"name": "plain", "when": 'class != "read"', "then": "approve"}


@pytest.fixture
def always(gateway, key):
    key.signed(lambda: enrolment.set_always(gateway.caller("approver"), True))
    return lambda: passkeys.signs_always(key.stored.user_id)


@pytest.fixture
def stolen(stolen_from):
    return stolen_from("approver")


@pytest.mark.parametrize(
    ("public", "origin"),
    [
        ("https://seal.example:443", "https://seal.example"),
        ("https://seal.example:8443", "https://seal.example:8443"),
        ("http://127.0.0.1:8000", "http://localhost:8000"),
        ("http://[::1]:8000", "http://localhost:8000"),
        ("http://seal.example", ""),
        ("https://192.0.2.1", ""),
    ],
)
def test_where_people_sign(settings, public, origin):
    settings.PUBLIC_URL = public
    assert passkeys.origin() == origin


def test_someone_who_signs_always_cannot_approve_without(
    gateway, bank, key, always, configure, pay
):
    configure(PLAIN)
    held = pay()
    with pytest.raises(signatures.Unsigned):
        gateway.approve(held.id, second_factor=True)
    assert paid(bank) == 0

    key.approve(gateway, held.id)
    gateway.settled(held.id)
    gateway.settled(gateway.approve(pay(2).id, "second-approver").id)
    assert paid(bank) == 2


def test_a_sign_in_cannot_turn_it_off(key, always, stolen):
    asked = Page(stolen.get("/signing/")).form("/signing/").send(stolen, always="off")
    assert asked.status_code == 403
    assert SoftwareKey().answer(stolen, asked).status_code == 403
    assert always()

    assert key.answer(stolen, asked).status_code == 302
    assert not always()


def test_a_sign_in_cannot_remove_the_key(key, always, stolen):
    address = f"/accounts/2fa/webauthn/keys/{key.stored.pk}/remove/"
    asked = stolen.post(address)
    assert (asked.status_code, stolen.delete(address).status_code) == (403, 403)
    assert always()

    key.answer(stolen, asked)
    assert not Authenticator.objects.exists()
    assert not always()


def test_a_sign_in_cannot_add_a_key(key, always, stolen):
    page = stolen.get("/accounts/2fa/webauthn/add/")
    challenge = page.context["js_data"]["creation_options"]["publicKey"]["challenge"]
    new = SoftwareKey()
    credential = json.dumps(new.register(websafe_decode(challenge), passkeys.origin()))

    asked = Page(page).form("credential").send(stolen, credential=credential)
    assert new.answer(stolen, asked).status_code == 403
    assert SigningKey.objects.count() == 1

    key.answer(stolen, asked)
    key.stored.delete()
    assert (passkeys.live().count(), always()) == (1, True)


def test_a_sign_in_cannot_lend_the_seat(gateway, key, always):
    now, to = timezone.now(), gateway.caller("legal-approver").user_id
    period = {"starts_at": now, "ends_at": now + timedelta(days=1)}
    key.signed(lambda: delegations.delegate(gateway.caller("approver"), to, **period))
    assert len(gateway.events(kind="delegation.given")) == 1


def test_only_the_host_resets_a_lost_key(gateway, key, always):
    with pytest.raises(Mistake, match="on the host"):
        recovery.remove_second_factors(key.stored.user, actor=gateway.caller("admin").user_id)
    assert always()
    recovery.remove_second_factors(key.stored.user, actor="host")
    assert not always()


def test_an_earlier_key_is_enrolled_once_and_dated_now(gateway, bank, configure, pay):
    old = enrol("approver", announce=False)
    Authenticator.objects.update(created_at=timezone.now() - timedelta(days=400))
    configure()
    started = timezone.now()

    storage.prepare(upgrade=True)
    enrolment.enrol_earlier_passkeys()

    (event,) = gateway.events(kind="passkey.enrolled")
    assert (event["what"], event["actor"]) == ("found", "system")
    assert SigningKey.objects.get().enrolled_at >= started
    gateway.settled(old.approve(gateway, pay().id).id)
    assert paid(bank) == 1


def test_joining_a_workspace_enrols_the_key_there(gateway, key):
    people.assign("elsewhere", key.stored.user, roles=["approver"], groups=[], actor="host")
    assert len(gateway.events("elsewhere", kind="passkey.enrolled")) == 1
