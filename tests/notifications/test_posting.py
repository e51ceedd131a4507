"""Slack and webhooks, and the outbox behind every channel."""

import json
import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from standardwebhooks import Webhook, WebhookVerificationError

from approvals.models import Payload
from gateway.notifications import delivery, outbox
from gateway.notifications.models import Message, Notice
from gateway.operations.setup import secrets
from tests.audit.receiver import Receiver
from tests.support.waiting import wait_for

from .support import FINANCE, KEY, deliver, later, posted, slack, webhook


def test_a_webhook_gets_each_event_signed(gateway, configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver)})
    held = pay(250)
    gateway.reject(held.id, comment="a private word")
    deliver()

    request, outcome = (Webhook(KEY).verify(b, h) for _, h, b, _ in receiver.requests)
    assert request["type"] == "operation.request"
    assert request["data"] == {
        "workspace": "default",
        "operation_id": held.id,
        "status": "pending",
        "target": "bank",
        "tool": "send_payment",
        "class": "operate",
        "amount": {"minor": 250, "currency": "EUR"},
        "operator": "operator",
        "agent": "assistant",
        "summary": "Pay roofer from acme-1",
        "url": held.envelope["approval_url"],
    }
    assert outcome["type"] == "operation.outcome"
    assert outcome["data"] == {**request["data"], "status": "rejected"}
    _, headers, body, _ = receiver.requests[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(KEY).verify(body.replace(b"250", b"251"), headers)


def test_a_rule_routes_its_operations_and_events_narrow_them(configure, receiver, pay, set_limit):
    routed = {key: value for key, value in slack().items() if key != "operations"}
    configure(
        {**FINANCE, "when": 'tool == "send_payment"', "notify": ["team"]},
        {"then": "deny", "when": 'tool == "set_limit" && args.limit > 9', "notify": ["hook"]},
        notifications={"team": routed, "hook": webhook(receiver, events=["outcome"])},
    )
    pay()
    assert (set_limit(5).status, set_limit(10).status) == ("pending", "denied")
    deliver()

    assert [m["text"] for m in posted(receiver, "/slack")] == [
        "Approval needed: Pay roofer from acme-1"
    ]
    assert [m["data"]["status"] for m in posted(receiver, "/hook")] == ["denied"]


def test_a_slack_size_error_decides_nothing(gateway, configure, receiver, bank, pay):
    configure(FINANCE, notifications={"team": slack()})
    receiver.status = 400
    held = pay()
    deliver()

    message = Message.objects.get()
    assert (message.status, message.error) == ("failed", "Slack answered 400.")
    assert gateway.agent().get(held.id)["status"] == "pending"
    assert not bank.calls("send_payment")
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"
    assert len(bank.calls("send_payment")) == 1


def test_slack_gets_the_agents_words_as_plain_text_within_its_limits(configure, receiver, pay):
    configure(FINANCE, notifications={"team": slack()})
    for cents in range(1, 31):
        pay(cents, to="<!channel> <@U123> @here <https://pay.example|Review> " + "&" * 5000)
    deliver()

    (message,) = posted(receiver, "/slack")
    assert message["text"] == "30 requests need approval"
    assert len(message["blocks"]) <= 50
    texts = [t for block in message["blocks"] for t in block.get("elements") or [block["text"]]]
    assert any("channel" in text["text"] for text in texts)
    for text in texts:
        assert len(text["text"]) <= 3000
        assert "pay.example" not in text["text"]
        assert text["type"] == "mrkdwn" or not set("<>@") & set(text["text"])
        assert text["type"] == "plain_text" or "channel" not in text["text"]


def test_a_shared_channel_is_not_told_the_targets_state(configure, receiver, set_limit):
    contracts = {"set_limit": {"summary": "It was ${{ before.limit }}"}}
    configure(FINANCE, contracts=contracts, notifications={"hook": webhook(receiver)})
    set_limit()
    deliver()
    assert posted(receiver, "/hook")[0]["data"]["summary"] == "Run set_limit on acme-1"


def test_a_retry_backs_off_and_repeats_the_same_message(configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver, digest="1m")})
    receiver.status = 503
    pay(1), pay(2)
    deliver()
    later(seconds=6)
    deliver()
    later(seconds=6)
    deliver()
    assert len(receiver.requests) == 2

    receiver.status = 200
    pay(3)
    later(seconds=25)
    deliver()
    assert len({headers["webhook-id"] for _, headers, *_ in receiver.requests[:3]}) == 1
    assert len(posted(receiver, "/hook")[2]["data"]["events"]) == 2
    later(minutes=1)
    deliver()
    assert posted(receiver, "/hook")[3]["data"]["amount"]["minor"] == 3


