"""Through the gate, to a real server."""

import json

import pytest

from gateway.catalog.schemas import MOST_EXPLAINED, Checker
from gateway.operations.actions import edits
from gateway.operations.reports import review
from gateway.policy.refusals import Refusal
from tests.http_targets.steps import approved
from tests.plans.steps import result_of

from .notes import ID


def shown(gateway, operation_id):
    return review.of(gateway.caller("approver"), gateway.operation(operation_id))


def converted(seen):
    return [name for argument in seen.arguments for name in argument.converted]


def test_the_converted_call_is_shown_repeated_and_sent(gateway, notes):
    gateway.install(notes.configuration(drop_arguments=["toolCallId", "why"]))
    agent, meant = gateway.agent(), {"id": 5, "pinned": True, "tags[]": ["a"]}

    held = agent.call(
        "notes_tag",
        id="5",
        pinned="true",
        tags='["a"]',
        why=None,
        toolCallId="c",
        counterseal_key="",
    )

    seen = shown(gateway, held.id)
    assert {each.name: each.value for each in seen.arguments} == meant
    assert converted(seen) == ["id", "pinned", '"tags[]"']
    assert seen.left_out == [
        {"argument": "toolCallId", "why": "dropped"},
        {"argument": "why", "why": "not_given"},
    ]
    assert agent.call("notes_tag", **meant).id == held.id
    approved(gateway, held)
    assert json.dumps(notes.sent_to("tag")) == json.dumps([meant])


def test_rules_see_the_converted_call(gateway, notes):
    rule = {"name": "no-pins", "when": "args.?pinned.orValue(false)", "then": "deny"}
    gateway.install(notes.configuration([rule]))

    assert gateway.agent().call("notes_tag", id=5, pinned="true").code == "policy_denied"
    assert gateway.agent().call("notes_tag", id=5, pinned="false").status == "pending"


def test_ambiguous_text_and_unknown_fields_are_refused(gateway, notes):
    gateway.install(notes.configuration(drop_arguments=["toolCallId"]))

    for more, named in [
        ({"pinned": "yes"}, "pinned"),
        ({"sessionId": "s"}, "sessionId"),
        ({"sessionId": None}, "sessionId"),
        ({"id": None}, "id"),
        ({"tags": '["\\u0000"]'}, "NUL"),
        ({"tags": ["a"], "tags[]": ["b"]}, "twice"),
    ]:
        refused = gateway.agent().call("notes_tag", **{"id": "5", **more})
        assert refused.code == "invalid_arguments" and named in refused.envelope["reason"]
    assert not notes.received


def test_a_call_too_large_to_convert_is_told_so(gateway, notes):
    gateway.install(notes.configuration())
    reason = gateway.agent().call("notes_tag", id="5", tags=["a"] * 5000).envelope["reason"]
    assert reason.startswith("id: ") and "more than 5,000 values" in reason


@pytest.mark.parametrize("choice", [False, True])
def test_the_errors_of_a_huge_call_are_not_listed(choice):
    texts = {"type": "array", "items": {"type": "string"}}
    checker = Checker({"properties": {"a": {"anyOf": [texts, False]} if choice else texts}})
    unknown = [] if choice else [("b",)]

    checker.check({"a": ["x"] * MOST_EXPLAINED}, unknown)
    with pytest.raises(Refusal, match="past 20,000 values"):
        checker.check({"a": [1] * MOST_EXPLAINED}, unknown)


def test_an_empty_text_gets_the_contracts_default(gateway, notes):
    gateway.install(notes.configuration(tools={"tag": {"defaults": {"pinned": False}}}))
    approved(gateway, gateway.agent().call("notes_tag", id=5, pinned=""))
    assert notes.sent_to("tag") == [{"id": 5, "pinned": False}]


def test_a_conversion_shows_nothing_of_a_sensitive_value(gateway, notes):
    gateway.install(notes.configuration())
    held = gateway.agent().call("notes_tag", id=5, codes={"vault-door": "918273"})

    seen = shown(gateway, held.id)
    page = gateway.client("approver").get(f"/operations/{held.id}/").text + json.dumps(
        seen.as_json()
    )
    assert converted(seen) == ["codes"] and "converted from text" in page
    assert "918273" not in page and "vault-door" not in page


def test_an_edit_is_converted_and_keeps_the_other_notes(gateway, notes):
    gateway.install(notes.configuration())
    held = gateway.agent().call("notes_tag", id=str(ID), pinned="true")
    digest = gateway.operation(held.id).digest

    edits.edit(gateway.caller("approver"), held.id, digest, {"pinned": False, "tags[]": '["b"]'})

    assert converted(shown(gateway, held.id)) == ["id", '"tags[]"']
    approved(gateway, held)
    assert notes.sent_to("tag") == [{"id": ID, "pinned": False, "tags[]": ["b"]}]


def test_the_built_in_tools(gateway, notes):
    gateway.install(notes.configuration(drop_arguments=["toolCallId"]))
    agent = gateway.agent()
    held = agent.call("notes_tag", id=5)

    told = agent.call(
        "get_operation", operation_id=held.id, wait_seconds="0", brief="true", toolCallId="c"
    )
    assert not told.is_error and told.status == "pending"
    assert len(agent.call("list_operations", status="", cursor="").data["operations"]) == 1
    for wrong in ({"wait_seconds": "soon"}, {"other": 1}):
        assert (
            agent.call("get_operation", operation_id=held.id, **wrong).code == "invalid_arguments"
        )


def test_a_plan_and_its_steps(gateway, notes):
    gateway.install(notes.configuration(drop_arguments=["toolCallId"]))
    agent, later = gateway.agent(), result_of("new", "/id")

    def steps(**arguments):
        return [
            {"id": "new", "tool": "notes_add"},
            {"tool": "notes_tag", "arguments": {"id": later, **arguments}},
        ]

    loose = json.dumps(steps(pinned="true", tags=["a"], why=None, counterseal_key=None))
    plan = agent.call("submit_plan", title="Tag", steps=loose, on_failure="", toolCallId="c")

    exact = steps(**{"pinned": True, "tags[]": ["a"]})
    assert agent.call("submit_plan", title="Tag", steps=exact).id == plan.id
    second = approved(gateway, plan)["steps"][1]["operation_id"]
    assert notes.sent_to("tag") == [{"id": ID + 2, "pinned": True, "tags[]": ["a"]}]
    assert converted(shown(gateway, second)) == ["id", "pinned"]


def test_a_null_from_an_earlier_step_is_not_left_out(gateway, notes):
    gateway.install(notes.configuration())
    steps = [
        {"id": "old", "tool": "notes_get_note", "arguments": {"id": str(ID)}},
        {"tool": "notes_tag", "arguments": {"id": 5, "why": result_of("old", "/why")}},
    ]
    ended = approved(gateway, gateway.agent().call("submit_plan", title="Tag", steps=steps))

    assert ended["steps"][1]["status"] == "denied" and not notes.sent_to("tag")
