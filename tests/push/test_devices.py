"""Whose a device is, what ends it, and what is refused as one."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.notifications.models import Device, PushKey
from gateway.notifications.push import devices, notes, subscriptions, vapid
from gateway.oauth import sessions
from gateway.oauth.models import BrowserSession
from gateway.operations.control import revocation
from gateway.site import rotation
from tests.notifications.support import FINANCE, deliver, later

from .support import Phone, encoded


def expire_sign_ins():
    BrowserSession.objects.update(expire_date=timezone.now() - timedelta(seconds=1))


def change_password():
    user = User.objects.get(username="approver")
    user.set_password("quite another password")
    user.save()


def revoke_and_restore():
    revocation.revoke("default", "operator", "approver", actor="host")
    revocation.restore("default", "operator", "approver", actor="host")


ENDINGS = {
    "signed out": lambda phone: phone.browser.post("/accounts/logout/"),
    "removed": lambda phone: phone.browser.post(f"/devices/{phone.id}/remove/"),
    "revoked": lambda phone: revoke_and_restore(),
    "expired": lambda phone: expire_sign_ins(),
    "recovered": lambda phone: sessions.end_all(Device.objects.get().user_id),
    "new password": lambda phone: change_password(),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_push_ends_with_the_sign_in_even_for_what_is_in_the_outbox(
    configure, service, phone_of, pay, ending
):
    configure(FINANCE)
    phone, service.status = phone_of("approver"), 503
    pay(1)
    deliver()
    assert len(phone.take()) == 1
    pay(2)
    ENDINGS[ending](phone)
    pay(3)
    service.status = 201
    for _ in range(2):
        later(minutes=1)
        deliver()
    assert phone.take() == []
    assert Device.objects.exists() == (ending in ("expired", "recovered", "new password"))


def test_signing_out_leaves_their_other_devices(configure, phone_of, pay):
    configure(FINANCE)
    laptop, phone = phone_of("approver"), phone_of("approver")
    laptop.browser.post("/accounts/logout/")
    pay()
    deliver()
    assert (len(laptop.take()), len(phone.take())) == (0, 1)


def test_it_goes_on_when_the_same_person_signs_in_there_again(gateway, configure, phone_of, pay):
    configure(FINANCE)
    phone = phone_of("approver")
    expire_sign_ins()
    browser = gateway.client("approver")
    assert "Paused" in browser.get("/devices/").text
    pay(1)
    deliver()
    assert phone.take() == []

    assert phone.check(browser)["device"] == phone.id
    BrowserSession.objects.filter(pk=browser.session.session_key).update(
        expire_date=timezone.now() + timedelta(minutes=5)
    )
    pay(2)
    deliver()
    assert [push["count"] for push in phone.take()] == [2]
    assert 0 < int(phone.requests[0][0]["TTL"]) <= 300


def test_a_device_is_warned_once_before_its_sign_in_ends_and_can_keep_it(gateway, phone_of):
    phone, laptop = phone_of("approver"), phone_of("approver")
    BrowserSession.objects.filter(pk=phone.browser.session.session_key).update(
        expire_date=timezone.now() + timedelta(minutes=20)
    )
    for _ in range(2):
        notes.warn_of_ending_sign_ins()
        deliver()
        later(minutes=5)
    (warning,) = phone.take()
    assert (warning["title"], laptop.take()) == ("Push will pause soon", [])

    confirmed = phone.browser.post(warning["url"], {"password": gateway.password})
    assert confirmed["Location"] == "/devices/"
    phone.check(phone.browser)
    until = devices.signed_in_until(Device.objects.get(pk=phone.id))
    assert until > timezone.now() + timedelta(hours=23)


@pytest.mark.parametrize("who", ["legal-approver", "newcomer"])
def test_another_person_at_the_same_browser_ends_it(gateway, configure, phone_of, pay, who):
    """The first one's cookie was lost, so their sign-in still stands."""
    configure(FINANCE)
    phone = phone_of("approver")
    pay()
    assert phone.check(gateway.client(who))["device"] is None
    deliver()
    assert phone.take() == []
    assert phone.check(phone.browser)["device"] is None


def test_whoever_takes_over_a_subscription_gets_nothing_of_the_first(
    gateway, configure, phone_of, pay
):
    configure(FINANCE)
    phone = phone_of("approver")
    pay()
    phone.turn_on(gateway.client("legal-approver"))
    deliver()
    assert phone.take() == []
    assert Device.objects.get().user.username == "legal-approver"


