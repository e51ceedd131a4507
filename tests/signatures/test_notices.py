"""The owner hears of a passkey that their sign-in added, whatever is done afterwards."""

import json

from fido2.utils import websafe_decode

from gateway.operations.checks import passkeys
from tests.notifications.conftest import _mailpit, mailpit  # noqa: F401
from tests.notifications.support import deliver, later
from tests.push.conftest import phone_of, service  # noqa: F401
from tests.support.pages import Page
from tests.support.passkeys import SoftwareKey, enrol


def add_and_remove(tab):
    page = tab.get("/accounts/2fa/webauthn/add/")
    challenge = page.context["js_data"]["creation_options"]["publicKey"]["challenge"]
    credential = json.dumps(SoftwareKey().register(websafe_decode(challenge), passkeys.origin()))
    Page(page).form("credential").send(tab, credential=credential)
    tab.post(f"/accounts/2fa/webauthn/keys/{passkeys.live().get().authenticator}/remove/")
    assert not passkeys.live().exists()


def test_by_mail(gateway, stolen_from, mailpit):  # noqa: F811
    gateway.apply({"notifications": {"mail": mailpit.channel(events=["unknown"])}})
    add_and_remove(stolen_from("approver"))
    later(minutes=1)
    deliver()

    ((name, mail),) = mailpit.take().items()
    assert name == "approver"
    assert "New passkey" in mail["Subject"]
    assert f"{gateway.url}/accounts/2fa/" in mail["Text"]


def test_by_push(gateway, stolen_from, phone_of):  # noqa: F811
    phone, colleagues = phone_of("approver"), phone_of("second-approver")
    add_and_remove(stolen_from("approver"))
    deliver()

    assert [push["title"] for push in phone.take()] == ["A passkey was added to your account"]
    assert colleagues.take() == []


def test_in_the_inbox(gateway, browser_of):
    first, second, client = enrol("approver"), enrol("approver"), browser_of("approver")
    second.stored.delete()
    assert "If it is not yours, remove it" in client.get("/").text
    first.stored.delete()
    assert "It has been removed." in client.get("/").text
    assert "A passkey was added" not in browser_of("second-approver").get("/").text
