"""Revoking from the console: what stops, what had been sent, and what restoring brings back."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Operation
from gateway.identity import credentials, people, tokens
from gateway.identity.models import Agent, Membership, Token
from gateway.operations.control import administration, revocation
from gateway.operations.execution import sending
from gateway.policy.refusals import Refusal
from tests.signin.helpers import OAuthClient
from tests.support.gateway import Agent as Client

from .helpers import restore, revoke, set_limit, token_id, user_id, words, works

pytestmark = pytest.mark.usefixtures("installed")
KINDS = ["token", "agent", "operator", "target", "writes"]


def name_of(kind, agent):
    names = {"agent": "assistant", "operator": "operator", "target": "bank", "writes": ""}
    return token_id(agent) if kind == "token" else names[kind]


def statuses(gateway, ids):
    return [gateway.operation(each).status for each in ids]


@pytest.mark.parametrize("kind", KINDS)
def test_what_waits_is_named_beforehand_then_revoked_and_stays_so(gateway, bank, admin, kind):
    agent = gateway.agent()
    name = name_of(kind, agent)
    with gateway.worker.stopped():
        ids = [set_limit(agent, account).id for account in ("acme-4", "acme-2", "acme-1")]
        gateway.approve(ids[1])
        gateway.approve(ids[2])
        gateway.worker.close()  # Not even the sweep takes it.
        recorded = len(gateway.events())

        before = admin.get("/control/revoke/", {"kind": kind, "name": name})

        assert all(each in before.text for each in ids)
        assert "3 waiting operations are stopped" in words(before)
        assert statuses(gateway, ids) == ["pending", "approved", "queued"]
        assert len(gateway.events()) == recorded
        assert works(agent)
        handle = agent.get(ids[1])["handle"]

        after = revoke(admin, kind, name)

    assert all(each in after.text for each in ids)
    assert statuses(gateway, ids) == ["revoked"] * 3
    [event] = gateway.events(kind="revoked")
    assert (event["what"], event["actor"]) == (kind, user_id("admin"))

    restore(admin, kind, name)

    again = Client(gateway, gateway.token())
    assert again.call("execute_operation", handle=handle).is_error
    with pytest.raises(Refusal):
        gateway.approve(ids[0])
    assert statuses(gateway, ids) == ["revoked"] * 3
    assert bank.calls("set_limit") == []
    assert set_limit(again, limit=6).status == "pending"
    assert len(gateway.events(kind="restored", what=kind)) == 1


@pytest.mark.parametrize(
    ("kind", "survivors"),
    [
        ("token", {"second token", "other agent", "teammate"}),
        ("agent", {"other agent"}),
        ("operator", {"teammate"}),
    ],
)
def test_a_revocation_ends_its_own_tokens_and_no_others(gateway, admin, kind, survivors):
    agents = {
        "first token": gateway.agent(),
        "second token": Client(gateway, gateway.token()),
        "other agent": gateway.agent(agent="nightly"),
        "teammate": gateway.agent("teammate"),
    }
    held = {name: set_limit(each, f"acme-{name}").id for name, each in agents.items()}

    revoke(admin, kind, name_of(kind, agents["first token"]))

    assert {name for name, each in agents.items() if works(each)} == survivors
    assert {n for n, id in held.items() if gateway.operation(id).status == "pending"} == survivors


def test_pausing_writes_leaves_reads_and_revoking_a_target_does_not(gateway, bank, admin):
    agent = gateway.agent()
    revoke(admin, "writes")
    assert set_limit(agent).code == "writes_paused"
    assert not agent.call("bank_get_account", account="acme-1").is_error
    reads = len(bank.calls())

    revoke(admin, "target", "bank")

    assert agent.call("bank_get_account", account="acme-1").code == "target_suspended"
    assert len(bank.calls()) == reads


@pytest.mark.parametrize("kind", ["token", "agent", "operator"])
def test_refresh_tokens_end_and_do_not_come_back(gateway, admin, kind):
    app = OAuthClient()
    issued = app.connect(gateway.client("operator"), agent="assistant")
    agent = Client(gateway, issued["access_token"])
    name = name_of(kind, agent)
    admin.get("/control/revoke/", {"kind": kind, "name": name})
    assert works(agent)

    revoke(admin, kind, name)
    restore(admin, kind, name)

    assert not works(agent)
    assert app.refresh(issued).json()["error"] == "invalid_grant"


def test_a_revoked_person_is_signed_out_and_signing_in_gives_nothing(gateway, admin):
    browser = gateway.client("operator")
    admin.get("/control/revoke/", {"kind": "operator", "name": "operator"})
    assert browser.get("/agents/").status_code == 200

    revoke(admin, "operator", "operator")

    assert gateway.client("operator").get("/agents/").status_code == 403
    restore(admin, "operator", "operator")
    assert browser.get("/agents/").url.startswith("/accounts/login/")
    assert gateway.client("operator").get("/agents/").status_code == 200


def test_a_revoked_approvers_votes_stop_counting_for_good(gateway, bank, admin):
    agent = gateway.agent()
    half, whole = set_limit(agent, "acme-3").id, set_limit(agent, "acme-2").id
    gateway.approve(half)
    gateway.approve(whole)

    assert "2 approvals of theirs no longer count" in words(revoke(admin, "operator", "approver"))
    restore(admin, "operator", "approver")
    gateway.approve(half, by="second-approver")

    assert statuses(gateway, [half, whole]) == ["pending", "revoked"]
    assert bank.effects() == []
    gateway.approve(half, by="legal-approver")
    assert gateway.settled(half)["status"] == "verified"


@pytest.mark.parametrize("row", ["token", "agent", "operator", "approver"])
def test_the_claim_checks_again_by_itself(gateway, bank, monkeypatch, row):
    """The row is marked after the worker's last read, without the step that stops what waits."""
    rows = {"token": Token.objects.all(), "agent": Agent.objects.all()}
    marked = rows.get(row, Membership.objects.filter(user__username=row))
    claim = sending._claim

    def revoke_first(*arguments):
        marked.update(revoked_at=timezone.now())
        return claim(*arguments)

    monkeypatch.setattr(sending, "_claim", revoke_first)
    held = set_limit(gateway.agent())
    gateway.approve(held.id)

    assert gateway.settled(held.id)["status"] == "revoked"
    assert bank.calls("set_limit") == []