def test_only_its_owner_sees_tests_or_removes_a_device(gateway, phone_of):
    phone = phone_of("approver")
    for name in ("second-approver", "admin", "outsider"):
        other = gateway.client(name)
        assert phone.id not in other.get("/devices/").text
        other.post(f"/devices/{phone.id}/test/")
        other.post(f"/devices/{phone.id}/remove/")
    deliver()
    assert phone.take() == []
    assert phone.path not in (page := phone.browser.get("/devices/").text)
    assert phone.id in page

    for _ in range(3):
        phone.browser.post(f"/devices/{phone.id}/test/")
    deliver()
    assert [push["title"] for push in phone.take()] == ["Push works"]
    for _ in range(2):
        assert phone.browser.post(f"/devices/{phone.id}/remove/").status_code == 302
    assert not Device.objects.exists()
    assert [len(gateway.events(kind=kind)) for kind in ("push.enabled", "push.disabled")] == [1, 1]


def test_subscribing_takes_a_person_in_a_browser_on_our_own_page(gateway, service):
    token = {"Authorization": f"Bearer {gateway.agent().token}"}
    for browser in (
        Client(SERVER_NAME="127.0.0.1"),
        Client(SERVER_NAME="127.0.0.1", headers=token),
        gateway.client("newcomer"),
        gateway.client("approver", enforce_csrf_checks=True),
    ):
        assert browser.post("/devices/subscribe/", Phone(service).fields).status_code in (302, 403)
    assert not Device.objects.exists()


def test_a_double_tap_makes_one_device_and_there_is_a_limit(gateway, service):
    browser = gateway.client("approver")
    phones = [Phone(service).turn_on(browser) for _ in range(devices.MOST)]
    first = phones[0].id
    assert phones[0].turn_on(browser).id == first
    refused = browser.post("/devices/subscribe/", Phone(service).fields)
    assert (refused.status_code, Device.objects.count()) == (400, devices.MOST)
    assert "Remove one first" in refused.json()["reason"]


@pytest.mark.parametrize(
    ("endpoint", "why"),
    [
        ("http://push.example.com/a", "must begin with https"),
        ("https://127.0.0.1/a", "loopback"),
        ("https://localhost/a", "loopback"),
        ("https://10.1.2.3/a", "private"),
        ("https://169.254.1.1/a", "link-local"),
        ("https://[::1]/a", "not a URL"),
        ("https://user:word@push.example.com/a", "not a URL"),
        ("https://push.example.com:99999/a", "not a URL"),
        ("https://push.example.com/a\r\nX: y", "not a URL"),
        ("file:///a", "not a URL"),
        ("", "not a URL"),
        ("https://push.example.com/" + "a" * 2048, "longer than"),
    ],
)
def test_an_endpoint_that_is_refused(endpoint, why):
    with pytest.raises(Mistake, match=why):
        subscriptions.check_endpoint(endpoint)


def test_plain_http_is_only_for_an_address_that_the_host_allows(settings):
    settings.PUSH_ALLOW = [ip_network("127.0.0.1/32")]
    for fine in ("http://127.0.0.1:9/a", "http://localhost:9/a", "https://p.example/w/?token=A%2b"):
        subscriptions.check_endpoint(fine)
    for refused in ("http://127.0.0.2/a", "http://push.example.com/a"):
        with pytest.raises(Mistake):
            subscriptions.check_endpoint(refused)


def test_keys_that_cannot_be_encrypted_to_are_refused(gateway, service):
    browser, off_the_curve = gateway.client("approver"), encoded(b"\4" + b"\1" * 64)
    for wrong in ({"p256dh": off_the_curve}, {"p256dh": ""}, {"auth": "AAAA"}, {"auth": "é" * 22}):
        answer = browser.post("/devices/subscribe/", {**Phone(service).fields, **wrong})
        assert "keys are not" in answer.json()["reason"]
    assert not Device.objects.exists()


def test_only_a_device_long_without_a_sign_in_is_forgotten(phone_of):
    old, recent = phone_of("approver"), phone_of("approver")
    expire_sign_ins()
    live = phone_of("approver")
    long_ago = timezone.now() - devices.KEPT_FOR
    Device.objects.filter(pk__in=[old.id, live.id]).update(renewed_at=long_ago)
    devices.forget_old()
    assert set(Device.objects.values_list("pk", flat=True)) == {recent.id, live.id}


def test_all_who_need_the_key_at_once_get_the_same(transactional_db):
    def need(_):
        try:
            return vapid.public_key()
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(need, range(6))) == {PushKey.objects.get().public}


def test_the_key_and_the_devices_are_encrypted_and_outlast_a_rotation(
    configure, phone_of, pay, settings
):
    configure(FINANCE)
    phone, public = phone_of("approver"), vapid.public_key()
    key_id = settings.KEYRING.add_encryption_key()
    rotation.reseal_all()
    for sealed in (PushKey.objects.get().private_sealed, Device.objects.get().subscription_sealed):
        assert bytes(sealed).startswith(f"{key_id}:".encode())
    assert phone.path not in str(Device.objects.values().get())
    pay()
    deliver()
    assert len(phone.take()) == 1
    assert phone.requests[0][0]["Authorization"].endswith(f",k={public}")
