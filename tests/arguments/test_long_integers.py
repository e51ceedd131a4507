"""Two ids that differ in their last digit are the same double."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import bounds
from audit import canonical, receipts
from gateway.config.expressions import Scope
from gateway.console.inbox.standing_form import StandingForm
from gateway.operations.reports import receipts as receipt_reports
from tests.http_targets.described import fields, operation
from tests.http_targets.steps import approved, undo
from tests.plans.steps import result_of

from .notes import ID, LONG, OWNER


def give(gateway, note=ID, owner=OWNER + 1, **more):
    return gateway.agent().call("notes_give", id=str(note), owner=str(owner), **more)


def test_a_read_gets_the_number_and_a_number_is_refused(gateway, notes):
    gateway.install(notes.configuration())

    assert json.loads(gateway.agent().call("notes_get_note", id=str(ID)).text)["id"] == ID
    refused = gateway.agent().call("notes_get_note", id=ID)
    assert refused.code == "invalid_arguments" and "as text" in refused.envelope["reason"]
    assert notes.sent_to("get_note") == [{"id": ID}]


def test_a_write_is_shown_sent_verified_proven_and_undone(gateway, notes):
    gateway.install(notes.configuration())
    held = give(gateway)
    page = gateway.client("approver").get(f"/operations/{held.id}/").text
    assert f"Give note {ID} to {OWNER + 1}" in page

    assert approved(gateway, held)["status"] == "verified"
    assert notes.owners == {ID: OWNER + 1, ID + 1: OWNER}
    receipt = json.dumps(
        receipt_reports.issue(gateway.caller("auditor"), held.id, form="json").content
    )
    assert receipts.verify(receipt) and f'"{ID}"' in receipt

    inverse = undo(gateway, held)
    gateway.approve(inverse.id)
    assert gateway.settled(inverse.id)["status"] == "verified"
    assert notes.owners[ID] == OWNER


def test_neighbours_are_other_calls_resources_and_values(gateway, notes):
    rule = {"name": "kept", "when": f"args.owner == {OWNER + 2}", "then": "deny"}
    configuration = notes.configuration([rule])
    configuration["grants"][0]["resources"] = [str(ID)]
    gateway.install(configuration)

    assert give(gateway, note=ID + 1).code == "forbidden"
    assert give(gateway, owner=OWNER + 2).code == "policy_denied"
    first, second = give(gateway, counterseal_key="k"), give(gateway, owner=OWNER + 3)
    assert first.status == second.status == "pending" and first.id != second.id
    assert give(gateway, owner=OWNER + 4, counterseal_key="k").code == "key_conflict"


@pytest.mark.parametrize("slip", [0, 1])
@pytest.mark.parametrize("tool", ["give", "delete"])
def test_a_change_to_a_neighbour_is_never_verified(gateway, notes, tool, slip):
    gateway.install(notes.configuration())
    notes.slip = slip
    held = give(gateway) if tool == "give" else gateway.agent().call("notes_delete", id=str(ID))

    assert approved(gateway, held)["status"] == ("mismatch" if slip else "verified")


def test_a_state_that_moved_by_one_is_stale(gateway, notes):
    gateway.install(notes.configuration())
    held = give(gateway, owner=7)
    notes.owners[ID] += 1

    assert approved(gateway, held)["status"] == "stale" and not notes.sent_to("give")


@pytest.mark.parametrize("held", [ID, str(ID)])
def test_it_equals_its_literal_in_quotes_or_not(held):
    scope = Scope({"args": {"id": held}, "before": {"ids": [held]}, "resources": [str(ID)]})
    sources = {
        f"args.id == {ID}": True,
        f"args.id == '{ID}'": True,
        f"args.id in [{ID}u, 5] && string(args.id) in resources": True,
        f'"{ID}" in before.ids': True,
        f"string(args.id) == '{ID}' // not {ID}": True,
        f"args.id == {ID} || args.id == '{ID}'": True,
        f"args.id == {ID + 1} || args.id == '{ID + 1}'": False,
        f"args.id != '{ID}'": False,
    }

    assert {source: scope.holds(source) for source in sources} == sources
    assert scope.each_holds(tuple(sources)) == list(sources.values())
    assert scope.render("${{ args.id }}") == held


def test_a_rule_that_quotes_it_denies(gateway, notes):
    gateway.install(
        notes.configuration([{"name": "kept", "when": f"args.id == '{ID}'", "then": "deny"}])
    )
    assert give(gateway).code == "policy_denied" and give(gateway, ID + 1).status == "pending"


@pytest.mark.parametrize("literal", [OWNER, f"'{OWNER}'"])
def test_an_argument_cannot_change_what_a_state_equals(gateway, notes, literal):
    klass = f"${{{{ before.owner == {literal} ? 'destructive' : 'write' }}}}"
    gateway.install(notes.configuration(tools={"give": {"class": klass}}))

    assert give(gateway).code == give(gateway, owner=OWNER).code == "forbidden"
    notes.owners[ID] += 1
    assert give(gateway, owner=OWNER).status == "pending"


def test_a_pin_from_the_state_is_sent_as_a_number(gateway, notes):
    notes.tool("give")["inputSchema"]["properties"]["was"] = LONG
    gateway.install(notes.configuration(tools={"give": {"pin": {"was": "${{ before.owner }}"}}}))

    assert approved(gateway, give(gateway))["status"] == "verified"
    assert notes.sent_to("give") == [{"id": ID, "owner": OWNER + 1, "was": OWNER}]


def test_an_id_from_an_answer_is_still_text_and_is_read_back_as_a_number(gateway, notes):
    gateway.install(notes.configuration())

    assert approved(gateway, gateway.agent().call("notes_add"))["status"] == "verified"
    assert notes.sent_to("get_note") == [{"id": ID + 2}]


def test_a_plan_foresees_one_step_after_another(gateway, notes):
    gateway.install(notes.configuration())
    steps = [
        {"tool": "notes_give", "arguments": {"id": str(ID), "owner": str(OWNER + n)}}
        for n in (1, 2)
    ]
    plan = gateway.agent().call("submit_plan", title="Pass on", steps=steps, on_failure="undo")

    assert approved(gateway, plan)["status"] == "verified" and notes.owners[ID] == OWNER + 2


def test_a_step_is_not_stale_because_its_state_holds_the_id_that_it_is_given(gateway, notes):
    gateway.install(notes.configuration())
    steps = [
        {"id": "old", "tool": "notes_get_note", "arguments": {"id": str(ID + 1)}},
        {"tool": "notes_give", "arguments": {"id": str(ID), "owner": result_of("old", "/owner")}},
    ]
    ended = approved(gateway, gateway.agent().call("submit_plan", title="Same", steps=steps))

    assert ended["status"] == "verified" and notes.sent_to("give") == [{"id": ID, "owner": OWNER}]


def test_a_standing_approval_admits_no_neighbour(gateway, notes):
    gateway.install(notes.configuration())
    origin = gateway.operation(give(gateway).id)
    typed = {"max_uses": 5, "until": timezone.localdate() + timedelta(days=1)}
    initial = {name: field.initial for name, field in StandingForm(None, origin).fields.items()}
    form = StandingForm(initial | typed, origin)
    assert form.is_valid(), form.errors

    terms = bounds.complete(form.terms()["within"], origin.payload.request["asked"])
    assert bounds.admit(terms, {"id": ID, "owner": OWNER + 1})
    assert not bounds.admit(terms, {"id": ID + 1, "owner": OWNER + 1})


def test_an_amount_is_never_that_large(gateway, bank):
    gateway.install(bank.configuration(), {"bank-token": bank.token})
    refused = gateway.agent().call("bank_send_payment", account="acme-1", to="x", cents=str(ID))
    assert refused.code == "invalid_arguments"


def test_an_http_target_gets_it_in_path_query_and_body(gateway, api):
    put = operation("put", {"name": "after[]", "schema": LONG}, body=fields(owner=LONG))
    put["parameters"].append({"in": "path", "name": "id", "required": True, "schema": LONG})
    api.respond = lambda seen: (200, {})
    agent = api.install(gateway, {"/notes/{id}": {"put": put}}, raw=True)
    body = {"owner": str(OWNER)}
    assert "after" in agent.tools()["api_put"]["inputSchema"]["properties"]

    approved(gateway, agent.call("api_put", id=str(ID), after=str(ID + 1), body=json.dumps(body)))
    raw = {"method": "PUT", "path": f"/notes/{ID + 2}", "query": {"after[]": str(ID)}, "body": body}
    approved(gateway, agent.call("api_request", **raw))

    assert [(seen.path, seen.query, seen.json) for seen in api.writes] == [
        (f"/notes/{ID}", {"after[]": str(ID + 1)}, {"owner": OWNER}),
        (f"/notes/{ID + 2}", {"after[]": str(ID)}, {"owner": OWNER}),
    ]


def test_the_bytes_that_were_hashed_before_are_the_same():
    assert canonical.dumps({"\u00e9": 5.0}) == '{"\u00e9":5}'.encode()
    assert canonical.dumps_anything({"\u00e9": ID}) == b'{"\\u00e9":1917043659912705297}'
    assert canonical.dumps([ID]) == b"[1917043659912705297]"
