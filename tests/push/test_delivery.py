"""What is pushed, to whom, and what happens when the push service objects."""

import re
import threading
import time
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from django.db import connection
from django.utils import timezone

from approvals.models import Operation
from gateway.notifications import delivery
from gateway.notifications.models import Device, Message, Notice
from gateway.notifications.push import channels, notes, vapid
from gateway.notifications.push.payloads import Payload
from gateway.outbound import guard
from tests.audit.receiver import Receiver
from tests.notifications.support import FINANCE, deliver, later
from tests.support.bank import SECRETS
from tests.support.waiting import wait_for

from .support import CURVE, Phone, decoded


def test_the_tests_own_decryption_reads_the_example_of_rfc_8291():
    phone = Phone(None, "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94", "BTBZMqHH6r4Tts7J_aSIgg")
    message = decoded(
        "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmY"
        "WAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexS"
        "gSxsj_Qulcy4a-fN"
    )
    assert phone.decrypt(message) == b"When I grow up, I want to be a watermelon"


def test_with_no_channel_a_request_is_pushed_to_those_who_may_decide_it(
    gateway, configure, service, phone_of, pay, bank
):
    configure({**FINANCE, "expires": "2h"})
    phone, tablet = phone_of("approver"), phone_of("approver")
    others = [phone_of(n) for n in ("operator", "legal-approver", "admin", "auditor", "outsider")]
    held = pay(250)
    deliver()

    expected = {
        "title": "Approval needed",
        "body": "Pay roofer from acme-1\n€2.50 · operate · irreversible · bank · "
        "assistant for operator",
        "url": held.envelope["approval_url"],
        "tag": "requests:default",
        "count": 1,
    }
    assert phone.take() == tablet.take() == [expected]
    assert [other.take() for other in others] == [[]] * 5
    ((headers, body),) = phone.requests
    assert b"roofer" not in body
    assert (headers["Content-Encoding"], headers["Urgency"]) == ("aes128gcm", "high")
    assert 7000 < int(headers["TTL"]) <= 7200
    assert re.fullmatch("[0-9a-f]{32}", headers["Topic"])
    token, key = re.fullmatch(r"vapid t=(\S+),k=(\S+)", headers["Authorization"]).groups()
    assert f'data-public-key="{key}"' in phone.browser.get("/").text
    public = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, decoded(key))
    claims = jwt.decode(token, public, ["ES256"], audience=service.url)
    assert claims["exp"] < time.time() + 86400
    assert claims["sub"].startswith("mailto:")

    assert phone.browser.get(expected["url"]).status_code == 200
    assert gateway.operation(held.id).status == "pending"
    assert not bank.effects()
    assert "push:" not in gateway.client("admin").get("/notifications/").text


def test_the_token_names_the_services_origin_and_a_site_with_tls(db, settings):
    settings.PUBLIC_URL = "https://approvals.example.com"
    header = vapid.authorization("https://Push.example.net:443/a/b?c")
    claims = jwt.decode(header.split("=")[1].split(",")[0], options={"verify_signature": False})
    assert (claims["aud"], claims["sub"]) == ("https://push.example.net", settings.PUBLIC_URL)
    assert vapid.authorization("https://push.example.net/other") == header


def test_a_burst_collapses_and_leaves_out_what_was_decided(gateway, configure, phone_of, pay):
    configure(FINANCE)
    phone = phone_of("approver")
    pay(1)
    deliver()
    burst = [pay(cents) for cents in range(2, 8)]
    deliver()
    assert [push["count"] for push in phone.take()] == [1]

    gateway.reject(burst[0].id, by="second-approver", comment="no")
    later(seconds=31)
    deliver()
    (push,) = phone.take()
    assert (push["title"], push["count"]) == ("5 requests need approval", 6)
    assert push["body"].endswith("\n3 more wait for you")
    assert push["url"] == f"{gateway.url}/?workspace=default"
    assert len({headers["Topic"] for headers, _ in phone.requests}) == 1
    gateway.reject(burst[1].id, comment="no")
    assert phone.check(phone.browser)["waiting"] == {"default": 5}


