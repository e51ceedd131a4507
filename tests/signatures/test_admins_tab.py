"""What an admin's sign-in could do to seat a signer of its own, or to take a call out of a rule."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Delegation
from gateway.catalog import rulebook
from gateway.identity import callers, people
from gateway.oauth.models import Invitation
from gateway.operations.actions import delegations
from gateway.operations.checks import signatures
from gateway.operations.control import administration, revocation
from gateway.operations.upstream import pinning
from gateway.policy.refusals import Refusal
from tests.pins.conftest import server  # noqa: F401
from tests.pins.shifting import definition
from tests.support.pages import Page
from tests.support.passkeys import SoftwareKey, enrol

from .conftest import SIGNED

FINANCE = SIGNED | {"approvers": ["finance"], "escalate": {"after": "1h", "to": ["board"]}}
BY_OPERATOR = SIGNED | {"when": '"staff" in operator.groups'}


@pytest.fixture
def admins_key(gateway):
    return enrol("admin")


@pytest.fixture
def tab(stolen_from):
    return stolen_from("admin")


def member(name):
    return people.find("default", name)


def only_with(key, tab, asked, done):
    assert asked.status_code == 403
    assert SoftwareKey().answer(tab, asked).status_code == 403
    assert not done()
    answered = key.answer(tab, asked)
    assert done()
    return answered


@pytest.mark.parametrize(
    ("rule", "name", "roles", "groups", "signed"),
    [
        (SIGNED, "operator", ["operator", "approver"], ["staff"], True),
        (SIGNED, "operator", ["operator", "admin"], ["staff"], True),
        (FINANCE, "legal-approver", ["approver"], ["legal", "finance"], True),
        (FINANCE, "legal-approver", ["approver"], ["board"], True),
        (BY_OPERATOR, "operator", ["operator"], [], True),
        (BY_OPERATOR, "approver", ["approver", "operator"], ["finance"], True),
        (FINANCE, "approver", [], [], False),
        (FINANCE, "operator", ["operator", "auditor"], ["other"], False),
        (SIGNED | {"signature": False}, "operator", ["approver"], [], False),
    ],
)
def test_which_changes_of_access_are_signed(gateway, admins_key, rule, name, roles, groups, signed):
    gateway.apply({"rules": [rule]})

    def change():
        administration.set_access(gateway.caller("admin"), member(name), roles=roles, groups=groups)

    admins_key.signed(change) if signed else change()
    assert (member(name).roles, member(name).groups) == (sorted(roles), sorted(groups))


def test_a_persons_page_asks(gateway, admins_key, tab):
    gateway.apply({"rules": [FINANCE]})
    form = Page(tab.get(f"/people/{member('legal-approver').user_id}/")).form("groups")
    asked = form.send(tab, groups="finance")
    only_with(admins_key, tab, asked, lambda: "finance" in member("legal-approver").groups)


def test_inviting_an_approver(gateway, admins_key, tab):
    gateway.apply({"rules": [SIGNED]})
    asked = tab.post("/people/invite/", {"roles": "approver"})
    assert "/invitation/" in only_with(admins_key, tab, asked, Invitation.objects.exists).text
    assert "/invitation/" in tab.post("/people/invite/", {"roles": "operator"}).text


def test_an_admin_without_a_passkey_is_sent_to_the_host(gateway, tab):
    gateway.apply({"rules": [SIGNED]})
    assert "counterseal user add" in tab.post("/people/invite/", {"roles": "approver"}).text
    assert not Invitation.objects.exists()


def test_a_link_to_an_approvers_account(gateway, admins_key, tab):
    gateway.apply({"rules": [SIGNED]})
    asked = tab.post(f"/people/{member('approver').user_id}/recovery/")
    only_with(admins_key, tab, asked, lambda: not member("approver").user.has_usable_password())


def test_restoring_an_approver_by_page_and_by_api(gateway, admins_key, tab):
    gateway.apply({"rules": [SIGNED]})
    whom = {"kind": "operator", "name": "approver"}

    def is_back():
        return callers.members("default").filter(user__username="approver").exists()

    def post(**more):
        return tab.post("/api/v1/restorations/", whom | more, content_type="application/json")

    revocation.revoke("default", **whom, actor="host")
    only_with(admins_key, tab, tab.post("/control/restore/", whom), is_back)

    revocation.revoke("default", **whom, actor="host")
    refused = post().json()
    assert (refused["code"], is_back()) == ("signature_required", False)
    assert post(signature=admins_key.sign(refused["signing"])).json() == {"changed": True}
    assert is_back()


def test_approving_a_tool_that_no_rule_knows(gateway, admins_key, tab, server):  # noqa: F811
    gateway.install(server.configuration() | {"rules": [SIGNED | {"when": 'tool == "set_note"'}]})
    server.tools.append(definition("set_note_v2", "Sets a note.", id="string", text="string"))
    seen = pinning.refresh("default", "notes").seen_hash

    asked = tab.post("/targets/notes/review/", {"hash": seen})
    only_with(
        admins_key, tab, asked, lambda: rulebook.current("default").tool("notes", "set_note_v2")
    )


def test_lending_a_seat_to_someone_outside_the_rules_groups(gateway, key):
    gateway.apply({"rules": [FINANCE]})
    now = timezone.now()

    def lend(giver, taker):
        period = {"starts_at": now, "ends_at": now + timedelta(days=1)}
        delegations.delegate(gateway.caller(giver), gateway.caller(taker).user_id, **period)

    with pytest.raises(signatures.UnsignedChange):
        lend("approver", "legal-approver")
    with pytest.raises(Refusal, match="Add one under Security"):
        lend("second-approver", "legal-approver")
    assert not Delegation.objects.exists()

    lend("approver", "second-approver")
    lend("legal-approver", "approver")
    assert Delegation.objects.count() == 2
