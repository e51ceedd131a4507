import pytest
from django.test import Client

from gateway.identity import people
from gateway.identity.models import User
from gateway.operations.control import revocation
from tests.signin.helpers import age, attempt

from .helpers import copied, set_limit, user_id, words

NEW_PASSWORD = "a password that is quite new"


def save(browser, name, roles, groups=""):
    fields = {"roles": roles, "groups": groups}
    return browser.post(f"/people/{user_id(name)}/", fields, follow=True)


def test_roles_and_groups_are_saved_and_audited(gateway, admin):
    save(admin, "newcomer", ["approver", "auditor"], "legal, finance  legal")

    member = people.find("default", "newcomer")
    assert (member.roles, member.groups) == (["approver", "auditor"], ["finance", "legal"])
    [event] = gateway.events(kind="person.changed")
    assert (event["actor"], event["subject"]) == (user_id("admin"), member.user_id)
    assert "legal Members legal-approver , newcomer" in words(admin.get("/people/groups/"))


@pytest.mark.usefixtures("installed")
def test_leaving_a_group_stops_what_its_grant_had_allowed(gateway, bank, admin):
    held = set_limit(gateway.agent())

    page = save(admin, "operator", ["operator"], "")

    assert "1 waiting operation could no longer run" in words(page)
    assert gateway.operation(held.id).status == "revoked"
    assert set_limit(gateway.agent()).code == "forbidden"
    assert bank.effects() == []


def test_an_unknown_role_or_a_bad_group_changes_nothing(gateway, admin):
    for roles, groups in [(["root"], ""), (["admin"], "<b>"), (["admin"], "a\0"), ([], "g " * 300)]:
        assert save(admin, "operator", roles, groups).status_code == 400
    assert people.find("default", "operator").roles == ["operator"]


def test_the_last_admin_keeps_the_role(gateway, admin):
    gateway.add("former", ["admin"])
    revocation.revoke("default", "operator", "former", actor="host")

    assert "without an admin" in words(save(admin, "admin", ["auditor"]))
    assert people.find("default", "admin").roles == ["admin"]
    assert gateway.events(kind="person.changed") == []

    save(admin, "auditor", ["admin"])
    save(admin, "admin", ["auditor"])
    assert admin.get("/people/").status_code == 403


def test_an_invitation_is_shown_once_and_lets_one_person_in(gateway, admin):
    link = copied(admin.post("/people/invite/", {"roles": ["approver"], "groups": "finance"}))
    listed = admin.get("/people/")
    assert "Open invitations" in words(listed)
    assert link.split("/")[-2] not in listed.text

    gateway.client("outsider").post(link)

    member = people.find("default", "outsider")
    assert (member.roles, member.groups) == (["approver"], ["finance"])


def test_a_withdrawn_invitation_is_dead(gateway, admin):
    assert "at least one role" in words(admin.post("/people/invite/"))
    link = copied(admin.post("/people/invite/", {"roles": ["admin"]}))
    [invitation] = admin.get("/people/").context["invitations"]

    admin.post(f"/people/invitations/{invitation.id}/withdraw/")

    assert Client().get(link).status_code == 404


def test_a_recovery_link_replaces_the_password(gateway, admin):
    link = copied(admin.post(f"/people/{user_id('operator')}/recovery/"))
    assert attempt("operator").status_code == 200

    browser = Client()
    form = browser.get(link).url
    browser.post(form, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})

    assert attempt("operator", NEW_PASSWORD).status_code == 302
    assert gateway.events(kind="password.reset")[0]["actor"] == user_id("admin")


@pytest.mark.parametrize("revoked_there", [False, True])
def test_no_recovery_link_is_made_for_an_account_in_another_workspace(
    gateway, admin, revoked_there
):
    gateway.add("outsider", ["operator"])
    if revoked_there:
        revocation.revoke("elsewhere", "operator", "outsider", actor="host")

    page = admin.post(f"/people/{user_id('outsider')}/recovery/", follow=True)

    assert "also in another workspace" in words(page)
    assert "/accounts/recover/" not in page.text
    assert User.objects.get(username="outsider").check_password(gateway.password)


def test_giving_access_needs_a_recent_sign_in_and_taking_it_does_not(gateway, admin):
    age(admin)
    person = f"/people/{user_id('operator')}/"

    for path in ("/people/invite/", person):
        answer = admin.post(path, {"roles": ["operator", "approver"]})
        assert answer.url.startswith("/accounts/reauthenticate/")
    assert not gateway.events(kind="invitation.created")
    assert "approver" not in gateway.caller("operator").roles

    admin.post(person, {"roles": []})
    assert not gateway.caller("operator").roles


def test_a_recovery_link_needs_a_recent_sign_in(gateway, admin):
    age(admin)

    answer = admin.post(f"/people/{user_id('operator')}/recovery/")

    assert answer.url.startswith("/accounts/reauthenticate/")
    assert User.objects.get(username="operator").check_password(gateway.password)


@pytest.mark.parametrize("credential", ['{"id": 1}', '{"rawId": "AA"}', "[1]", '"text"'])
def test_a_malformed_new_passkey_is_refused(gateway, admin, credential):
    page = admin.post("/accounts/2fa/webauthn/add/", {"credential": credential})

    assert page.context["form"].errors
    assert not gateway.events(kind="second_factor.added")
