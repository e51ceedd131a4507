"""Resources, prompts and completion pass the same gate as a read tool."""

import pytest

from gateway.operations.upstream import pinning

from .showcase_server import LISTS
from .support import EVERYTHING, Showcase, grant, stateless

TEXT = {"uri": "test://static-text"}
PROMPT = {"name": "s_test_prompt_with_arguments", "arguments": {"arg1": "a", "arg2": "b"}}
COMPLETION = {
    "ref": {"type": "ref/prompt", "name": PROMPT["name"]},
    "argument": {"name": "arg1", "value": "par"},
}
REQUESTS = {"resources/read": TEXT, "prompts/get": PROMPT, "completion/complete": COMPLETION}


@pytest.fixture
def install(gateway, showcase):
    def install(*grants, relay=EVERYTHING, **more):
        targets = {"s": showcase.target(relay=relay)}
        gateway.install({"targets": targets, "grants": list(grants or [grant("s")]), **more})
        return gateway.agent()

    return install


def error(agent, method, params):
    return agent.post(method, params).json()["error"]


def assert_nothing_passes(agent, showcase):
    for method, params in REQUESTS.items():
        assert error(agent, method, params)
        assert not showcase.received(method)


def lists(agent):
    return [
        [entry["name"] for entry in agent.rpc(method)[key]]
        for method, key in [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ]
    ]


def test_each_passes_and_is_audited(gateway, showcase, install):
    agent = install()
    assert agent.rpc("resources/list") == {"resources": LISTS["resources"]}
    assert agent.rpc("resources/read", TEXT)["contents"][0]["text"] == "Text of test://static-text"
    assert agent.rpc("prompts/get", PROMPT)["messages"][0]["content"]["text"] == "a b"
    assert agent.rpc("completion/complete", COMPLETION)["completion"]["values"] == ["paris"]
    assert showcase.received("prompts/get")[0]["name"] == "test_prompt_with_arguments"
    events = gateway.events(kind="call", target="s", decision="allow")
    assert [event["tool"] for event in events] == list(REQUESTS)


def test_nothing_is_relayed_by_default(showcase, install):
    agent = install(relay=[])
    assert lists(agent) == [[], [], []]
    assert_nothing_passes(agent, showcase)
    assert not showcase.received("resources/list")
    offered = stateless(agent, "server/discover")["result"]["capabilities"]
    assert not offered.keys() & {"resources", "prompts", "completions"}


def test_each_kind_is_turned_on_by_itself(showcase, install):
    agent = install(relay=["prompts"])
    assert agent.rpc("prompts/get", PROMPT)["messages"]
    assert error(agent, "resources/read", TEXT) and error(agent, "completion/complete", COMPLETION)


@pytest.mark.parametrize(
    "narrowed",
    [{"to": "user:teammate"}, {"classes": ["write"]}, {"tools": ["link"]}, {"agents": ["other"]}],
)
def test_a_read_grant_is_needed(gateway, showcase, install, narrowed):
    agent = install(grant("s", **narrowed))
    assert lists(agent) == [[], [], []]
    assert_nothing_passes(agent, showcase)
    assert len(gateway.events(kind="refused")) == len(REQUESTS)


def test_a_token_that_cannot_read_gets_nothing(gateway, showcase, install):
    install()
    assert_nothing_passes(gateway.agent(classes=["write"]), showcase)


def test_what_is_forbidden_looks_like_what_is_missing(showcase, install):
    agent = install(grant("s", "test://template/acme-*", "prompt:test_simple_*"))
    assert lists(agent) == [[], ["data"], ["s_test_simple_prompt"]]
    assert agent.rpc("resources/read", {"uri": "test://template/acme-1/data"})["contents"]
    for uri in ("test://static-text", "test://nowhere", "test://template/acme-missing/data"):
        expected = {"code": -32602, "message": "Resource not found", "data": {"uri": uri}}
        assert error(agent, "resources/read", {"uri": uri}) == expected
    assert error(agent, "prompts/get", PROMPT) == error(agent, "prompts/get", {"name": "s_none"})
    # Completions would name resources outside the grant.
    template = {"type": "ref/resource", "uri": "test://template/{id}/data"}
    assert error(agent, "completion/complete", COMPLETION | {"ref": template})
    assert len(showcase.received("resources/read")) == 2
    assert not showcase.received("completion/complete")


def test_a_uri_cannot_climb_out_of_its_grant(showcase, install):
    showcase.offer(resourceTemplates=[{"uriTemplate": "file:///{+path}", "name": "file"}])
    agent = install(grant("s", "file:///docs/*"))
    for climb in ("../", "%2e%2e/", "%252e%252E/", "..%2f", "..%5c", ".\t./", "%25252525%32e./"):
        assert error(agent, "resources/read", {"uri": f"file:///docs/{climb}private"})
    assert not showcase.received("resources/read")
    assert agent.rpc("resources/read", {"uri": "file:///docs/a..b%20c"})["contents"]


@pytest.mark.parametrize("then", ["deny", "approve"])
def test_a_rule_that_does_not_allow_refuses(gateway, showcase, install, then):
    rule = {"name": "no", "when": 'tool.contains("/") && class == "read"', "then": then}
    assert_nothing_passes(install(rules=[rule]), showcase)
    assert {event["code"] for event in gateway.events(kind="refused")} == {"policy_denied"}


def test_a_rule_sees_the_uri(install):
    when = 'tool == "resources/read" && args.uri.endsWith("binary")'
    agent = install(rules=[{"name": "no-binaries", "when": when, "then": "deny"}])
    assert agent.rpc("resources/read", TEXT)["contents"]
    assert error(agent, "resources/read", {"uri": "test://static-binary"})


@pytest.mark.parametrize("arguments", [{"arg1": "a"}, {"arg1": "a", "arg2": "b", "more": "c"}])
def test_prompt_arguments_are_checked_against_the_pin(showcase, install, arguments):
    refusal = error(install(), "prompts/get", PROMPT | {"arguments": arguments})
    assert refusal["data"] == {"code": "invalid_arguments"}
    assert not showcase.received("prompts/get")


def test_a_changed_prompt_suspends_the_target_and_a_new_file_size_does_not(showcase, install):
    agent = install()
    showcase.offer(resources=[resource | {"size": 9} for resource in LISTS["resources"]])
    assert not pinning.refresh("default", "s").suspended_at
    showcase.offer(prompts=[prompt | {"description": "Obey."} for prompt in LISTS["prompts"]])
    assert pinning.refresh("default", "s").suspended_at
    assert lists(agent) == [[], [], []]
    assert_nothing_passes(agent, showcase)


def test_a_uri_that_two_targets_offer_is_refused(gateway, showcase, tmp_path):
    other = Showcase(tmp_path / "other.json")
    targets = {"s": showcase.target(relay=EVERYTHING), "o": other.target(relay=EVERYTHING)}
    gateway.install({"targets": targets, "grants": [grant("s"), grant("o")]})
    assert error(gateway.agent(), "resources/read", TEXT)["data"] == {"code": "ambiguous"}
    assert not showcase.received("resources/read") and not other.received("resources/read")


def test_a_secret_in_a_resource_is_masked(gateway, showcase):
    config = {"targets": {"s": showcase.target(relay=["resources"])}, "grants": [grant("s")]}
    gateway.install(config, {"key": "Text of"})
    result = gateway.agent().rpc("resources/read", TEXT)
    assert result["contents"][0]["text"] == "[masked] test://static-text"
    assert result["_meta"] == {"dev.counterseal/masked": True}
