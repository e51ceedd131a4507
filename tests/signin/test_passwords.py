import json
from urllib.parse import urlsplit

import pytest
from allauth.mfa.models import Authenticator
from django.db import transaction
from django.test import Client
from django.utils.http import urlsafe_base64_encode

from gateway.identity.callers import Authentication
from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.oauth import account_events, recovery

from .helpers import (
    PASSWORD,
    age,
    attempt,
    audited,
    authentication,
    code_for,
    person,
    signed_in,
    who,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _committed(monkeypatch):
    """allauth announces a new factor on commit, which a test's transaction never reaches."""
    monkeypatch.setattr(transaction, "on_commit", lambda function: function())


def add_authenticator_app(browser):
    secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret
    browser.post("/accounts/2fa/totp/activate/", {"code": code_for(secret)})
    return secret


def second_step(code):
    browser = signed_in("olivia")
    assert who(browser) is None
    browser.post("/accounts/2fa/authenticate/", {"code": code})
    return browser


@pytest.mark.parametrize(
    "path", ["signup", "confirm-email", "password/reset", "login/code", "3rdparty"]
)
def test_there_is_no_sign_up_and_no_way_in_by_e_mail(client, path):
    assert client.post(f"/accounts/{path}/").status_code == 404


def test_a_fresh_sign_in_is_recent_and_audited(olivia):
    assert authentication(olivia) == Authentication(("password",), second_factor=False, recent=True)
    [event] = audited("signin.succeeded")
    assert (event["actor"], event["authentication"]) == (User.objects.get().id, ["password"])


def test_an_old_sign_in_becomes_recent_by_the_right_password_only(olivia):
    age(olivia)
    olivia.post("/accounts/reauthenticate/", {"password": "wrong"})
    assert not authentication(olivia).recent
    response = olivia.post("/accounts/reauthenticate/", {"password": PASSWORD, "next": "/history/"})
    assert authentication(olivia).recent and response["Location"] == "/history/"


@pytest.mark.parametrize(
    "elsewhere", ["https://other.test/", "//other.test", "http://localhost:9/"]
)
def test_signing_in_leads_to_no_other_site(olivia, client, elsewhere):
    fields = {"login": "olivia", "password": PASSWORD, "next": elsewhere}
    assert client.post("/accounts/login/", fields)["Location"] == "/"


def test_guessing_is_stopped_whatever_the_address_host_or_case(olivia):
    person("aaron", "approver")
    for n, name in enumerate(["olivia", "Olivia", "OLIVIA", "olıvia", "oliviA"]):
        attempt(name, "guess", REMOTE_ADDR=f"192.0.2.{n}", HTTP_HOST=f"localhost:{n + 1}")
    assert "Too many failed" in attempt("olivia").text
    assert attempt("aaron").status_code == 302


def test_one_address_cannot_try_many_names_even_by_claiming_others(olivia):
    for n in range(30):
        attempt(f"name{n}", "guess", HTTP_X_FORWARDED_FOR=f"192.0.2.{n}")
    assert "Too many failed" in attempt("olivia").text
    assert attempt("olivia", REMOTE_ADDR="192.0.2.200").status_code == 302


def test_a_flood_of_failures_is_counted_not_listed(olivia):
    for n in range(12):
        attempt("olivia", "guess")
        attempt(f"a password typed as a name {n}", "guess")
    account_events.report_failed()
    account_events.report_failed()
    counts = sorted((e.get("subject", ""), e["count"]) for e in audited("signin.failed"))
    her = User.objects.get().id
    assert counts == [("", 1), ("", 11), (her, 1), (her, 11)]
    assert "typed" not in str(audited("signin.failed"))


@pytest.mark.django_db(transaction=True)
def test_a_name_or_link_that_is_not_text_is_a_plain_refusal(client):
    assert "has been used" in client.get("/accounts/recover/AA/token/").text
    assert client.get("/accounts/invitation/%00/").status_code == 404
    assert attempt("nul\0", "guess").status_code == 200


def test_the_apps_secret_is_stored_encrypted_and_a_code_works_once(olivia):
    secret = add_authenticator_app(olivia)
    assert secret not in str(list(Authenticator.objects.values()))
    assert who(second_step("000000")) is None
    code = code_for(secret, 1)
    assert authentication(second_step(code)) == Authentication(("password", "totp"), True, True)
    assert who(second_step(code)) is None
    assert [e["what"] for e in audited("second_factor.added")] == ["totp", "recovery_code"]


def test_guessing_codes_is_stopped(olivia):
    secret = add_authenticator_app(olivia)
    for _ in range(5):
        second_step("000000")
    assert who(second_step(code_for(secret, 1))) is None


def test_a_recovery_code_works_once(olivia):
    add_authenticator_app(olivia)
    code = olivia.get("/accounts/2fa/recovery-codes/").context["unused_codes"][0]
    assert authentication(second_step(code)).methods == ("password", "recovery_code")
    assert who(second_step(code)) is None


def test_with_a_second_factor_a_password_confirms_nothing(olivia):
    secret = add_authenticator_app(olivia)
    age(olivia)
    response = olivia.post("/accounts/reauthenticate/?next=/history/", {"password": PASSWORD})
    assert response["Location"] == "/accounts/2fa/reauthenticate/?next=%2Fhistory%2F"
    olivia.post("/accounts/2fa/totp/deactivate/")
    assert not authentication(olivia).recent and Authenticator.objects.filter(type="totp")
    olivia.post("/accounts/2fa/reauthenticate/", {"code": code_for(secret, 1)})
    assert authentication(olivia).recent


def test_a_browser_that_never_showed_the_new_factor_is_not_recent(olivia):
    other = signed_in("olivia")
    add_authenticator_app(olivia)
    assert authentication(other) == Authentication(("password",), False, False)


def test_a_removed_factor_no_longer_counts(olivia):
    add_authenticator_app(olivia)
    olivia.post("/accounts/2fa/totp/deactivate/")
    assert not Authenticator.objects.exists() and not authentication(olivia).second_factor


def test_changing_the_password_signs_other_browsers_out(olivia):
    other, new = signed_in("olivia"), "another long password"
    fields = {"oldpassword": PASSWORD, "password1": new, "password2": new}
    olivia.post("/accounts/password/change/", fields)
    assert [each.get("/accounts/2fa/").status_code for each in (olivia, other)] == [200, 302]
    assert attempt("olivia", new).status_code == 302 and audited("password.changed")


@pytest.mark.parametrize("path", ["2fa/webauthn/login", "2fa/authenticate"])
@pytest.mark.parametrize("credential", ["", "7", "[1]", '{"response": 1}'])
def test_a_passkey_answer_that_is_nonsense_signs_nobody_in(olivia, path, credential):
    add_authenticator_app(olivia)
    browser = signed_in("olivia")
    assert browser.post(f"/accounts/{path}/", {"credential": credential}).status_code < 400
    assert who(browser) is None


@pytest.mark.django_db(transaction=True)
def test_a_passkey_of_an_impossible_user_is_a_plain_refusal(client):
    about = b'{"type": "webauthn.get", "challenge": "AA", "origin": "http://localhost"}'
    parts = {
        "clientDataJSON": about,
        "authenticatorData": bytes(37),
        "signature": b"s",
        "userHandle": b"\0",
    }
    response = {name: urlsafe_base64_encode(value) for name, value in parts.items()}
    credential = json.dumps({"id": "AA", "rawId": "AA", "type": "public-key", "response": response})
    reply = client.post("/accounts/2fa/webauthn/login/", {"credential": credential})
    assert reply["Location"] == "/accounts/login/"


def test_a_recovery_link_sets_a_password_once_and_keeps_the_second_factor(olivia, client):
    add_authenticator_app(olivia)
    links = [urlsplit(recovery.password_link(User.objects.get(), actor="host")).path for _ in "ab"]
    assert who(olivia) is None and attempt("olivia").status_code == 200
    assert "has been replaced" in client.get(links[0]).text
    new = "another long password"
    client.post(client.get(links[1])["Location"], {"new_password1": new, "new_password2": new})
    assert attempt("olivia", new)["Location"] == "/accounts/2fa/authenticate/"
    assert "has been used" in Client().get(links[1]).text


def test_the_host_can_remove_a_lost_second_factor(olivia):
    add_authenticator_app(olivia)
    recovery.remove_second_factors(User.objects.get(), actor="host")
    assert who(olivia) is None and who(signed_in("olivia")) == "olivia"
    assert {e["actor"] for e in audited("second_factor.removed")} == {"host"}
    with pytest.raises(Mistake, match="no second factor"):
        recovery.remove_second_factors(User.objects.get(), actor="host")
