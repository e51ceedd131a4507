"""Previews and verification for an API about which nothing but its document is known."""

import pytest

from .shop import DOCUMENT
from .steps import approved, install, payload


@pytest.fixture
def agent(gateway, shop):
    return install(gateway, "shop", shop.target())


def test_a_read_gives_the_targets_answer(agent, shop):
    assert agent.call("shop_getItem", id="1").data["name"] == "Lamp"
    assert "Lamp" in agent.call("shop_listItems", limit=5, tags=["a", "b"]).text
    assert shop.seen[-1].target == "/v1/items?limit=5&tags=a%2Cb"
    missing = agent.call("shop_getItem", id="2")
    assert missing.is_error
    assert "no such thing" in missing.text


def test_a_patch_is_previewed_sent_once_with_if_match_and_read_back(gateway, agent, shop):
    etag = shop.etag("1")
    held = agent.call("shop_editItem", id="1", body={"price": 25, "size": {"width": 3}})
    shown = payload(gateway, held)
    assert shown.card["summary"] == "Edit an item: /items/1"
    assert shown.before == {"exists": True, "name": "Lamp", "price": 30, "size": {"width": 2}}
    assert shown.expected == {"exists": True, "price": 25, "size": {"width": 3}}
    assert not shop.writes

    assert approved(gateway, held)["status"] == "verified"
    assert shop.items["1"] == {"name": "Lamp", "price": 25, "size": {"width": 3, "height": 5}}
    assert [seen.headers["if-match"] for seen in shop.writes] == [etag]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("editItem", {"id": "1", "body": {"on_sale_from": "2030-01-01T01:00:00+01:00"}}),
        ("replaceItem", {"id": "1", "body": {"name": "Desk"}}),
        ("deleteItem", {"id": "1"}),
    ],
)
def test_fields_that_change_by_themselves_spoil_nothing(gateway, agent, tool, arguments):
    assert approved(gateway, agent.call(f"shop_{tool}", **arguments))["status"] == "verified"


@pytest.mark.parametrize(
    ("tool", "body"),
    [("editItem", {"price": 25}), ("replaceItem", {"name": "Desk"}), ("deleteItem", None)],
)
def test_a_change_to_what_would_be_overwritten_makes_it_stale(gateway, agent, shop, tool, body):
    held = agent.call(f"shop_{tool}", id="1", **({"body": body} if body else {}))
    shop.items["1"]["price"] = 99
    assert approved(gateway, held)["status"] == "stale"
    assert not shop.writes


def test_a_field_listed_as_volatile_does_not(gateway, shop):
    held = install(gateway, "shop", shop.target(volatile=["price"])).call("shop_deleteItem", id="1")
    shop.items["1"]["price"] = 99
    assert approved(gateway, held)["status"] == "verified"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("editItem", {"id": "1", "body": {"name": "Desk", "price": 25}}),
        ("createItem", {"body": {"name": "Desk", "price": 25}}),
        ("deleteItem", {"id": "1"}),
    ],
)
def test_a_write_that_is_accepted_and_ignored_is_a_mismatch(gateway, agent, shop, tool, arguments):
    shop.ignored = {"price", "delete"}
    assert approved(gateway, agent.call(f"shop_{tool}", **arguments))["status"] == "mismatch"


def test_a_field_that_no_read_shows_leaves_a_change_unverified(gateway, agent, shop):
    held = agent.call("shop_editItem", id="1", body={"price": 25, "access_code": "1234"})
    assert approved(gateway, held)["status"] == "unverified"
    assert shop.items["1"]["access_code"] == "1234"


@pytest.mark.parametrize(
    ("named_by", "status"),
    [("id", "verified"), ("location", "verified"), ("nothing", "unverified")],
)
def test_a_post_is_followed_to_what_it_made(gateway, agent, shop, named_by, status):
    shop.names_new_items_by = named_by
    held = agent.call("shop_createItem", body={"name": "Desk"})
    assert approved(gateway, held)["status"] == status
    assert ("/v1/items/n1" in [seen.path for seen in shop.seen]) == (status == "verified")


def test_an_observe_written_for_a_post_replaces_what_was_derived(gateway, shop):
    contract = {
        "observe": {"tool": "listItems", "state": {"items": "${{ size(result.json) }}"}},
        "expect": {"items": "${{ before.items + 1 }}"},
    }
    agent = install(gateway, "shop", shop.target(tools={"createItem": contract}))
    assert (
        approved(gateway, agent.call("shop_createItem", body={"name": "Desk"}))["status"]
        == "verified"
    )


def test_a_change_after_the_last_read_fails_on_if_match(gateway, agent, shop):
    held = agent.call("shop_editItem", id="1", body={"price": 25})
    shop.before_write = lambda: shop.items["1"].update(price=99)
    assert approved(gateway, held)["status"] == "failed"
    assert shop.items["1"]["price"] == 99


