"""A write runs under the account that its approver was shown, or does not run."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import digest
from approvals.models import Operation
from audit import checkpoints
from audit import receipts as verifier
from gateway.catalog import rulebook
from gateway.connectors import pool, runtime
from gateway.operations.actions import edits, standing, undo
from gateway.operations.checks import accounts
from gateway.operations.intake import gate
from gateway.operations.reports import receipts
from gateway.operations.setup import secrets
from gateway.policy.refusals import Refusal
from gateway.vault.models import Connection
from tests.support.pages import Page
from tests.support.waiting import wait_for

from .conftest import PAGE, Scene
from .hosted import Hosted

LOST = "its provider has ended it"


def plan(gateway):
    steps = [
        {"id": name, "tool": "notes_set_note", "arguments": {"name": name, "text": "new"}}
        for name in ("one", "two")
    ]
    held = gateway.agent().call("submit_plan", title="Two notes", steps=steps)
    assert held.status == "pending", held
    return held.id


def test_preview_write_and_read_back_use_the_requesters_account(scene, hosted, gateway):
    hosted.identifies = True
    hosted.notes["north"]["plan"], hosted.notes["south"]["plan"] = "of north", "of south"
    scene.install()
    scene.connect("teammate", "south")

    held = scene.hold("teammate")
    page = scene.tab("approver").get(f"/operations/{held}/").text
    assert "south@notes.example" in page
    assert gateway.operation(held).payload.before == {"text": "of south"}
    gateway.approve(held)

    assert gateway.settled(held)["status"] == "verified"
    assert (hosted.notes["north"], hosted.notes["south"]) == ({"plan": "of north"}, {"plan": "new"})


def test_the_account_is_in_the_digest_and_the_receipt(scene, hosted, gateway):
    hosted.identifies = True
    operation = gateway.operation(scene.install().write()["operation_id"])

    receipt = receipts.issue(gateway.caller("auditor"), operation.id, form="json")
    verifier.verify(receipt.text, checkpoints.signer("default").public)
    assert receipt.content["request"]["statement"]["account"] == Connection.objects.get().account
    assert receipt.content["shown"]["account"]["label"] == "north@notes.example"
    assert "north" not in json.dumps(gateway.events())
    operation.payload.request = operation.payload.request | {"account": {"id": "another"}}
    assert digest.compute(operation) != operation.digest


@pytest.mark.parametrize("identifies", [True, False])
def test_a_lost_grant_leaves_the_write_waiting_for_the_same_account(
    scene, hosted, gateway, identifies
):
    hosted.identifies = identifies
    held = scene.install().hold()
    hosted.end_grants("north")
    gateway.approve(held)

    told = scene.waiting(held, LOST)
    assert (told["executed"], told["waiting_on"][0]["code"]) == ("no", "not_connected")
    assert PAGE in told["reason"]
    brief = gateway.agent().call("get_operation", operation_id=held, brief=True).envelope
    assert gateway.url + PAGE in brief["waiting_on"][0]["reason"]
    assert scene.whoami() == "not_connected"
    theirs, own = (scene.tab(n).get(told["approval_url"]).text for n in ("approver", "operator"))
    assert "must connect the same account" in theirs
    assert (f'href="{PAGE}' in theirs, f'href="{PAGE}' in own) == (False, True)
    assert ("only the word of" in theirs) is not identifies
    assert ("cannot check that" in scene.page()) is not identifies
    assert "Connection lost" in scene.page()

    scene.connect()
    assert gateway.settled(held)["status"] == "verified"
    assert hosted.writes == [("north", "set_note")]


@pytest.mark.parametrize(
    ("identifies", "lost", "form"),
    [(True, True, {}), (False, True, {"another": "1"}), (False, False, {})],
)
def test_another_account_voids_what_waits(scene, hosted, gateway, identifies, lost, form):
    hosted.identifies = identifies
    held = scene.install().hold()
    if lost:
        hosted.end_grants("north")
        gateway.approve(held)
        scene.waiting(held, LOST)

    scene.connect(user="south", **form)
    told = gateway.settled(held)
    assert (told["status"], told["code"]) == ("stale", "account_changed")
    assert not hosted.writes


def test_one_admin_cannot_vouch_for_anothers_shared_account(scene, hosted, gateway):
    gateway.add("second-admin", ["admin"])
    held = scene.install(hosted.target(per="workspace"), person="admin").hold()
    hosted.end_grants("north")
    assert scene.whoami() == "not_connected"

    scene.connect("second-admin", "south")
    assert gateway.settled(held)["code"] == "account_changed"


def test_a_write_whose_grant_stays_lost_expires_with_the_reason(scene, hosted, gateway):
    held = scene.install().hold()
    hosted.end_grants("north")
    gateway.approve(held)
    scene.waiting(held, LOST)

    Operation.objects.update(expires_at=timezone.now())
    told = gateway.settled(held)
    assert (told["status"], LOST in told["reason"]) == ("expired", True)


def test_a_provider_that_is_down_loses_no_grant(scene, hosted, gateway):
    held = scene.install().hold()
    hosted.expire_access_tokens()
    hosted.down = {"/token"}
    gateway.approve(held)

    assert scene.waiting(held, "HTTP 503")["waiting_on"][0]["code"] == "target_unavailable"
    assert scene.whoami() == "target_unavailable"
    hosted.down = set()
    assert gateway.settled(held)["status"] == "verified"
    assert not gateway.events(kind="connection.lost")


@pytest.mark.parametrize("identifies", [True, False])
def test_a_write_is_never_read_back_under_another_account(scene, hosted, gateway, identifies):
    hosted.identifies, hosted.notes["south"]["plan"] = identifies, "new"
    target = hosted.target()
    target["tools"]["set_note"]["verify_for"] = "1h"
    held = scene.install(target).hold()
    hosted.after_write = lambda: hosted.end_grants("north")
    gateway.approve(held)
    wait_for(lambda: LOST in (gateway.operation(held).payload.reason or ""))

    scene.connect(user="south")
    wait_for(lambda: "known to be the one" in gateway.operation(held).payload.reason)
    wait_for(
        lambda: not Operation.objects.filter(status="verifying").update(verify_until=timezone.now())
    )
    assert gateway.settled(held)["status"] == "unverified"


def test_a_repeat_gets_its_outcome_although_the_account_is_gone(scene, gateway):
    arguments = {"name": "log", "text": "x", "counterseal_key": "once"}
    gateway.approve(first := scene.install().call("add_line", **arguments).id)
    gateway.settled(first)
    scene.disconnect()

    again = scene.call("add_line", **arguments)
    assert (again.id, again.envelope["executed"]) == (first, "yes")


def test_a_missing_scope_is_asked_for_at_the_next_connection(scene, hosted, gateway):
    hosted.writing_needs = "notes:write"
    held = scene.install().hold()
    gateway.approve(held)
    assert scene.waiting(held, "asks for more access")["waiting_on"][0]["code"] == "not_connected"
    assert "waiting_on" not in scene.call("add_line", name="log", text="x").envelope
    assert scene.whoami() == "north"

    scene.connect()
    assert hosted.asked[-1].scopes == ["notes", "notes:write"]
    assert gateway.settled(held)["status"] == "verified"


def test_scopes_that_an_admin_named_are_not_widened(scene, hosted):
    hosted.writing_needs = "notes:write"
    assert scene.install(hosted.target(scopes=["notes"])).write()["status"] == "failed"
    assert not Connection.objects.get().missing_scopes


def test_what_ran_under_another_account_is_no_answer_to_a_new_call(scene, hosted, gateway):
    first = scene.install().call("add_line", name="log", text="x")
    gateway.approve(first.id)
    gateway.settled(first.id)
    scene.connect(user="south", another="1")

    again = scene.call("add_line", name="log", text="x")
    assert again.status == "pending"
    assert gateway.operation(again.id).duplicate_of_id == first.id


def test_only_the_same_account_undoes_a_write(scene, hosted, gateway):
    hosted.notes["north"]["plan"] = "old"
    gateway.add("lead", ["operator", "approver"], ["staff"])
    done = scene.install().write()["operation_id"]
    scene.connect("lead", "south")

    with pytest.raises(Refusal, match="another account"):
        undo.undo(gateway.caller("lead"), done)
    gateway.approve(inverse := undo.undo(gateway.caller("operator"), done).id)
    assert gateway.settled(inverse)["status"] == "verified"
    assert (hosted.notes["north"], hosted.notes["south"]) == ({"plan": "old"}, {})


def test_an_edit_keeps_the_requesters_account(scene, hosted, gateway):
    target = hosted.target()
    target["tools"]["set_note"]["editable"] = ["text"]
    held = scene.install(target).hold()

    edits.edit(gateway.caller("approver"), held, gateway.operation(held).digest, {"text": "edited"})
    gateway.approve(held, by="second-approver")
    assert gateway.settled(held)["status"] == "verified"
    assert hosted.notes["north"] == {"plan": "edited"}


def test_a_standing_approval_ends_with_its_account(scene, hosted, gateway):
    held = scene.install().hold()
    standing.propose(
        gateway.caller("approver"),
        held,
        digest=gateway.operation(held).digest,
        max_amount_minor=None,
        until=timezone.now() + timedelta(hours=1),
        max_uses=5,
        within={"text": {"any": True}},
    )
    assert scene.call("set_note", name="plan", text="covered").status == "verified"

    scene.connect(user="south", another="1")
    scene.hold(text="not covered")
    assert not hosted.notes["south"]


def test_a_plan_waits_for_a_lost_grant_and_is_void_under_another_account(scene, hosted, gateway):
    scene.install()
    held = plan(gateway)
    assert "own account" in scene.tab("approver").get(f"/operations/{held}/").text
    hosted.end_grants("north")
    gateway.approve(held)
    assert scene.waiting(held, LOST)["waiting_on"][0]["code"] == "not_connected"
    scene.connect()
    assert gateway.settled(held)["status"] == "verified"

    scene.connect("operator", "south", another="1")
    held = plan(gateway)
    scene.connect("operator", "west", another="1")
    assert gateway.settled(held)["code"] == "account_changed"
    assert hosted.writes == [("north", "set_note")] * 2


def test_an_admins_trial_call_uses_their_own_account(scene, hosted, gateway):
    def trial():
        return runtime.run(gate.call(gateway.caller("admin"), "notes_whoami", {}, trial=True))

    scene.install()
    with pytest.raises(Refusal, match="No account is connected"):
        trial()
    scene.connect("admin", "west")
    assert "west" in trial().text


@pytest.mark.parametrize("stateful", [False, True])
def test_a_session_of_the_handshake_protocol_is_one_accounts(gateway, stateful):
    with Hosted(stateless=False) as hosted:
        target = hosted.target() | {"protocol": "handshake", "stateful": stateful}
        scene = Scene(gateway, hosted).install(target)
        scene.connect("teammate", "south")
        hosted.expire_access_tokens()

        assert scene.write("teammate")["status"] == "verified"
        assert (scene.whoami(), hosted.writes) == ("north", [("south", "set_note")])


@pytest.fixture
def api(scene, hosted, gateway):
    secrets.store(
        "default", "notes-client", secret := "the secret of the REST client", actor="host"
    )
    hosted.preregister("rest-client", f"{gateway.url}{PAGE}callback/", secret)
    return scene


async def listing(endpoint):
    return await pool.connector(endpoint).listing()


def test_a_rest_api_is_reached_by_its_configured_endpoints(api, hosted, gateway):
    api.configure(hosted.api(parameters={"access_type": "offline"}))
    assert api.cli("tools", "approve", "notes", "--yes").exit_code == 0
    assert "access_type=offline" in api.tab().post(PAGE)["Location"]
    api.connect()
    api.connect("teammate", "south")

    held = api.call("put_note", "teammate", name="plan", body={"text": "new"})
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"
    assert hosted.writes == [("south", "set_note")]
    assert not any("well-known" in path for path in hosted.requests)
    endpoint = rulebook.current("default").targets["notes"].endpoint
    one, other = (
        runtime.run(listing(endpoint.used_by(accounts.requester(each))))
        for each in Connection.objects.all()
    )
    assert one is other  # One import of the document serves every account.


def test_a_blind_write_that_meets_a_lost_grant_waits_too(api, hosted, gateway):
    held = api.install(hosted.api()).call("add_line", name="log", body={"text": "x"})
    hosted.end_grants("north")
    gateway.approve(held.id)
    api.waiting(held.id, LOST)

    api.connect()
    assert gateway.settled(held.id)["executed"] == "yes"
    assert hosted.notes["north"] == {"log": "x"}


def test_a_client_secret_that_is_refused_loses_no_grant(api, hosted):
    api.install(hosted.api())
    hosted.clients["rest-client"].client_secret = new = "the next secret of the REST client"
    hosted.expire_access_tokens()
    assert api.call("get_note", name="plan").code == "target_unavailable"

    secrets.store("default", "notes-client", new, actor="host")
    wait_for(lambda: not api.call("get_note", name="plan").is_error)


def test_an_api_with_its_own_client_is_added_and_changed_on_pages(scene, hosted, gateway):
    hosted.preregister("rest-client", f"{gateway.url}{PAGE}callback/", secret := "s3cret-" * 4)
    tab, api = scene.tab("admin"), hosted.api()
    oauth = api["auth"]["oauth"]
    added = (
        Page(tab.get("/targets/_new/"))
        .form("url")
        .send(
            tab,
            name="notes",
            kind="http",
            allow="127.0.0.1/32",
            scheme="operator",
            account="rest-client",
            token=secret,
            scopes="notes",
            **{key: api[key] for key in ("url", "openapi")},
            **{key: oauth[key] for key in ("authorization_url", "token_url")},
        )
    )
    assert added["Location"].startswith(oauth["authorization_url"])
    assert tab.get(scene.leave("admin"))["Location"] == "/targets/notes/operations/"

    def change(**fields):
        form = Page(tab.get("/targets/notes/change/")).form("url")
        return form.send(tab, scheme="operator", **fields)

    assert "disconnects every account" in tab.get("/targets/notes/change/").text
    assert change(timeout="9s").status_code == 302
    assert Connection.objects.get().ended_at is None
    assert "not sent anywhere new" in change(token_url=f"{hosted.origin}/elsewhere").text