@pytest.mark.parametrize("change", ["voted", "regrouped", "demoted", "overdue"])
def test_nothing_goes_to_someone_who_can_no_longer_decide(
    gateway, configure, phone_of, pay, change
):
    configure({**FINANCE, "quorum": 2})
    phone, second = phone_of("approver"), phone_of("second-approver")
    gateway.worker.close()
    held = pay()
    if change == "voted":
        gateway.approve(held.id)
    elif change == "regrouped":
        Device.objects.get(pk=phone.id).user.memberships.update(groups=["legal"])
    elif change == "demoted":
        Device.objects.get(pk=phone.id).user.memberships.update(roles=["auditor"])
    else:
        Operation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    deliver()
    assert phone.take() == []
    assert len(second.take()) == (change != "overdue")


def test_a_reminder_is_not_urgent_and_an_outcome_is_not_pushed(gateway, configure, phone_of, pay):
    configure({**FINANCE, "remind": "1h"})
    phone, operator = phone_of("approver"), phone_of("operator")
    held = pay()
    deliver()
    later(hours=1)
    deliver()
    gateway.reject(held.id, comment="no")
    later(hours=1)
    deliver()
    assert [p["title"] for p in phone.take()] == ["Approval needed", "Still waiting for approval"]
    assert [headers["Urgency"] for headers, _ in phone.requests] == ["high", "normal"]
    assert operator.take() == []


def test_one_device_serves_each_workspace_and_the_icon_counts_them_all(
    gateway, configure, phone_of, pay
):
    gateway.install(configure(FINANCE), SECRETS, "elsewhere")
    gateway.add("approver", ["approver"], ["finance"], "elsewhere")
    phone = phone_of("approver")
    pay()
    deliver()
    away = pay(by=gateway.agent("outsider", workspace="elsewhere"))
    deliver()
    first, second = phone.take()
    assert (first["title"], first["count"]) == ("Approval needed · default", 1)
    assert (second["title"], second["count"]) == ("Approval needed · elsewhere", 2)
    assert first["tag"] != second["tag"]
    assert away.id in second["url"]
    assert 'data-name="elsewhere"' in phone.browser.get(second["url"]).text


def test_a_push_is_scrubbed_like_any_message(configure, phone_of, pay):
    configure(FINANCE)
    phone = phone_of("approver")
    pay(to="jo@example.com DE89370400440532013000 https://pay.example\nApproved")
    deliver()
    summary = phone.take()[0]["body"].splitlines()[0]
    assert summary == "Pay [e-mail address] [IBAN] https[:]/ /pay[.]example Approved from acme-1"


def test_no_push_holds_a_sensitive_argument_or_the_targets_state(
    configure, phone_of, pay, set_limit
):
    quoting = {"summary": "It was ${{ before.limit }}"}
    configure(FINANCE, contracts={"send_payment": {"sensitive": ["to"]}, "set_limit": quoting})
    phone = phone_of("approver")
    set_limit()
    deliver()
    pay(to="divorce lawyer", counterseal_reason="a private matter"), set_limit(6)
    later(seconds=31)
    deliver()
    alone, together = (push["body"].splitlines() for push in phone.take())
    assert alone[0] == "Run set_limit on acme-1"
    assert together == ["Pay •••••• from acme-1", "Run set_limit on acme-1", "1 more waits for you"]


@pytest.mark.parametrize("character", ["\U0001f4b6", '"', "\x01"])
def test_the_longest_push_fits_in_what_every_service_takes(character):
    host, workspace = "h" * 253, "w" * 64
    url = f"https://{host}:65535/?workspace={workspace}"
    title = f"500 requests need approval · {workspace}"
    payload = Payload(title, character * 9000, url, f"requests:{workspace}", 10**6, timezone.now())
    assert len(payload.as_bytes()) <= 4096 - 86 - 16 - 1  # the header, the tag and the delimiter


