"""A contract's `rehearse`."""

import pytest

from gateway.operations.actions import edits
from tests.gate.fleet import connect, fleet  # noqa: F401
from tests.gate.rules import ALLOW, refused
from tests.http_targets.described import TEXT, Described, operation

# ruff: noqa: F811

DRY = {"rehearse": {"args": {"body": {"dry": True}}}}


def resize(agent, size, **more):
    return agent.call("fleet_resize", id="a", body={"size": size, **more})


def page(gateway, held):
    return gateway.client("approver").get(f"/operations/{held.id}/").text


def test_it_is_tried_before_anybody_is_asked_and_sent_once_after(gateway, fleet, connect):
    held = resize(connect(resize=DRY), 2)
    assert "accepted a dry run" in page(gateway, held)
    assert fleet.servers["a"] == {"size": 1}

    gateway.approve(held.id)

    assert gateway.settled(held.id)["status"] == "verified"
    assert [seen.json for seen in fleet.writes] == [{"size": 2, "dry": True}, {"size": 2}]
    assert len(gateway.events(kind="rehearsal", outcome="ok")) == 1


def test_an_agent_cannot_switch_it_off(fleet, connect):
    assert resize(connect(resize=DRY), 2, dry=False).status == "pending"
    assert fleet.servers["a"] == {"size": 1}


def test_what_the_target_refuses_goes_back_and_asks_nobody(gateway, connect):
    agent = connect(resize=DRY)
    step = {"tool": "fleet_resize", "arguments": {"id": "a", "body": {"size": 99}}}
    for reply in (resize(agent, 99), agent.call("submit_plan", title="Grow", steps=[step])):
        assert (reply.status, reply.code, reply.id) == ("denied", "invalid_arguments", None)
        assert "The largest size is 64" in reply.envelope["reason"]

    held = gateway.operation(resize(agent, 2).id)
    with refused("invalid_arguments"):
        edits.edit(gateway.caller("approver"), held.id, held.digest, {"body": {"size": 99}})


@pytest.mark.parametrize("status", [429, 503])
def test_without_an_answer_it_is_held_and_the_page_says_so(gateway, fleet, connect, status):
    fleet.status_of_dry_runs = status
    assert "did not answer a dry run" in page(gateway, resize(connect(resize=DRY), 2))


@pytest.mark.parametrize(("rule", "sent"), [({"then": "deny"}, []), (ALLOW, [{"size": 2}])])
def test_there_is_none_where_nobody_is_asked(fleet, connect, rule, sent):
    resize(connect(rule, resize=DRY), 2)
    assert [seen.json for seen in fleet.writes] == sent


def test_a_misspelt_switch_sends_nothing(fleet, connect):
    agent = connect(resize={"rehearse": {"args": {"body": {"dryy": True}}}})
    assert resize(agent, 2).code == "policy_error"
    assert fleet.writes == []


def test_a_target_that_ignores_the_switch_is_suspended_and_nobody_is_told_no(fleet, connect):
    fleet.heeds_dry_runs = False
    agent = connect(resize=DRY)

    reply = resize(agent, 2)

    assert (reply.code, reply.envelope["executed"]) == ("rehearsal_took_effect", "unknown")
    assert resize(agent, 3).code == "target_suspended"
    assert fleet.servers["a"] == {"size": 2}


@pytest.fixture
def api():
    with Described() as running:
        running.respond = lambda seen: (200, {})
        yield running


def lenient(gateway, api, switch):
    """Its body takes any field, and its query a list and an object that is spread out."""
    flag = {"type": "boolean"}
    body = {"properties": {"dryRun": flag}, "additionalProperties": True}
    query = {
        "dryRun": flag,
        "also": {"type": "array", "items": TEXT},
        "filter": {"type": "object", "additionalProperties": True},
    }
    post = operation("op", *({"name": n, "schema": s} for n, s in query.items()), body=body)
    return api.install(
        gateway, {"/a": {"post": post}}, tools={"op": {"rehearse": {"args": switch}}}
    )


IN_BODY, IN_QUERY = {"body": {"dryRun": True}}, {"dryRun": True}


@pytest.mark.parametrize(
    ("switch", "calls"),
    [
        (
            IN_BODY,
            [
                {"body": {"dryRun": True, "dryrun": False}},
                {"body": {"dry_run": False}},
                {"dryRun": False, "body": {}},
                {"body": [{"op": "remove", "path": "/size"}]},
            ],
        ),
        (
            IN_QUERY,
            [
                {"body": {"dryRun": False}},
                {"filter": {"DRYRUN": "false"}},
                {"also": ["x"] * 1000},
            ],
        ),
    ],
)
def test_none_is_made_where_the_arguments_could_defeat_the_switch(gateway, api, switch, calls):
    agent = lenient(gateway, api, switch)
    for arguments in calls:
        held = agent.call("api_op", **arguments)
        assert (held.status, api.writes) == ("pending", []), arguments
    assert "No dry run was made" in page(gateway, held)

    agent.call("api_op", also=["x"], body={"sizes": [1] * 1000})
    assert len(api.writes) == 1


def test_a_redirect_that_could_drop_the_switch_is_not_followed(gateway, api):
    api.respond = lambda seen: (308, {}, {"location": "/b"}) if seen.path == "/a" else (200, {})

    held = lenient(gateway, api, IN_QUERY).call("api_op", body={"size": 2})

    assert [seen.target for seen in api.writes] == ["/a?dryRun=true"]
    assert "did not answer a dry run" in page(gateway, held)


def test_a_dry_run_that_marks_its_object_as_deleted_took_effect(gateway, api):
    api.respond = lambda seen: (200, {"id": "1", "deleted": bool(api.writes)})
    paths = {"/a/{id}": {"get": operation("get"), "delete": operation("delete", "dry")}}
    agent = api.install(gateway, paths, tools={"delete": {"rehearse": {"args": {"dry": "1"}}}})

    assert agent.call("api_delete", id="1").code == "rehearsal_took_effect"