@pytest.mark.parametrize(
    "subject", [("operator", "operator"), ("operator", "approver"), ("writes",)]
)
def test_what_was_already_sent_is_reported_and_still_verified(gateway, bank, admin, subject):
    agent = gateway.agent()
    finished, old = set_limit(agent, "acme-4").id, set_limit(agent, "acme-5").id
    for each in (finished, old):
        gateway.approve(each)
        gateway.settled(each)
    Operation.objects.filter(pk=old).update(finished_at=timezone.now() - timedelta(hours=1))
    bank.fault("send_payment", "hang_after")
    flying = agent.call("bank_send_payment", account="acme-1", to="bob", cents=100).id
    gateway.approve(flying)
    bank.wait_until_hanging()

    page = revoke(admin, *subject)
    bank.release()

    assert "2 operations have already been sent" in words(page)
    assert [each in page.text for each in (flying, finished, old)] == [True, True, False]
    assert gateway.settled(flying)["status"] == "verified"
    assert len(bank.payments()) == 1


def test_a_payment_that_waits_to_be_resent_is_reported_as_sent(gateway, admin):
    held = gateway.agent().call("bank_pay_once", account="acme-1", to="bob", cents=100)
    gateway.worker.close()
    gateway.approve(held.id)
    Operation.objects.update(maybe_sent=True, sends=1)

    for page in ("/control/revoke/?kind=token&name=" + Token.objects.get().id, "/history/"):
        assert ">Running<" in admin.get(page).text
    assert ">Running<" in admin.get(f"/audit/operations/{held.id}/").text.partition("<ol")[0]
    for effect in (
        revocation.at_stake(Token.objects.get()),
        revocation.preview("default", "agent", "assistant"),
        revocation.revoke("default", "agent", "assistant", actor="host"),
    ):
        assert (effect.stopped, [each.id for each in effect.already_sent]) == ([], [held.id])
    assert gateway.operation(held.id).status == "unknown"


