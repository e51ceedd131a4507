"""Stored JSON says which version it has, so that a later release can change its shape."""

import json

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from approvals import quorum
from approvals.formats import Format
from gateway.catalog import pins
from gateway.catalog.models import TargetState
from gateway.connectors.base import Listing
from tests.support.bank import SECRETS


def step(name):
    return lambda value: {**value, "steps": [*value["steps"], name]}


THIRD = Format("parcel", step("1 to 2"), step("2 to 3"))


def test_json_without_a_version_loads_as_it_is():
    assert Format("parcel").load({"weight": 2}) == {"weight": 2}


@pytest.mark.parametrize(
    ("version", "steps"),
    [
        ({}, ["1 to 2", "2 to 3"]),
        ({"v": 1}, ["1 to 2", "2 to 3"]),
        ({"v": 2}, ["2 to 3"]),
        ({"v": 3}, []),
    ],
)
def test_the_upgrades_that_a_value_lacks_run_in_order(version, steps):
    assert THIRD.load({"steps": [], **version}) == {"steps": steps}


def test_a_value_is_stored_with_the_newest_version():
    assert THIRD.dump({"steps": []}) == {"steps": [], "v": 3}


def test_loading_leaves_the_stored_value_alone():
    stored = {"steps": [], "v": 2}

    THIRD.load(stored)

    assert stored == {"steps": [], "v": 2}


def test_a_later_version_is_refused_by_name():
    with pytest.raises(ImproperlyConfigured, match=r"parcel has version 4.* up to 3\. Upgrade"):
        THIRD.load({"steps": [], "v": 4})


def test_a_listing_of_the_first_release_loads_with_the_first_importer():
    parts = {"instructions": "Hi", "prompts": [], "resources": [], "resource_templates": []}

    listing = pins.load(json.dumps({"tools": [{"name": "pay"}], **parts}))

    assert listing == Listing([{"name": "pay"}], "Hi", importer=1)


@pytest.mark.parametrize(
    "load", [lambda later: pins.load(json.dumps(later)), lambda later: quorum.load([later])]
)
def test_a_later_listing_or_demand_is_refused_before_its_unknown_keys_are_met(load):
    with pytest.raises(ImproperlyConfigured, match="Upgrade Counterseal"):
        load({"v": 99, "novelty": True})


def test_what_is_stored_today_carries_its_version(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
    gateway.approve(held.id)
    gateway.settled(held.id, "verified")
    operation = gateway.operation(held.id)

    def opened(name):
        sealed = getattr(operation.payload, f"{name}_sealed")
        context = f"approvals.payload {operation.payload.pk} {name}"
        return json.loads(settings.KEYRING.open(sealed, context=context))

    stored = {
        "demand": operation.demands[0],
        "listing": json.loads(TargetState.objects.get(name="bank").pinned),
        **{name: opened(name) for name in ("card", "request", "reply")},
    }

    assert {name: each.get("v") for name, each in stored.items()} == dict.fromkeys(stored, 1)
