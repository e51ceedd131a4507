"""A person's page, their invitations and their connections, as two hurried admins use them."""

import pytest
from django.test import Client

from gateway.identity import people
from gateway.identity.models import Membership, User
from gateway.oauth import connections, invitations
from tests.signin.helpers import OAuthClient, age
from tests.support.pages import Page

from .helpers import revoke, set_limit, user_id, words, works

pytestmark = pytest.mark.usefixtures("installed")


def form_of(browser, name):
    return Page(browser.get(f"/people/{user_id(name)}/")).form("based_on")


def test_a_form_from_before_another_admins_change_is_a_conflict(gateway, admin):
    gateway.add("ada", ["approver", "admin"])
    early = form_of(admin, "ada")
    form_of(admin, "ada").send(admin, roles="approver")

    conflict = early.send(admin, groups="finance")

    assert (conflict.status_code, people.find("default", "ada").roles) == (409, ["approver"])
    assert "Someone else changed this person" in words(conflict)
    Page(conflict).form("based_on").send(admin, groups="finance")
    ada = people.find("default", "ada")
    assert (ada.roles, ada.groups) == (["approver"], ["finance"])


def test_a_change_of_groups_first_shows_what_it_would_stop(gateway, admin):
    agent = gateway.agent()
    first = set_limit(agent)

    asked = form_of(admin, "operator").send(admin, groups="")
    assert "1 waiting operation will be stopped for good" in words(asked)
    second = set_limit(agent, "acme-4")
    asked = Page(asked).form("accepted").send(admin)

    assert "2 waiting operations will be stopped" in words(asked)
    assert {gateway.operation(each.id).status for each in (first, second)} == {"pending"}
    assert people.find("default", "operator").groups == ["staff"]
    Page(asked).form("accepted").send(admin)
    assert {gateway.operation(each.id).status for each in (first, second)} == {"revoked"}
    assert people.find("default", "operator").roles == ["operator"]


def test_taking_away_the_last_approver_says_which_requests_are_left_waiting(gateway, admin):
    set_limit(gateway.agent())
    for member in Membership.objects.filter(workspace="default").exclude(user__username="approver"):
        Membership.objects.filter(pk=member.pk).update(roles=list({*member.roles} - {"approver"}))

    asked = form_of(admin, "approver").send(admin, roles="auditor")

    assert "1 request will have too few people who can approve it" in words(asked)
    assert people.find("default", "approver").roles == ["approver"]


def test_an_admin_sets_an_address_but_not_of_an_account_that_is_elsewhere_too(gateway, admin):
    assert form_of(admin, "approver").send(admin, email="not one").status_code == 400
    form_of(admin, "approver").send(admin, email="Ada@Example.com")
    admin.post(f"/people/{user_id('approver')}/", {"roles": "approver"})
    gateway.add("approver", ["approver"], workspace="elsewhere")
    form_of(admin, "approver").send(admin, email="admin@example.com")

    assert User.objects.get(username="approver").email == "ada@example.com"
    (event,) = gateway.events(kind="email.changed")
    assert "example.com" not in str(event)


def test_people_set_their_own_address_after_a_recent_sign_in(gateway):
    browser = gateway.client("approver")
    browser.post("/accounts/email/", {"email": "mine@example.com"})
    age(browser)

    refused = browser.post("/accounts/email/", {"email": "thief@example.com"})

    assert "reauthenticate" in refused["Location"]
    assert User.objects.get(username="approver").email == "mine@example.com"


@pytest.mark.parametrize("demoted_by_the_release", [False, True])
def test_a_demoted_admins_invitations_end_for_good(gateway, admin, demoted_by_the_release):
    ada = gateway.add("ada", ["admin"])
    link = invitations.create("default", ["admin"], [], gateway.caller("ada"))
    assert "Open invitations" in words(admin.get("/people/"))

    if demoted_by_the_release:
        Membership.objects.filter(pk=ada.pk).update(roles=["auditor"])
    else:
        form_of(admin, "ada").send(admin, roles="auditor")
    assert "Open invitations" not in words(admin.get("/people/"))
    form_of(admin, "ada").send(admin, roles="admin")

    assert Client(SERVER_NAME="127.0.0.1").get(link).status_code == 404
    assert len(gateway.events(kind="invitation.withdrawn")) == 1


def disconnect_links(browser):
    return [link for link in Page(browser.get("/agents/")).links if link.endswith("#disconnect")]


def test_two_consents_are_one_row_and_disconnecting_it_ends_both(gateway):
    browser, client = gateway.client("operator"), OAuthClient()
    both = [client.connect(browser, classes=each) for each in (["read"], ["read", "write"])]
    assert all(connections.resolve(each["access_token"]) for each in both)
    (link,) = disconnect_links(browser)

    done = Page(browser.get(link)).form("/disconnect/").send(browser)

    assert "desk is disconnected" in words(done)
    assert not any(connections.resolve(each["access_token"]) for each in both)
    assert {client.refresh(each).status_code for each in both} == {400}


def test_a_client_that_still_gets_in_is_not_called_disconnected(gateway):
    browser, client = gateway.client("operator"), OAuthClient()
    client.connect(browser, agent="assistant"), client.connect(browser, agent="renamed")
    static = gateway.agent()

    done = Page(browser.get(disconnect_links(browser)[0])).form("/disconnect/").send(browser)

    assert "is disconnected" not in words(done)
    assert "Goes on working 2" in words(done)
    assert works(static)


def test_consent_makes_a_person_of_two_workspaces_choose(gateway):
    gateway.add("operator", ["operator"], workspace="elsewhere")
    browser, client = gateway.client("operator"), OAuthClient()
    client.connect(browser, form={"workspace": "elsewhere"})

    assert '<option value="" selected>' in browser.get(client.url()).text
    assert "Choose the workspace" in words(client.consent(browser))


def test_a_revoked_person_is_told_so_and_their_old_tab_acts_nowhere_else(gateway, admin):
    gateway.add("ada", ["admin"]), gateway.add("ada", ["admin"], workspace="elsewhere")
    form = Page(gateway.client("ada").get("/control/revoke/?kind=writes")).form("kind")
    revoke(admin, "operator", "ada"), revoke(admin, "operator", "auditor")
    recorded = len(gateway.events("elsewhere", kind="revoked"))

    refused = form.send(gateway.client("ada"))

    assert "An admin revoked your access to default" in words(refused)
    assert len(gateway.events("elsewhere", kind="revoked")) == recorded
    assert "Your access was revoked" in words(gateway.client("auditor").get("/"))
