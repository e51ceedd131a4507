"""What a suggested pairing compares, for the shapes that tools and their answers have."""

import pytest

from gateway.catalog import pairings, suggestions
from gateway.catalog.tools import Tool
from gateway.config.expressions import Scope
from gateway.config.targets import Target
from gateway.operations.upstream import observing

from .shifting import definition


def tool(name, /, *required, description="", **optional):
    made = definition(name, description, **dict.fromkeys(required, "string"))
    made["inputSchema"]["properties"] |= optional
    return Tool("t", Target(kind="mcp", url="https://crm.example"), made)


def verdict(write, read, args, before, after):
    """Of the pairing that is suggested from `before`, if the read then answers `after`."""
    asked = Scope({"args": args}).render(suggestions.shared_arguments(write, read))
    suggested = pairings.suggest(write, read, before, asked=asked)
    old, new = (Scope({"result": {"json": a}}).render(suggested.state) for a in (before, after))
    expected = observing.expectation(suggested.expect, Scope({"args": args, "before": old}))
    return expected and ("verified" if observing.meets(expected, new) else "mismatch")


@pytest.mark.parametrize("key", ["name", "team_id"])
def test_a_field_by_which_one_can_also_look_up_is_compared(key):
    write, read = tool("update_user", "id", key, "role"), tool("get_user", id={}, **{key: {}})
    args, old = {"id": "u", key: "new", "role": "r"}, {"id": "u", key: "old", "role": "r"}

    assert verdict(write, read, args, old, old) == "mismatch"
    assert verdict(write, read, args, old, args) == "verified"


def test_finding_the_record_proves_nothing():
    keys = {"org_id": "o", "user_id": "u"}
    read = tool("get_user", org_id={}, user_id={})

    assert verdict(tool("notify_user", *keys), read, keys, keys, keys) is None


OSLO, BERN = {"city": "Oslo"}, {"city": "Bern"}


@pytest.mark.parametrize(
    ("name", "unchanged", "expected"),
    [
        ("set_shipping", {"billing": BERN, "shipping": OSLO}, "mismatch"),
        ("set_address", {"billing": BERN, "shipping": OSLO}, None),
        ("update_contact", {"id": "c1", "company": BERN}, None),
        ("update_contact", {"id": "c1", "company": {"id": "c1", **BERN}}, None),
        ("update_contact", {**OSLO, "company": {"id": "c1", **BERN}}, "mismatch"),
        ("update_contact", {**BERN, "data": {"id": "c1", **OSLO}}, "mismatch"),
        ("update_contact", {**BERN, "data": OSLO}, None),
        ("update_contact", {"id": "c1", "properties": OSLO}, "mismatch"),
        ("update_contact", {"ok": True, "contact": OSLO}, "mismatch"),
        ("update_contact", {"person": OSLO}, "mismatch"),
    ],
)
def test_another_objects_field_never_verifies_a_write(name, unchanged, expected):
    write, read = tool(name, "id", "city"), tool("get_contact", "id")

    assert verdict(write, read, {"id": "c1", **BERN}, unchanged, unchanged) == expected


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("add_stock", "", None),
        ("stockIncrease", "", None),
        ("update_stock", "Adds to the stock.", None),
        ("remove_stock", "", None),
        ("set_credit_stock", "Sets it.", "verified"),
    ],
)
def test_a_write_that_adds_is_not_taken_to_set(name, description, expected):
    write = tool(name, "sku", "quantity", description=description)
    same = {"sku": "a", "quantity": 5}

    assert verdict(write, tool("get_stock", "sku"), same, same, same) == expected


def test_part_of_an_object_is_compared_by_itself():
    address = {"type": "object", "properties": {"city": {}, "zip": {}}}
    write, read = tool("update_contact", "id", address=address), tool("get_contact", "id")
    args, old = {"id": "c1", "address": BERN}, {"id": "c1", "address": {**OSLO, "zip": "1"}}

    assert verdict(write, read, args, old, old | {"address": {**BERN, "zip": "1"}}) == "verified"
    for after in (old, {"id": "c1"}, {"id": "c1", "address": None}):
        assert verdict(write, read, args, old, after) == "mismatch"


def test_a_key_is_found_under_another_name_for_the_same_subject_only():
    write, old = tool("update_contact", "contact_id", "city"), {"id": "c1", **OSLO}
    args = {"contact_id": "c1", **BERN}

    assert verdict(write, tool("get_contact", "id"), args, old, old | BERN) == "verified"
    assert suggestions.shared_arguments(write, tool("get_company", "id")) == {}
    by_hand = {"ref": "${{ args.contact_id }}"}
    suggested = pairings.suggest(write, tool("fetch", "ref"), old, by_hand)
    assert suggested.expect == {"city": "${{ args.city }}"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"fields": {"post code": "1"}}, {"post code": "1"}),
        ({"fields": {"city": None}, "reason": "moved"}, {"city": None}),
        ({"fields": {"city": "Bern", "unlisted": 1}}, {}),
        ({"fields": {"city": "Bern"}, "tenant": "other"}, {}),
        ({}, {}),
    ],
)
def test_fields_inside_an_object_are_compared_by_all_that_was_sent(given, expected):
    update = definition("update", "", id="string")
    fields = {"properties": {"city": {}, "post code": {}}, "additionalProperties": True}
    update["inputSchema"]["$defs"] = {"Fields": fields}
    update["inputSchema"]["properties"] |= {"fields": {"$ref": "#/$defs/Fields"}}
    update["inputSchema"]["properties"] |= {"reason": {}, "tenant": {}}
    target = Target(kind="mcp", url="https://crm.example")
    write, read = (Tool("t", target, each) for each in (update, definition("get", "", id="string")))
    answer = {"data": {"id": "c1", "city": "Oslo", "post code": "0"}}

    suggested = pairings.suggest(write, read, answer)

    scope = Scope({"args": {"id": "c1", **given}, "result": {"json": answer}})
    assert scope.render(suggested.expect) == expected
    assert scope.render(suggested.state) == answer["data"]


def test_a_write_that_always_sets_what_the_read_hides_is_not_called_verifiable():
    target = Target(kind="mcp", url="https://crm.example")
    write = Tool("t", target, definition("set", "", id="string", name="string", pin="string"))
    read = Tool("t", target, definition("get", "", id="string"))

    suggested = pairings.suggest(write, read, {"id": "c1", "name": "Ada"})

    assert (suggested.expect, suggested.unshown) == ({}, ["pin"])