def test_a_weak_etag_is_not_sent(gateway, agent, shop):
    shop.etag_prefix = "W/"
    held = agent.call("shop_editItem", id="1", body={"price": 25})
    assert approved(gateway, held)["status"] == "verified"


def test_the_etag_of_another_path_is_not_sent(gateway, shop):
    shop.items["2"] = {"name": "Shade"}
    observe = {"tool": "getItem", "args": {"id": "2"}, "state": {"name": "${{ result.json.name }}"}}
    agent = install(gateway, "shop", shop.target(tools={"deleteItem": {"observe": observe}}))
    assert approved(gateway, agent.call("shop_deleteItem", id="1"))["status"] == "unverified"
    assert list(shop.items) == ["2"]


def test_a_patch_whose_reply_is_lost_is_settled_by_reading(gateway, agent, shop):
    shop.lose_reply_to = lambda seen: seen.method == "PATCH"
    approved(gateway, agent.call("shop_editItem", id="1", body={"price": 25}), "verified")
    assert len(shop.writes) == 1


@pytest.mark.parametrize(("code", "status"), [(422, "failed"), (408, "unknown"), (503, "unknown")])
def test_only_a_refusal_shows_that_a_write_did_not_run(gateway, agent, shop, code, status):
    shop.answer = lambda seen, answer=shop.answer: (
        answer(seen) if seen.method == "GET" else (code, {})
    )
    assert approved(gateway, agent.call("shop_publishItem", id="1"))["status"] == status
    assert len(shop.writes) == 1


def test_a_post_declared_a_read_runs_at_once_as_the_reading_account(gateway, shop):
    target = shop.target(
        tools={"searchItems": {"class": "read"}},
        auth={"bearer": {"secret": "writer"}},
        read_auth={"bearer": {"secret": "reader"}},
        headers={"X-Team": 7, "X-Key": {"secret": "key"}},
    )
    secrets = {"writer": "the-writer", "reader": "the-reader", "key": "the-key"}
    agent = install(gateway, "shop", target, secrets=secrets)
    assert "Lamp" in agent.call("shop_searchItems", body={"text": "L"}).text
    sent = [shop.writes[0].headers[name] for name in ("authorization", "x-team", "x-key")]
    assert sent == ["Bearer the-reader", "7", "the-key"]


def test_a_credential_that_the_target_echoes_is_masked(gateway, shop):
    target = shop.target(auth={"bearer": {"secret": "token"}})
    agent = install(gateway, "shop", target, secrets={"token": "canary-4711"})
    shop.items["1"]["name"] = "Bearer canary-4711"
    assert "canary-4711" not in repr(agent.call("shop_getItem", id="1"))
    assert (
        payload(gateway, agent.call("shop_deleteItem", id="1")).before["name"] == "Bearer [masked]"
    )


@pytest.mark.parametrize(
    ("data", "kind", "block"),
    [
        ("é".encode("latin-1"), "text/plain; charset=latin-1", {"type": "text", "text": "é"}),
        (b'{"n": NaN}', "application/json", {"type": "text", "text": '{"n": NaN}'}),
        (b"\x89PNG", "image/png", {"type": "image", "data": "iVBORw==", "mimeType": "image/png"}),
    ],
)
def test_a_reply_that_is_not_json_arrives_as_what_it_is(agent, shop, data, kind, block):
    answer = shop.answer
    shop.answer = lambda seen: (
        (200, data, {"content-type": kind}) if "/v1" in seen.path else answer(seen)
    )
    reply = agent.call("shop_listItems")
    assert (reply.body["content"], reply.data) == ([block], None)


def test_a_grant_covers_paths(gateway, shop):
    agent = install(gateway, "shop", shop.target(openapi=str(DOCUMENT)), resources=["/items/1"])
    assert not agent.call("shop_getItem", id="1").is_error
    assert agent.call("shop_getItem", id="2").code == "forbidden"


def test_a_document_that_changes_after_approval_stops_the_write(gateway, agent, shop):
    held = agent.call("shop_publishItem", id="1")
    shop.document = shop.document.replace(b"/publish:", b"/archive:")
    assert approved(gateway, held)["status"] == "stale"
    assert not shop.writes


def test_restrict_refuses_before_anything_is_held(gateway, shop):
    contract = {"restrict": {"channel": {"hosts": ["news.example"]}}}
    agent = install(gateway, "shop", shop.target(tools={"publishItem": contract}))
    assert agent.call("shop_publishItem", id="1", channel="https://b.example").code == "forbidden"
    assert (
        agent.call("shop_publishItem", id="1", channel="https://news.example").status == "pending"
    )
