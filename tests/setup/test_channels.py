"""Notification channels, changed in the browser."""

import pytest

from gateway.operations.setup import configuration, secrets
from gateway.vault.models import Secret
from tests.console.helpers import words
from tests.notifications.conftest import receiver  # noqa: F401
from tests.notifications.support import KEY, slack

from .helpers import document, submit

NEW = "/notifications/_new/?kind="
PASSWORD = "smtp-9c1e5b8d2046-7f3a"
RULES = [{"name": name, "when": "true", "then": "approve"} for name in ("one", "two")]


@pytest.fixture
def admin(gateway):
    gateway.apply({"rules": RULES})
    return gateway.client("admin")


def stored():
    return {secret.name: secret.reveal() for secret in Secret.objects.all()}


def test_a_channel_is_added_mended_routed_and_removed(admin, receiver):  # noqa: F811
    def send_test():
        return words(admin.post("/notifications/room/test/", follow=True))

    address = f"{receiver.url}/slack/T1/private"
    added = submit(admin, admin.get(NEW + "slack"), name="room", secret_url=address)
    changing = admin.get("/notifications/room/")
    assert "T1/private" not in added.text + changing.text + configuration.source("default")
    said = send_test()
    assert "Private addresses that it may use" in said and "network.allow" not in said

    submit(admin, changing, allow="127.0.0.1/32", operations="routed", rules=["two"])
    assert "accepted the test message" in send_test()
    assert [path for path, *_ in receiver.requests] == ["/slack/T1/private"]
    assert [rule.notify for rule in document().rules] == [[], ["room"]]

    removing = admin.get("/notifications/room/remove/")
    assert "no longer notify it: two" in words(removing)
    submit(admin, removing)
    assert not document().notifications and not document().rules[1].notify


def test_a_password_is_kept_replaced_and_dropped(admin):
    mail = {"host": "smtp.example.com", "sender": "a@example.com", "username": "a"}
    submit(admin, admin.get(NEW + "email"), **mail, password=PASSWORD)

    def change(**changes):
        return submit(admin, admin.get("/notifications/email/"), **changes)

    assert "Nothing was changed" in words(change())
    change(port="2525", digest="5m")
    assert stored() == {"email-password": PASSWORD}
    change(password=PASSWORD + "2")
    channel = document().notifications["email"]
    assert stored() == {"email-password": PASSWORD + "2"}
    assert (channel.port, channel.quiet_period.seconds) == (2525, 300)
    change(username="", security="none")
    assert document().notifications["email"].password is None


OAUTH = {"token_url": "https://id.example/token", "client_id": "app", "client_secret": PASSWORD}
MAILBOX = {"host": "smtp.example.com", "sender": "a@example.com", "username": "a@example.com"}


def test_mail_moves_from_a_password_to_oauth_and_back(admin):
    def change(**changes):
        page = submit(admin, admin.get("/notifications/email/"), **changes)
        assert PASSWORD not in page.text + configuration.source("default")
        return document().notifications["email"]

    submit(admin, admin.get(NEW + "email"), **MAILBOX, password="old password")
    channel = change(**OAUTH, scopes="one two")
    assert (channel.password, channel.oauth.scopes) == (None, ["one", "two"])
    grant = change(client_id="other").oauth
    assert (grant.client_id, stored()[grant.client_secret.secret]) == ("other", PASSWORD)
    assert change(client_secret="renewed").oauth == grant
    assert stored()[grant.client_secret.secret] == "renewed"
    channel = change(token_url="", password="new password")
    assert (channel.oauth, stored()[channel.password.secret]) == (None, "new password")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"token_url": ""}, "OAuth needs this"),
        ({"client_secret": ""}, "OAuth needs this"),
        ({"username": ""}, "OAuth needs this"),
        ({"password": "too"}, "not both"),
        ({"security": "none"}, "not sent unencrypted"),
        ({"token_url": "http://id.example/token"}, "not sent in the clear"),
    ],
)
def test_half_or_unsafe_oauth_is_not_saved(admin, fault, said):
    assert said in words(submit(admin, admin.get(NEW + "email"), **MAILBOX | OAUTH | fault))
    assert not document().notifications and not stored()


def test_a_secret_that_something_else_uses_is_left_alone(gateway, admin):
    secrets.store("default", "slack-url", "https://old.example/a", actor="host")
    gateway.apply({"notifications": {"a": slack(), "b": slack()}})

    submit(admin, admin.get("/notifications/a/"), secret_url="https://new.example/b")

    assert stored() == {"slack-url": "https://old.example/a", "a-url": "https://new.example/b"}
    assert document().notifications["a"].url.secret == "a-url"


def test_a_refused_form_stores_no_secret_and_shows_none(gateway, admin):
    mail = {"host": "smtp.example.com", "sender": "a@example.com"}
    mail |= {"username": "a", "password": PASSWORD}
    hook = {"url": "https://example.com/hook", "signing_key": KEY}
    for kind, form, why in [
        ("email", mail | {"security": "none"}, "not sent unencrypted"),
        ("email", mail | {"host": "smtp.example.com:25"}, "the port goes below"),
        ("email", mail | {"sender": "nobody"}, "Must be like"),
        ("email", mail | {"password": " "}, "blank"),
        ("email", mail | {"allow": "inside"}, "network"),
        ("email", mail | {"digest": "13h"}, "At most 12h"),
        ("email", mail | {"name": "a/b"}, "is not a name"),
        ("slack", {"secret_url": PASSWORD}, "Must be an http"),
        ("webhook", hook | {"url": ""}, "An address is required"),
        ("webhook", hook | {"signing_key": " "}, "required"),
    ]:
        refused = submit(admin, admin.get(NEW + kind), **form)
        assert refused.status_code == 400 and why in words(refused), form
        assert PASSWORD not in refused.text and KEY not in refused.text

    opened = admin.get(NEW + "webhook")
    gateway.apply({})
    conflict = submit(admin, opened, **hook)
    assert conflict.status_code == 409 and "again" in words(conflict) and KEY not in conflict.text
    version = gateway.apply({"locked": True})
    assert submit(admin, conflict, **hook, based_on=version).status_code == 409
    assert stored() == {} and not document().notifications