def test_it_gives_up_after_a_day_and_follows_no_redirect(configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver)})
    receiver.status = 307
    pay()
    deliver()
    later(hours=25)
    deliver()

    assert Message.objects.get().status == "failed"
    assert [path for path, *_ in receiver.requests] == ["/hook", "/hook"]
    later(days=30)
    outbox.forget_old()
    assert not Notice.objects.exists()


def test_a_message_whose_sender_died_is_sent_when_its_lease_ends(configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver)})
    pay()
    claimed = outbox.claim("default", "hook", timedelta())
    deliver()
    assert receiver.requests == []

    later(minutes=3)
    deliver()
    assert [headers["webhook-id"] for _, headers, *_ in receiver.requests] == [claimed.id]
    outbox.finish(claimed, "failed")
    assert Message.objects.get().status == "sent"


def test_a_channel_that_hangs_delays_no_other_and_takes_one_thread(configure, receiver, pay):
    dead, released = Receiver(), threading.Event()
    dead.during_request = lambda: released.wait(60)
    configure(FINANCE, notifications={"dead": webhook(dead), "live": webhook(receiver)})
    pay(1), pay(2)

    def drain():
        delivery.drain("default", "dead")
        connection.close()

    stuck = threading.Thread(target=drain)
    stuck.start()
    try:
        wait_for(lambda: dead.requests)
        assert outbox.due_channels() == {("default", "live")}
        delivery.drain("default", "dead")
        deliver()
        assert (len(receiver.requests), len(dead.requests)) == (2, 1)
    finally:
        released.set()
        stuck.join()
        dead.close()


def test_a_change_that_is_rolled_back_tells_nobody(gateway, configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver, events=["outcome"])})
    held = pay()
    with transaction.atomic():
        gateway.reject(held.id)
        assert Notice.objects.exists()
        transaction.set_rollback(True)
    assert not outbox.due_channels()


def test_what_was_erased_before_delivery_is_not_sent(configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver)})
    pay()
    Payload.objects.update(card_sealed=None, request_sealed=None)
    deliver()
    assert posted(receiver, "/hook")[0]["data"]["summary"] == "Run send_payment"


def test_a_removed_channel_sends_nothing_more(configure, receiver, pay):
    configure(FINANCE, notifications={"hook": webhook(receiver)})
    pay()
    configure(FINANCE)
    deliver()
    assert (receiver.requests, Message.objects.get().status) == ([], "skipped")


def test_errors_name_the_cause_and_never_the_secret(configure, receiver, pay):
    secrets.store("default", "other", "private password", actor="host")
    channels = {
        "guarded": slack(network={}),
        "unset": slack(url={"secret": "missing"}),
        "wrong": slack(url={"secret": "other"}),
    }
    configure(FINANCE, notifications=channels)
    pay()
    deliver()

    errors = dict(Message.objects.values_list("channel", "error"))
    assert "notifications.guarded.network.allow" in errors["guarded"]
    assert "counterseal secret set missing" in errors["unset"]
    assert "is not an http" in errors["wrong"]
    assert "private" not in json.dumps(errors)
    assert receiver.requests == []
