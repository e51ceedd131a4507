import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .steps import approved, install, payload

HIDDEN = {
    "publishItem": {"class": "operate", "defaults": {"channel": "preview"}, "expose": False},
}


def raw(agent, method, path, **more):
    return agent.call("shop_request", method=method, path=path, **more)


@pytest.fixture
def agent(gateway, shop):
    return install(gateway, "shop", shop.target(raw=True, tools=HIDDEN))


def test_a_raw_read_needs_only_the_right_to_read(gateway, agent, shop):
    reader = gateway.agent(classes=["read"])
    assert "shop_request" in reader.tools()
    assert "Lamp" in raw(reader, "get", "/v1/items/", query={"limit": "5", "tags": "a,b"}).text
    assert shop.seen[-1].target == "/v1/items?limit=5&tags=a%2Cb"
    assert raw(reader, "DELETE", "/items/1").code == "forbidden"
    assert raw(reader, "GET", "/elsewhere").code == "forbidden"


def test_a_hidden_operation_keeps_its_class_and_defaults(gateway, agent, shop):
    assert agent.call("shop_publishItem", id="1").code == "unknown_tool"
    held = raw(agent, "POST", "//Items/1/PUBLISH/")
    operation = gateway.operation(held.id)
    assert (operation.tool, operation.klass) == ("publishItem", "operate")
    assert approved(gateway, held)["status"] == "unverified"
    assert [seen.target for seen in shop.writes] == ["/v1/items/1/publish?channel=preview"]


def test_a_caller_learns_nothing_about_an_operation_that_it_may_not_use(gateway, agent):
    reader = gateway.agent(classes=["read"])
    for query in ({"colour": "red"}, {"priority": "high"}, {"priority": 1}):
        refused = raw(reader, "POST", "/items/1/publish", query=query)
        assert refused.code == "forbidden" and "publishItem" not in refused.text
    assert raw(agent, "POST", "/items/1/publish", query={"colour": 1}).code == "invalid_arguments"


def test_a_raw_request_joins_the_typed_call_that_it_repeats(agent):
    typed = agent.call("shop_editItem", id="1", body={"price": 25})
    assert raw(agent, "PATCH", "/items/1", body={"price": 25}).id == typed.id


def test_an_unknown_request_is_destructive_and_sent_as_shown(gateway, agent, shop):
    held = raw(agent, "post", "//reindex", query={"deep": True}, body={"a": 1})
    assert gateway.operation(held.id).klass == "destructive"
    assert payload(gateway, held).card["summary"] == "Send POST /reindex"
    assert approved(gateway, held)["status"] == "unverified"
    assert [(seen.target, seen.json) for seen in shop.writes] == [
        ("/v1/reindex?deep=true", {"a": 1})
    ]


def test_only_a_grant_on_everything_covers_an_unknown_request(gateway, shop):
    agent = install(gateway, "shop", shop.target(raw=True), resources=["/*"])
    assert raw(agent, "DELETE", "/items/1").status == "pending"
    assert raw(agent, "POST", "/reindex").code == "forbidden"


def test_without_a_document_every_request_is_unknown(gateway, shop):
    target = shop.target(raw=True)
    del target["openapi"]
    held = raw(install(gateway, "shop", target), "GET", "/v1/items")
    assert gateway.operation(held.id).klass == "destructive"
    assert not shop.seen


