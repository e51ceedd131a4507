"""Against a real Mailpit."""

import re
import ssl
from datetime import timedelta

import pytest
import trustme
from django.utils import timezone

from approvals.models import Operation
from gateway.config.notifications import Channel
from gateway.identity.models import Membership, User
from gateway.notifications import delivery
from gateway.notifications.models import Message, Reminder
from gateway.operations.actions import delegations, edits
from gateway.operations.setup import secrets
from gateway.operations.upstream import pinning
from gateway.outbound import client, guard
from tests.pins.shifting import Shifting
from tests.support.waiting import wait_for

from .support import FINANCE, Mailpit, deliver, later

BOTH = {"approver", "second-approver"}


@pytest.fixture
def mail(configure, mailpit):
    """Installs rules with an e-mail channel."""

    def install(*rules, **options):
        return configure(*rules, notifications={"mail": mailpit.channel()}, **options)

    return install


@pytest.fixture
def arrived(mailpit):
    def after(**span):
        later(**span or {"minutes": 1})
        deliver()
        return mailpit.take()

    return after


def test_a_request_reaches_its_approvers_and_its_outcome_the_operator(gateway, mail, arrived, pay):
    mail(FINANCE)
    held = pay(123_456)

    asked = arrived()
    assert set(asked) == BOTH
    assert asked["approver"]["Subject"] == "Approval needed: Pay roofer from acme-1"
    assert "€1,234.56" in asked["approver"]["Text"]
    assert held.envelope["approval_url"] in asked["approver"]["Text"]
    opened = gateway.http.get(held.envelope["approval_url"])
    assert opened.headers["location"].startswith("/accounts/login/")
    assert gateway.operation(held.id).status == "pending"

    gateway.approve(held.id)
    gateway.settled(held.id)
    assert {name: m["Subject"] for name, m in arrived().items()} == {
        "operator": "Verified: Pay roofer from acme-1"
    }


def test_a_write_that_nobody_waited_for_sends_nothing(gateway, mail, arrived, set_limit):
    mail({"then": "allow"})
    assert set_limit().status == "verified"
    assert arrived() == {}


@pytest.mark.parametrize(
    ("fault", "status"), [("drop_request", "unknown"), ("do_other", "mismatch")]
)
def test_admins_hear_of_an_outcome_in_doubt(gateway, mail, arrived, bank, pay, fault, status):
    mail(FINANCE)
    bank.fault("send_payment", fault)
    held = pay()
    gateway.approve(held.id)
    gateway.settled(held.id, status)

    # The request was decided before it could be sent, so the approvers are spared it.
    assert set(arrived()) == {"admin", "operator"}


def test_admins_hear_of_a_suspended_target(gateway, mailpit, arrived):
    server = Shifting()
    server.start()
    try:
        gateway.install({**server.configuration(), "notifications": {"mail": mailpit.channel()}})
        server.tool("get_note")["description"] = "Something else"
        pinning.refresh("default", "notes")
    finally:
        server.stop()

    (name, alarm), *others = arrived().items()
    assert (name, others) == ("admin", [])
    assert (
        gateway.client("admin").get(re.search(r"/targets/\S+", alarm["Text"])[0]).status_code == 200
    )


def test_reminders_go_to_those_still_awaited_until_it_is_decided(gateway, mail, arrived, pay):
    mail({**FINANCE, "quorum": 2, "remind": "1h"})
    held = pay()
    assert set(arrived()) == BOTH
    gateway.approve(held.id)

    assert arrived(minutes=50) == {}
    for _ in range(2):
        reminded = arrived(hours=1)
        assert set(reminded) == {"second-approver"}
        assert reminded["second-approver"]["Subject"].startswith("Still waiting")

    gateway.reject(held.id, by="second-approver")
    assert set(arrived(hours=1)) == {"operator"}
    assert not Reminder.objects.exists()


def test_an_escalation_reaches_only_the_new_group(gateway, mail, arrived, pay):
    mail({**FINANCE, "escalate": {"after": "1h", "to": ["legal"]}})
    held = pay()
    assert set(arrived()) == BOTH

    now = timezone.now()
    Operation.objects.update(created_at=now - timedelta(hours=2), escalates_at=now)
    wait_for(lambda: "legal" in gateway.operation(held.id).audience)
    assert set(arrived()) == {"legal-approver"}


