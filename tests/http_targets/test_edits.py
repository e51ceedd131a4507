"""Editing a call whose defaults stand inside its body."""

import pytest

from gateway.operations.actions import edits
from gateway.operations.reports import review

from .steps import install

DEFAULTS = {"body": {"name": "Item at ${{ args.body.price }}"}}


@pytest.mark.parametrize(
    ("changes", "name", "defaulted"),
    [
        ({"id": "2"}, "Item at 5", ["body.name"]),
        # The form sends the whole of an object in which one field was changed.
        ({"body": {"price": 7, "name": "Item at 5"}}, "Item at 7", ["body.name"]),
        ({"body": {"price": 5, "name": "Lamp"}}, "Lamp", []),
    ],
)
def test_a_nested_default_stays_a_default_until_it_is_edited(
    gateway, shop, changes, name, defaulted
):
    contract = {"defaults": DEFAULTS, "editable": ["id"]}
    agent = install(gateway, "shop", shop.target(tools={"editItem": contract}))
    held, approver = (
        agent.call("shop_editItem", id="1", body={"price": 5}),
        gateway.caller("approver"),
    )

    edited = edits.edit(approver, held.id, gateway.operation(held.id).digest, changes)

    (body,) = (each for each in review.of(approver, edited).arguments if each.name == "body")
    assert (body.value["name"], body.defaulted) == (name, defaulted)
