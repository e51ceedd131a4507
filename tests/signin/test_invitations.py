from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from gateway.identity.callers import as_caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, User
from gateway.oauth import invitations
from gateway.oauth.models import Invitation
from gateway.operations.control import revocation

from .helpers import PASSWORD, attempt, audited, person, signed_in, who

NEWCOMER = {"login": "nina", "password": PASSWORD}


@pytest.fixture
def admin(db):
    return as_caller(person("ada", "admin"))


@pytest.fixture
def link(admin):
    return urlsplit(invitations.create("default", ["approver"], ["finance"], admin)).path


def test_an_invitation_admits_one_person_with_its_roles(link, client):
    assert "finance" in client.get(link).text
    assert link.split("/")[-2] not in str(Invitation.objects.values().get())
    client.post(link, NEWCOMER | {"roles": "admin"})
    member = Membership.objects.get(user__username="nina")
    assert (who(client), member.roles, member.groups) == ("nina", ["approver"], ["finance"])
    assert Client().post(link, NEWCOMER | {"login": "nora"}).status_code == 404
    assert (
        audited("invitation.accepted")[0]["related"] == audited("invitation.created")[0]["related"]
    )


def test_someone_with_an_account_joins_as_themselves(link):
    person("stranger", "admin", workspace="acme")
    signed_in("stranger").post(link)
    assert Membership.objects.get(workspace="default", user__username="stranger").roles == [
        "approver"
    ]


@pytest.mark.parametrize(
    "fields", [{"login": "ADA"}, {"login": "аda"}, {"password": "short"}], ids=str
)
def test_a_taken_name_or_a_weak_password_leaves_the_invitation_unused(link, client, fields):
    assert (
        client.post(link, NEWCOMER | {"password": "a new long password"} | fields).status_code
        == 400
    )
    assert User.objects.count() == 1 and attempt("ada").status_code == 302
    assert invitations.pending("default").count() == 1


@pytest.mark.parametrize("end", ["expired", "withdrawn", "inviter revoked", "inviter demoted"])
def test_an_ended_invitation_admits_nobody(link, admin, client, later, end):
    {
        "expired": lambda: later(days=8),
        "withdrawn": lambda: invitations.withdraw("default", Invitation.objects.get().id, admin),
        "inviter revoked": lambda: Membership.objects.update(revoked_at=timezone.now()),
        "inviter demoted": lambda: Membership.objects.update(roles=["auditor"]),
    }[end]()
    assert client.post(link, NEWCOMER).status_code == 404 and User.objects.count() == 1


def test_restoring_an_admin_does_not_revive_their_links(link, client):
    invitations.create("acme", ["admin"], [], as_caller(person("ada", "admin", workspace="acme")))
    revocation.revoke("default", "operator", "ada", actor="host")
    revocation.restore("default", "operator", "ada", actor="host")
    assert client.post(link, NEWCOMER).status_code == 404
    assert invitations.pending("acme").count() == 1


def test_an_invitation_does_not_undo_a_revocation(link, olivia):
    hers = Membership.objects.filter(user__username="olivia")
    hers.update(revoked_at=timezone.now())
    assert "was revoked" in olivia.post(link).text
    assert hers.get().roles == ["operator"]


def test_only_that_workspaces_admin_in_a_browser_invites_or_withdraws(link, admin):
    outsider = as_caller(person("stranger", "admin", workspace="acme"))
    invitation = Invitation.objects.get()
    for by in (outsider, as_caller(person("aaron", "approver")), replace(admin, token_id="tok_1")):
        with pytest.raises(Mistake, match="Only an admin"):
            invitations.create("default", ["admin"], [], by)
        with pytest.raises(Mistake, match="Only an admin"):
            invitations.withdraw("default", invitation.id, by)
    with pytest.raises(Mistake, match="has been used"):
        invitations.withdraw("acme", invitation.id, outsider)
    assert Invitation.objects.get() == invitation
