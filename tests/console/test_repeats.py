"""Double taps and reloads. tests/access/test_every_form.py walks all the forms."""

import base64
import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from django.db import connections
from django.test import Client

from gateway.console import repeats
from gateway.identity.models import Token, User, Workspace
from gateway.oauth import invitations
from gateway.oauth.models import CacheEntry, Invitation
from tests.signin.helpers import PASSWORD, age, who
from tests.support.pages import Page

from .helpers import copied, restore, revoke, set_limit, words

pytestmark = pytest.mark.usefixtures("installed")
TOKEN = {"agent": "nightly", "classes": "read", "lifetime": "1"}


def twin(browser):
    """The same browser, before it hears of what `browser` does next."""
    other = Client(SERVER_NAME="127.0.0.1")
    other.cookies = deepcopy(browser.cookies)
    return other


def test_taps_that_arrive_together_make_one_token_which_the_database_cannot_show(gateway):
    browser = gateway.client("operator")
    form = Page(browser.get("/agents/new/")).form("agent")

    def tap(each):
        try:
            return copied(form.send(each, **TOKEN))
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as threads:
        (text,) = set(threads.map(tap, [twin(browser) for _ in range(4)]))

    assert Token.objects.filter(agent__name="nightly").count() == 1
    (kept,) = CacheEntry.objects.filter(cache_key__contains="form:")
    sealed = pickle.loads(base64.b64decode(kept.value))
    assert text.encode() not in sealed + base64.urlsafe_b64decode(sealed)


def test_a_new_form_with_the_same_values_is_no_repeat(gateway):
    browser = gateway.client("operator")
    for _ in range(2):
        Page(browser.get("/agents/new/")).form("agent").send(browser, **TOKEN)
    assert Token.objects.filter(agent__name="nightly").count() == 2


@pytest.mark.parametrize("ending", ["signed out", "revoked", "someone else"])
def test_the_first_answer_is_only_for_the_sign_in_that_got_it(gateway, admin, ending):
    browser = gateway.client("operator")
    form = Page(browser.get("/agents/new/")).form("agent")
    text = copied(form.send(browser, **TOKEN))
    if ending == "signed out":
        browser.post("/accounts/logout/")
    elif ending == "revoked":
        revoke(admin, "operator", "operator")
    else:
        browser = gateway.client("teammate")

    again = form.send(browser, **TOKEN)

    assert again.status_code == 409
    assert text not in again.text
    assert Token.objects.filter(agent__name="nightly").count() == 1


def test_a_late_reload_does_not_pause_again_and_says_that_its_answer_is_old(admin, monkeypatch):
    form = Page(admin.get("/control/revoke/?kind=writes")).form("kind")
    assert "sent before" not in words(form.send(admin)) + words(form.send(admin))
    restore(admin, "writes")
    monkeypatch.setattr(repeats, "TAP_SECONDS", 0)

    assert "Nothing was done again, and this is the old answer" in words(form.send(admin))
    assert not Workspace.objects.get(name="default").writes_paused


@pytest.mark.parametrize("first_answer_arrived", [True, False])
def test_create_account_twice_signs_in_to_the_one_account(gateway, first_answer_arrived):
    link = invitations.create("default", ["auditor"], [], gateway.caller("admin"))
    browser = Client(SERVER_NAME="127.0.0.1", enforce_csrf_checks=True)
    form = Page(browser.get(link)).form("login")
    typed = dict.fromkeys(form.fields.keys() - {"once", "csrfmiddlewaretoken", "email"}, PASSWORD)
    typed["login"] = "ada"

    form.send(browser if first_answer_arrived else twin(browser), **typed)
    again = form.send(browser, follow=True, **typed)

    assert (again.status_code, again.redirect_chain[-1][0], who(browser)) == (200, "/", "ada")
    assert User.objects.filter(username="ada").count() == 1


def test_an_old_sign_in_form_does_not_hand_out_its_sign_in(monkeypatch):
    browser = Client(SERVER_NAME="127.0.0.1")
    form = Page(browser.get("/accounts/login/")).form("password")
    copy, typed = twin(browser), {"login": "admin", "password": PASSWORD}
    form.send(browser, **typed)
    monkeypatch.setattr(repeats, "TAP_SECONDS", 0)

    form.send(copy, **typed)

    assert (who(browser), who(copy)) == ("admin", None)


def test_a_form_that_waited_for_a_fresh_sign_in_acts_after_it(admin):
    form = Page(admin.get("/people/invite/")).form("groups")
    age(admin)
    assert "reauthenticate" in form.send(admin, roles="auditor")["Location"]
    admin.post("/accounts/reauthenticate/", {"password": PASSWORD})

    assert copied(form.send(admin, roles="auditor")) == copied(form.send(admin, roles="auditor"))
    assert Invitation.objects.count() == 1


def test_the_same_decision_from_a_second_tab_is_no_failure_but_the_other_one_is(gateway, bank):
    held, browser = set_limit(gateway.agent()), gateway.client("approver")
    tabs = [Page(browser.get(f"/operations/{held.id}/")).form("digest") for _ in range(3)]
    tabs[0].send(browser, decision="approve")

    assert "it is on record" in words(tabs[1].send(browser, follow=True, decision="approve"))
    assert tabs[2].send(browser, decision="reject").status_code == 409
    assert gateway.settled(held.id)["status"] == "verified"
    assert len(bank.effects()) == 1