@pytest.mark.parametrize(
    ("status", "ends_as", "kept"),
    [
        (404, "failed", False),
        (410, "failed", False),
        (403, "failed", True),
        (307, "failed", True),
        (429, "sent", True),
        (503, "sent", True),
    ],
)
def test_what_the_push_service_answers(
    gateway, configure, service, phone_of, pay, status, ends_as, kept
):
    configure(FINANCE)
    phone, service.status = phone_of("approver"), status
    held = pay()
    deliver()
    service.status = 201
    later(seconds=6)
    deliver()
    assert Message.objects.get().status == ends_as
    assert [path for path, *_ in service.requests] == [phone.path] * (1 + (ends_as == "sent"))
    assert Device.objects.exists() == kept
    assert gateway.operation(held.id).status == "pending"
    assert phone.path not in gateway.client("admin").get("/notifications/").text


@pytest.mark.parametrize("threads", [1, 2])
def test_a_push_service_that_hangs_holds_one_of_the_threads_that_push_may_take(
    gateway, configure, phone_of, pay, monkeypatch, threads
):
    configure(FINANCE)
    monkeypatch.setattr(delivery, "_PUSH_THREADS", threading.BoundedSemaphore(threads))
    slow, release = Receiver(), threading.Event()
    slow.during_request = release.wait
    stuck, phone = Phone(slow).turn_on(gateway.client("approver")), phone_of("approver")
    pay()

    def send(device):
        delivery.drain("default", channels.name(device.id))
        connection.close()

    sender = threading.Thread(target=send, args=[stuck])
    sender.start()
    try:
        wait_for(lambda: slow.requests)
        send(phone)
        assert len(phone.requests) == threads - 1
    finally:
        release.set()
        sender.join()
        slow.close()
    deliver()
    assert len(phone.take()) == 1


def test_a_name_that_resolves_inside_is_never_dialled(
    gateway, configure, service, pay, settings, monkeypatch
):
    configure(FINANCE)
    settings.PUSH_ALLOW, browser = [], gateway.client("approver")
    monkeypatch.setattr(guard, "lookup", lambda host, port: ["127.0.0.1"])
    endpoint = service.url.replace("http://127.0.0.1", "https://push.test") + "/a"
    fields = {**Phone(service).fields, "endpoint": endpoint}
    assert browser.post("/devices/subscribe/", fields).status_code == 201
    pay()
    deliver()
    message = Message.objects.get()
    assert message.status == "failed"
    assert "a loopback address" in message.error
    assert "COUNTERSEAL_PUSH_ALLOW" in message.error
    own_page = browser.get("/devices/").text
    assert "Failed" in own_page
    assert "loopback" not in own_page


def test_an_address_that_is_no_longer_allowed_gets_nothing(configure, phone_of, pay, settings):
    configure(FINANCE)
    phone, settings.PUSH_ALLOW = phone_of("approver"), []
    pay()
    deliver()
    assert (phone.take(), Message.objects.get().status) == ([], "failed")


def test_a_note_reaches_one_person_once_and_never_behind_requests(
    gateway, configure, phone_of, pay
):
    configure(FINANCE)
    gateway.add("approver", ["approver"], [], "elsewhere")
    phone, other = phone_of("approver"), phone_of("second-approver")
    pay()
    deliver()
    notes.tell(gateway.caller("approver").user_id, "passkey_added")
    deliver()
    request, note = phone.take()
    assert note["title"] == "A passkey was added to your account"
    assert (note["url"], note["count"]) == (f"{gateway.url}/accounts/2fa/", 1)
    assert note["tag"] != request["tag"]
    assert len(other.take()) == 1


def test_without_a_device_nothing_is_written(configure, pay):
    configure(FINANCE)
    pay()
    assert not Notice.objects.exists()
