from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from gateway.identity.models import User
from gateway.operations.actions import standing
from tests.support.passkeys import enrol

SIGNED = {"name": "signed", "when": 'tool == "send_payment"', "then": "approve", "signature": True}


@pytest.fixture
def key(gateway):
    return enrol("approver")


@pytest.fixture
def configure(gateway, bank):
    def install(*rules, **changes):
        rules = list(rules) or [SIGNED | changes]
        gateway.install(bank.configuration() | {"rules": rules}, {"bank-token": bank.token})

    return install


@pytest.fixture
def pay(gateway):
    def call(cents=100, **more):
        arguments = {"account": "acme-1", "to": "supplier", "cents": cents, **more}
        return gateway.agent().call("bank_send_payment", **arguments)

    return call


@pytest.fixture
def propose(gateway):
    until = timezone.now() + timedelta(days=1)

    def on(held, by="approver", **changes):
        terms = {
            "digest": gateway.operation(held.id).digest,
            "within": {"cents": {"min": 1, "max": 500}},
            "max_uses": 10,
            "max_amount_minor": 5000,
            "until": until,
        }
        return standing.propose(gateway.caller(by), held.id, **terms | changes)

    return on


@pytest.fixture
def browser_of(gateway):
    """Signed in at the address where passkeys work, with a sign-in that is not recent."""

    def signed_in(name):
        client = Client(HTTP_HOST=gateway.url.replace("http://127.0.0.1", "localhost"))
        client.force_login(User.objects.get(username=name))
        return client

    return signed_in


@pytest.fixture
def stolen_from(browser_of, monkeypatch):
    """The best sign-in that a thief could have: recent, and with a second factor."""
    now = timezone.now().timestamp()
    proof = [{"method": "password", "at": now}, {"method": "mfa", "type": "webauthn", "at": now}]
    monkeypatch.setattr("gateway.oauth.sessions.get_authentication_records", lambda *_: proof)
    return browser_of


def paid(bank):
    return len(bank.effects("send_payment"))
