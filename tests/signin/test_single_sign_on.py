import time
from urllib.parse import urlsplit

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone

from gateway.identity import callers, people
from gateway.identity.callers import Authentication
from gateway.identity.models import Membership, User
from gateway.oauth import invitations
from gateway.site.settings.environment import read
from gateway.site.settings.signin import SignIn

from .helpers import PASSWORD, age, attempt, audited, authentication, person, signed_in, who
from .issuer import new_key

pytestmark = pytest.mark.django_db


def by_the_provider(response):
    """The address to which the provider sends the browser back."""
    there = response.get("Location") or response.context["location"]
    back = urlsplit(requests.get(there, allow_redirects=False).headers["Location"])
    return f"{back.path}?{back.query}"


def arrive(browser=None, start="/accounts/sso/"):
    browser = browser or Client()
    browser.last = browser.get(by_the_provider(browser.get(start)))
    return browser


def access(name):
    rows = Membership.objects.filter(user__username=name)
    return {row.workspace_id: (row.roles, row.groups) for row in rows}


def test_the_providers_groups_give_roles_and_groups(sso):
    sso.claims["groups"] = ["Staff", "Finance", "admin"]
    browser = arrive(start="/accounts/sso/?next=/history/")
    assert (who(browser), browser.last["Location"]) == ("sam", "/history/")
    assert access("sam") == {
        "default": (["approver", "operator"], ["finance", "staff"]),
        "acme": (["auditor"], []),
    }
    assert authentication(browser) == Authentication(("sso",), second_factor=False, recent=True)
    assert audited("signin.succeeded")[0]["authentication"] == ["sso"]


def test_groups_can_come_from_the_profile_of_the_same_subject_only(sso):
    del sso.claims["groups"]
    sso.profile = {"groups": ["Staff"], "sub": "u-2"}
    assert who(arrive()) is None
    sso.profile = {"groups": ["Staff"]}
    assert who(arrive()) == "sam"


def test_someone_in_no_mapped_group_gets_no_account(sso):
    sso.claims["groups"] = ["Guests", "Staff-alumni"]
    assert "None of your groups" in arrive().last.text
    assert not User.objects.exists()


def test_leaving_a_group_takes_back_what_it_gave_and_no_more(sso):
    sso.claims["groups"] = ["Staff", "Finance"]
    arrive()
    sam = User.objects.get()
    people.assign("default", sam, roles=["operator", "approver", "auditor"], groups=[], actor="x")
    sso.claims["groups"] = ["Staff"]
    arrive()
    assert access("sam") == {"default": (["auditor", "operator"], ["staff"]), "acme": ([], [])}


def test_signing_in_again_does_not_undo_a_revocation(sso):
    arrive()
    Membership.objects.update(revoked_at=timezone.now())
    arrive()
    assert callers.in_browser(User.objects.get(), "default") is None


def test_the_same_name_does_not_take_over_a_local_account(sso):
    person("Sam", "admin")
    browser = arrive()
    assert who(browser) is None and "link it under Security" in browser.last.text


def test_linking_needs_a_recent_sign_in_and_replaces_the_password(sso):
    person("samantha", "admin")
    browser = signed_in("samantha")
    age(browser)
    assert "/reauthenticate/" in browser.post("/accounts/sso/link/")["Location"]
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    browser.get(by_the_provider(browser.post("/accounts/sso/link/")))
    assert who(browser) == who(arrive()) == "samantha"
    assert attempt("samantha").status_code == 200


def test_a_linked_account_has_no_other_way_in(sso):
    arrive()
    sam, browser = User.objects.get(), Client()
    sam.set_password(PASSWORD)
    sam.save()
    attempt("sam", browser=browser)
    assert who(browser) is None


def test_an_invitation_admits_someone_in_no_mapped_group(sso):
    url = invitations.create("default", ["approver"], [], callers.as_caller(person("ada", "admin")))
    sso.claims["groups"], browser = [], Client()
    leaving = browser.post("/accounts/sso/join/", {"invitation": url.split("/")[-2]})
    browser.get(by_the_provider(leaving))
    assert who(browser) == who(arrive()) == "sam"
    assert access("sam") == {"default": (["approver"], [])} and not invitations.pending("default")


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": "other"},
        {"iss": "https://other.test"},
        {"exp": 1},
        {"exp": None},
        {"nonce": "old"},
        {"sub": ""},
    ],
    ids=str,
)
def test_a_faulty_id_token_signs_nobody_in(sso, claims):
    sso.claims |= claims
    assert arrive().last.status_code == 400
    assert not User.objects.exists()


def test_an_id_token_signed_with_another_key_signs_nobody_in(sso):
    sso.key = new_key()
    assert arrive().last.status_code == 400 and not User.objects.exists()


def test_the_answer_works_once_and_only_in_the_browser_that_asked(sso):
    browser, other = Client(), Client()
    back = by_the_provider(browser.get("/accounts/sso/"))
    assert other.get(back).status_code == 400 and who(other) is None
    assert [browser.get(back).status_code for _ in range(2)] == [302, 400]


def test_an_old_sign_in_at_the_provider_is_not_recent_until_confirmed(sso):
    sso.claims["auth_time"] = time.time() - 3600
    browser = arrive()
    assert not authentication(browser).recent
    page = browser.get("/accounts/reauthenticate/?next=/history/", follow=True)
    assert 'href="/accounts/sso/?next=%2Fhistory%2F"' in page.text
    assert not authentication(arrive(browser)).recent
    assert (sso.asked["prompt"], sso.asked["max_age"]) == ("login", "0")
    del sso.claims["auth_time"]
    assert authentication(arrive(browser)).recent


def test_the_providers_second_factor_counts(sso):
    sso.claims["amr"] = ["pwd", "mfa"]
    assert authentication(arrive()).second_factor
    sso.claims["amr"] = ["pwd"]
    assert not authentication(arrive()).second_factor


@pytest.mark.parametrize(
    "answer", [(503, {}, {}), (200, b"<html>", {}), (200, {"issuer": "x"}, {})]
)
def test_a_broken_provider_gets_a_plain_page(sso, client, answer):
    sso.documents["/.well-known/openid-configuration"] = answer
    assert "could not be reached" in client.get("/accounts/sso/").text


def test_there_is_no_single_sign_on_until_it_is_configured(client):
    assert client.get("/accounts/sso/").status_code == 404
    assert "/accounts/sso/" not in client.get("/accounts/login/").text


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("OIDC_ISSUER", "http://id.test", "OIDC_ISSUER: give an https"),
        ("OIDC_ISSUER", "https://id.test", "needs COUNTERSEAL_OIDC_CLIENT_ID"),
        ("OIDC_GROUPS", "Staff=operator", "OIDC_GROUPS: give a JSON object"),
        ("OIDC_GROUPS", '{"Staff": {"roles": ["root"]}}', "OIDC_GROUPS.*'operator'"),
    ],
)
def test_a_faulty_setting_is_named(monkeypatch, name, value, message):
    monkeypatch.setenv(f"COUNTERSEAL_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=message):
        read(SignIn)
