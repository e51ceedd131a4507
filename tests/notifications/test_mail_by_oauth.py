"""Against aiosmtpd, which demands STARTTLS and then XOAUTH2 with a token that was just issued."""

import base64
import secrets as random
import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult
from pydantic import ValidationError

from gateway.config.notifications import Channel
from gateway.identity.models import User
from gateway.notifications import delivery, mail_tokens
from gateway.notifications.errors import Undelivered
from gateway.operations.setup import secrets
from gateway.outbound import client
from tests.signin.issuer import Issuer
from tests.support.waiting import free_port

from .support import LOOPBACK

MAILBOX, SECRET = "seal@example.com", "the application's secret"
SCOPE = "https://outlook.office365.com/.default"


class Provider(Issuer):
    def _token(self, fields):
        wanted = {"grant_type": "client_credentials", "client_id": "app", "scope": SCOPE}
        if fields != wanted | {"client_secret": SECRET}:
            return 401, {"error": "invalid_client", "error_description": str(fields)}, {}
        self.token = random.token_urlsafe(1500)  # as long as Entra ID's
        return 200, {"access_token": self.token, "expires_in": 3599}, {}


class Mailbox:
    def __init__(self, provider):
        self.provider, self.received = provider, []

    async def auth_XOAUTH2(self, server, arguments):
        answer = await server.challenge_auth("")
        if answer == f"user={MAILBOX}\x01auth=Bearer {self.provider.token}\x01\x01".encode():
            return AuthResult(success=True)
        await server.challenge_auth(base64.b64encode(b'{"status":"401"}'), encode_to_b64=False)
        return AuthResult(success=False, handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.received += envelope.rcpt_tos
        return "250 OK"


def channel(token_url="https://id.test/token", **more):
    grant = {"token_url": token_url, "client_id": "app", "client_secret": {"secret": "mail"}}
    oauth = grant | {"scopes": [SCOPE], "send": "body"}
    usual = {"kind": "email", "host": "127.0.0.1", "from": MAILBOX, "username": MAILBOX}
    return Channel.model_validate(usual | {"oauth": oauth, "network": LOOPBACK} | more)


@pytest.fixture
def mailbox(gateway, monkeypatch):
    authority, ours = trustme.CA(), ssl.create_default_context()
    theirs = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.configure_trust(ours)
    authority.issue_cert("127.0.0.1").configure_cert(theirs)
    monkeypatch.setattr(client, "tls_context", lambda: ours)
    monkeypatch.setattr(SMTP, "line_length_limit", 12288)  # as RFC 4954 asks for AUTH
    User.objects.filter(username="admin").update(email="admin@example.com")
    secrets.store("default", "mail", SECRET, actor="host")
    with Provider() as provider:
        box, port = Mailbox(provider), free_port()
        demands = {"tls_context": theirs, "require_starttls": True, "auth_required": True}
        server = Controller(
            box, "127.0.0.1", port, server_hostname="mail.test", ready_timeout=30, **demands
        )
        box.send = lambda **more: delivery.test(
            gateway.caller("admin"), "mail", channel(f"{provider.url}/token", port=port, **more)
        )
        server.start()
        yield box
        server.stop()


def test_one_token_serves_until_the_mail_server_refuses_it(mailbox):
    assert [mailbox.send().error for _ in range(2)] == ["", ""]
    assert mailbox.provider.requests == ["/token"]

    mailbox.provider.token = "withdrawn"
    assert "refused the token (535)" in mailbox.send().error
    assert mailbox.send().status == "sent"
    assert mailbox.received == ["admin@example.com"] * 3


def test_a_wrong_secret_is_named_but_not_quoted_and_a_new_one_holds_at_once(mailbox):
    secrets.store("default", "mail", "expired secret", actor="host")
    assert mailbox.send().error == "The token endpoint gave no token (HTTP 401, invalid_client)."
    assert not mailbox.received
    secrets.store("default", "mail", SECRET, actor="host")
    assert mailbox.send().status == "sent"


def test_the_token_request_passes_the_address_guard(gateway, mailbox):
    grant = channel(f"{mailbox.provider.url}/token").oauth
    with pytest.raises(Undelivered, match="/32 to the setting"):
        mail_tokens.of("default", grant, [], "the setting").bearer()
    assert mailbox.provider.requests == []


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"security": "none"}, "a token is not sent in the clear"),
        ({"token_url": "http://id.test/token"}, "a client secret is not sent in the clear"),
        ({"username": None}, "give the mailbox"),
        ({"password": {"secret": "too"}}, "no password"),
    ],
)
def test_an_unsafe_or_unclear_channel_is_refused(fault, said):
    with pytest.raises(ValidationError, match=said):
        channel(**fault)