def test_a_request_that_could_be_read_as_another_is_refused(agent, shop):
    requests = [
        ("GET", "/items/1/../all", {}),
        ("GET", "/items/%2e%2E/x", {}),
        ("GET", "/items/%252e%252e/x", {}),
        ("GET", "/items/..;/x", {}),
        ("POST", "/items/1%2Fpublish", {}),
        ("POST", "/items%2F1/publish", {}),
        ("POST", "/items\\1\\publish", {}),
        ("GET", "/items/1?_method=DELETE", {}),
        ("GET", "/items/1", {"query": {"_method": "DELETE"}}),
        ("GET", "/items/1", {"query": {"id": "2"}}),
        ("GET", "/items/1", {"body": {"price": 1}}),
        ("GET", "/items", {"query": {"limit": "51"}}),
        ("POST", "/items/1", {"query": {"X-HTTP-Method-Override": "DELETE"}}),
        ("POST", "/items/1", {"body": {"_method": "DELETE"}}),
        ("DELETE", "/items/ALL", {}),
        ("GET", f"{shop.url}/v1/items", {}),
        ("GET", "/items", {"headers": {"Host": "other.example"}}),
        ("GET /v1/items HTTP/1.1\r\n", "/items", {}),
        ("GET", None, {}),
    ]
    shop.seen.clear()
    for method, path, more in requests:
        assert raw(agent, method, path, **more).code == "invalid_arguments", (method, path, more)
    for id in ("all", "..", "1/publish"):
        assert agent.call("shop_deleteItem", id=id).code == "invalid_arguments"
    assert not shop.seen


OPERATIONS = {
    "getItem": ("GET", "items/{id}"),
    "editItem": ("PATCH", "items/{id}"),
    "deleteItem": ("DELETE", "items/{id}"),
    "publishItem": ("POST", "items/{id}/publish"),
}
RULES = [
    {"name": "kept", "when": 'tool == "deleteItem" && args.id == "1"', "then": "deny"},
    {"name": "secret", "when": '"/items/secret" in resources', "then": "deny"},
    {"name": "cheap", "when": 'tool == "editItem" && args.body.price < 5', "then": "deny"},
    {"name": "urgent", "when": 'tool == "publishItem" && args.priority > 3', "then": "deny"},
]


@st.composite
def calls(draw):
    """A typed call, and one of the ways to write it as a raw request."""
    tool = draw(st.sampled_from(list(OPERATIONS)))
    method, template = OPERATIONS[tool]
    arguments = {"id": draw(st.sampled_from(["1", "1", "2", "secret", "a b", "..", "1/2", "a%2F"]))}
    more = {}
    if tool == "editItem":
        bodies = [{"price": 1}, {"price": 9}, {"price": -1}, {"Price": 9}, {"price": "9"}]
        arguments["body"] = more["body"] = draw(st.sampled_from(bodies))
    if tool == "publishItem":
        arguments["priority"] = priority = draw(st.sampled_from([1, 4]))
        more["query"] = {
            "priority": draw(st.sampled_from([priority, f"{priority}", f"0{priority}"]))
        }
    path = draw(st.sampled_from(["", "/v1", "/V1/"]))
    for segment in template.split("/"):
        cased = draw(st.sampled_from([segment, segment.upper(), segment.title()]))
        text = arguments["id"] if segment == "{id}" else cased
        encodings = [quote(text, safe=""), "".join(f"%{byte:02x}" for byte in text.encode())]
        path += draw(st.sampled_from(["/", "//"])) + draw(st.sampled_from(encodings))
    path += draw(st.sampled_from(["", "/"]))
    return (
        tool,
        arguments,
        {"method": draw(st.sampled_from([method, method.lower()])), "path": path, **more},
    )


def test_raw_never_allows_what_the_typed_tool_refuses(gateway, shop):
    """The grant is on everything, so a request that slipped by as unknown would be held."""
    install(gateway, "shop", shop.target(raw=True), rules=RULES)
    agents = [gateway.agent(), gateway.agent("teammate", classes=["read", "write"])]
    outcomes = set()

    @settings(max_examples=100)
    @given(calls(), st.sampled_from(agents))
    def holds(call, agent):
        tool, arguments, request = call
        typed, untyped = (
            agent.call(f"shop_{tool}", **arguments),
            agent.call("shop_request", **request),
        )
        outcomes.add(typed.code or typed.status)
        if typed.status == "denied":
            assert untyped.status == "denied", json.dumps(request)
        else:
            assert (untyped.id, untyped.is_error) == (typed.id, typed.is_error)

    holds()
    assert outcomes == {None, "pending", "forbidden", "policy_denied", "invalid_arguments"}
    assert not shop.writes