def test_an_edit_asks_again_those_whose_votes_it_voided(gateway, mail, arrived, pay):
    mail({**FINANCE, "quorum": 2}, contracts={"send_payment": {"editable": ["cents"]}})
    held = pay()
    gateway.approve(held.id)
    assert set(arrived()) == {"second-approver"}

    digest = gateway.operation(held.id).digest
    edits.edit(gateway.caller("second-approver"), held.id, digest, {"cents": 50})
    assert arrived()["approver"]["Subject"].startswith("Changed")


def test_a_delegate_is_asked_and_someone_revoked_meanwhile_is_not(gateway, mail, arrived, pay):
    mail(FINANCE)
    now, legal = timezone.now(), gateway.caller("legal-approver").user_id
    delegations.delegate(
        gateway.caller("approver"), legal, starts_at=now, ends_at=now + timedelta(1)
    )
    pay()
    Membership.objects.filter(user__username="second-approver").update(revoked_at=now)

    assert set(arrived()) == {"approver", "legal-approver"}


def test_one_person_without_an_address_holds_up_nobody(mail, arrived, pay):
    mail(FINANCE)
    User.objects.filter(username="approver").update(email="")
    pay()

    assert set(arrived()) == {"second-approver"}
    assert Message.objects.get(status="failed").error == "This person has no e-mail address."


def test_a_burst_becomes_one_digest(configure, mailpit, arrived, pay):
    configure(FINANCE, notifications={"mail": mailpit.channel(digest="1h")})
    pay(1)
    assert set(arrived(seconds=0)) == BOTH
    for cents in range(2, 15):
        pay(cents)
    assert arrived(seconds=0) == {}

    digest = arrived(hours=1)["approver"]
    assert digest["Subject"] == "13 requests need approval"
    assert digest["Text"].count("/operations/") == 10
    assert "And 3 more" in digest["Text"]


def test_the_agent_cannot_add_a_header_markup_or_a_link(mail, arrived, pay):
    mail(FINANCE)
    held = pay(
        to="x\r\nX-Planted: 1\r\nBcc: spy@example.org =?utf-8?q?=0D=0AX-Encoded=3A_1?= "
        '<a href="https://pay.example/now">here</a> www.pay.example'
    )

    got = arrived()["approver"]
    assert not [name for name in got["Headers"] if name.startswith("X-")]
    assert re.findall(r"href=\"(.*?)\"", got["HTML"]) == [held.envelope["approval_url"]]
    for part in ("Subject", "Text", "HTML"):
        assert "X-Planted" in got[part]
        assert "pay.example" not in got[part]


def test_a_sensitive_argument_is_not_sent(mail, arrived, pay):
    mail(FINANCE, contracts={"send_payment": {"sensitive": ["to"]}})
    pay(to="divorce lawyer", counterseal_reason="a private matter")

    got = str(arrived()["approver"])
    assert "from acme-1" in got
    assert "lawyer" not in got
    assert "private matter" not in got


def try_channel(gateway, channel):
    return delivery.test(gateway.caller("admin"), "mail", Channel.model_validate(channel))


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.extended
def test_a_password_goes_only_to_a_server_with_the_right_certificate(
    gateway, tmp_path, monkeypatch, security
):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    monkeypatch.setattr(client, "tls_context", lambda: context)
    monkeypatch.setattr(guard, "lookup", lambda host, port: ["127.0.0.1"])
    pem, users = tmp_path / "server.pem", tmp_path / "users"
    authority.issue_cert("mail.test").private_key_and_cert_chain_pem.write_to_path(pem)
    users.write_text("seal:letmein\n")
    options = ["--smtp-tls-cert", pem, "--smtp-tls-key", pem, "--smtp-auth-file", users]

    with Mailpit(tmp_path, *options, f"--smtp-require-{security}") as server:

        def attempt(host, password):
            secrets.store("default", "smtp", password, actor="host")
            login = {"username": "seal", "password": {"secret": "smtp"}}
            return try_channel(gateway, server.channel(host=host, security=security, **login))

        assert "certificate" in attempt("other.test", "letmein").error
        assert attempt("mail.test", "wrong").error == "The mail server refused the password (535)."
        assert server.take() == {}
        assert attempt("mail.test", "letmein").status == "sent"
        assert set(server.take()) == {"admin"}


def test_mail_is_not_sent_without_tls_or_past_the_address_guard(gateway, mailpit):
    assert "STARTTLS" in try_channel(gateway, mailpit.channel(security="starttls")).error
    refused = try_channel(gateway, mailpit.channel(network={}))
    assert "add 127.0.0.1/32 to notifications.mail.network.allow" in refused.error
    assert mailpit.take() == {}
