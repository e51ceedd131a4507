"""An admin whose role ends while their request is on its way changes nothing."""

import pytest

from gateway.catalog import rulebook
from gateway.console import access
from gateway.operations.control import revocation
from gateway.operations.setup import new_target
from gateway.operations.upstream import pinning
from gateway.vault.models import Secret


def revoke_the_admin():
    revocation.revoke("default", "operator", "admin", actor="host")


def test_a_target_is_not_added_by_an_admin_revoked_while_it_answered(gateway, server, monkeypatch):
    run = new_target.runtime.run

    def revoked_meanwhile(reading):
        listing = run(reading)
        revoke_the_admin()
        return listing

    monkeypatch.setattr(new_target.runtime, "run", revoked_meanwhile)
    form = {"name": "notes", "kind": "mcp", "url": server.url, "allow": "127.0.0.1/32"}

    response = gateway.client("admin").post("/targets/_new/", form | {"token": "t", "version": 0})

    assert response.status_code == 403
    assert (rulebook.current("default").targets, Secret.objects.count()) == ({}, 0)


@pytest.mark.parametrize("action", ["grant", "review"])
def test_nothing_is_saved_by_an_admin_revoked_after_the_page_admitted_them(
    gateway, notes, monkeypatch, action
):
    notes.tool("peek")["description"] = "Changed."
    form = {"hash": pinning.refresh("default", "notes").seen_hash, "version": 1}
    form |= {"to": "group:staff", "classes": ["read"], "resources": "*"}
    admin, caller_in = gateway.client("admin"), access.caller_in

    def revoked_just_after(*arguments):
        caller = caller_in(*arguments)
        revoke_the_admin()
        return caller

    monkeypatch.setattr(access, "caller_in", revoked_just_after)

    assert admin.post(f"/targets/notes/{action}/", form).status_code == 403

    book = rulebook.current("default")
    assert (book.version, book.targets["notes"].open) == (1, False)
    assert gateway.events(kind="refused", code="forbidden")
