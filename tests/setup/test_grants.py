"""Grants, changed in the browser."""

import pytest

from gateway.console.admin.grants import key_of
from gateway.operations.setup import configuration
from tests.console.helpers import set_limit, words
from tests.support.bank import SECRETS

from .helpers import document, submit

NEW = "/people/grants/new/"
BETA = {"to": "user:teammate", "target": "bank", "classes": ["read"], "resources": ["beta-*"]}


@pytest.fixture
def admin(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    return gateway.client("admin")


def address(number=0):
    return f"/people/grants/{key_of(document().grants[number])}/"


def test_a_grant_is_added_changed_and_removed(gateway, admin):
    def may_read(account):
        return gateway.agent("teammate").call("bank_get_account", account=account).code is None

    assert not may_read("beta-1")
    submit(admin, admin.get(NEW), to="user:teammate", resources="beta-*")
    assert may_read("beta-1")
    again = submit(admin, admin.get(NEW), to="user:teammate", resources="beta-*")
    assert "such a grant already" in words(again)

    submit(admin, admin.get(address(1)), resources="beta-2\r\n gamma-* \r\n")
    assert [may_read(name) for name in ("beta-1", "beta-2", "gamma-1")] == [False, True, True]

    submit(admin, admin.get(address(1) + "remove/"))
    assert not may_read("beta-2") and may_read("acme-1")
    assert len(gateway.events(kind="config.applied", actor=gateway.caller("admin").user_id)) == 3


def test_what_a_change_stops_is_shown_first_and_again_if_it_has_grown(gateway, bank, admin):
    first = set_limit(gateway.agent()).id

    asked = submit(admin, admin.get(address()), resources="beta-*")
    assert first in asked.text and gateway.operation(first).status == "pending"
    second = set_limit(gateway.agent(), "acme-2").id
    asked = submit(admin, asked)
    assert second in asked.text and gateway.operation(second).status == "pending"
    submit(admin, asked)

    assert {gateway.operation(each).status for each in (first, second)} == {"revoked"}
    assert bank.effects() == []


def test_a_grant_that_grants_nothing_is_saved_only_after_a_warning(admin):
    warned = submit(admin, admin.get(NEW), to="group:staff", tools="bank_set_limit")
    assert "grants use its own, `set_limit`" in words(warned) and len(document().grants) == 1

    listed = submit(admin, warned)

    assert len(document().grants) == 2 and "It grants nothing" in words(listed)


def test_an_older_page_never_changes_another_grant_or_undoes_a_change(gateway, bank, admin):
    config = bank.configuration()
    [staff] = config["grants"]
    gateway.apply(config | {"grants": [BETA, staff]})
    removing, changing = admin.get(address(0) + "remove/"), admin.get(address(1))
    gateway.apply(config)

    assert "changed or removed meanwhile" in words(submit(admin, removing))
    conflict = submit(admin, changing, agents="bot")
    assert conflict.status_code == 409 and document().grants[0].agents is None

    submit(admin, conflict)
    assert [(each.to, each.agents) for each in document().grants] == [("group:staff", ["bot"])]


def test_twins_go_together_and_an_empty_list_does_not_become_all(gateway, bank, admin):
    gateway.apply(bank.configuration() | {"grants": [BETA | {"tools": []}] * 2})

    submit(admin, submit(admin, admin.get(address()), resources="x"))
    assert [(each.resources, each.tools) for each in document().grants] == [(["x"], [])] * 2

    submit(admin, admin.get(address() + "remove/"))
    assert document().grants == []


def test_a_locked_configuration_stays_as_it_is(gateway, bank, admin):
    pages = [admin.get(NEW), admin.get(address()), admin.get(address() + "remove/")]
    version = gateway.apply(bank.configuration() | {"locked": True})

    for page in pages:
        refused = submit(admin, page, to="group:staff", resources="x", based_on=version)
        assert refused.status_code == 409 and "locked" in words(refused)
    assert configuration.latest("default").number == version
    assert NEW not in admin.get("/people/grants/").text