def test_a_restored_persons_tokens_come_back_only_one_by_one(gateway, admin):
    agent, member = gateway.agent(), people.find("default", "operator")
    static = token_id(agent)
    company, ended = (
        tokens.lend(member, "bot", classes=["read"], kind="jwt", actor="host").id for _ in "12"
    )
    revoke(admin, "token", ended)
    revoke(admin, "operator", "operator")
    assert "Restore its operator, operator, first" in words(restore(admin, "token", static))

    restore(admin, "operator", "operator")

    assert not works(agent)
    live = [bool(credentials.standing_now("default", "", each)) for each in (company, ended)]
    assert live == [True, False]
    restore(admin, "token", static)
    assert works(agent)


def test_a_token_cannot_hide_behind_another_that_takes_its_id_as_a_name(gateway, admin):
    agent = gateway.agent()
    decoy = Client(gateway, gateway.token(name=token_id(agent)))

    revoke(admin, "token", token_id(agent))

    assert (works(agent), works(decoy)) == (False, True)


def test_revoking_twice_changes_and_records_nothing_more(gateway, admin):
    assert "was not revoked" in words(restore(admin, "writes"))
    revoke(admin, "writes")
    assert "It already was" in words(revoke(admin, "writes"))
    assert (len(gateway.events(kind="revoked")), gateway.events(kind="restored")) == (1, [])


def test_a_revoked_target_stays_revoked_through_a_change_of_configuration(gateway, bank, admin):
    revoke(admin, "target", "bank")
    gateway.apply({})
    gateway.apply(bank.configuration())
    assert set_limit(gateway.agent()).code == "target_suspended"


def test_a_bad_request_is_explained_and_stops_nothing(gateway, admin):
    gateway.token(), gateway.token()
    for kind, name, why in [
        ("planet", "x", "cannot be revoked"),
        ("operator", "", "Give the operator's name"),
        ("agent", "a\0b", "Give the agent's name"),
        ("operator", "outsider", "Nobody is named"),
        ("target", "<b>", "No target is named '<b>'"),
        ("token", "operator-assistant", "Several tokens"),
        ("writes", "bank", "takes no name"),
    ]:
        assert why in words(revoke(admin, kind, name))
    assert gateway.events(kind="revoked") == []


def test_the_last_admin_cannot_be_revoked_from_the_web(gateway, admin):
    assert "without an admin" in words(revoke(admin, "operator", "ADMIN"))
    assert admin.get("/control/").status_code == 200

    gateway.add("deputy", ["admin"])
    revoke(admin, "operator", "admin")
    assert admin.get("/control/").status_code == 302


def test_of_two_admins_who_revoke_each_other_one_remains(gateway):
    gateway.add("deputy", ["admin"])
    first, second = gateway.caller("admin"), gateway.caller("deputy")

    administration.revoke(first, "operator", "deputy")

    with pytest.raises(Refusal):
        administration.restore(second, "operator", "deputy")
    with pytest.raises(Refusal):
        administration.revoke(second, "operator", "admin")
    assert people.find("default", "admin").revoked_at is None
    assert len(gateway.events(kind="refused", actor=second.user_id)) == 2


def test_a_leaked_token_is_revoked_by_its_text_which_is_never_repeated(gateway, admin):
    leaked, other = gateway.agent(), gateway.agent(agent="other")

    pages = [words(revoke(admin, "token", text)) for text in (leaked.token + "x", leaked.token)]

    assert not works(leaked) and works(other)
    assert leaked.token not in str(pages) + str(gateway.events())
