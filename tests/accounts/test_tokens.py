"""Tokens are renewed once, shown to nobody, and revoked when their connection ends."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from gateway.catalog import rulebook
from gateway.connectors import runtime
from gateway.connectors.base import NotConnected, Requester
from gateway.identity import people
from gateway.oauth import forgetting
from gateway.operations.accounts import ending
from gateway.operations.checks import accounts
from gateway.operations.control import after_restore, revocation
from gateway.operations.upstream import calling
from gateway.site import rotation
from gateway.vault.models import Authorization, Connection
from tests.support.waiting import wait_for

from .hosted import SERVER_METADATA, Hosted


def whoami(requester):
    book = rulebook.current("default")
    return calling.read(book, book.tool("notes", "whoami"), {}, requester=requester)


def test_many_calls_that_need_a_new_token_refresh_once(scene, hosted):
    scene.install().whoami()
    hosted.expire_access_tokens()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda _: scene.whoami(), range(8))) == ["north"] * 8
    assert (hosted.refreshes, hosted.reuses) == (1, 0)


def test_a_refresh_outlives_the_request_that_started_it(scene, hosted):
    scene.install()
    hosted.expire_access_tokens()
    hosted.answer_refresh.clear()
    request = runtime.start(whoami(accounts.requester(Connection.objects.get())))
    wait_for(lambda: hosted.refreshes)

    assert request.cancel()
    hosted.answer_refresh.set()
    wait_for(lambda: Connection.objects.get().version)
    assert (scene.whoami(), hosted.refreshes, hosted.reuses) == ("north", 1, 0)


def test_the_lease_of_a_dead_process_runs_out(scene, hosted):
    scene.install()
    hosted.expire_access_tokens()
    Connection.objects.update(leased_until=(until := timezone.now() + timedelta(seconds=0.5)))

    assert scene.whoami() == "north"
    assert timezone.now() > until


def test_a_token_is_renewed_early_and_still_used_if_that_fails(scene, hosted):
    scene.install()
    Connection.objects.update(renew_at=timezone.now())
    assert (scene.whoami(), hosted.refreshes) == ("north", 1)

    hosted.down = {"/token"}
    Connection.objects.update(renew_at=timezone.now())
    assert scene.whoami() == "north"


def test_without_a_refresh_token_the_connection_ends_with_its_access_token(scene, hosted):
    hosted.gives_refresh_tokens = False
    scene.install()
    hosted.expire_access_tokens()
    assert scene.whoami() == "not_connected"


@pytest.mark.parametrize("account", [None, "", "of another"])
def test_a_call_that_names_no_account_of_its_own_gets_none(scene, hosted, gateway, account):
    scene.install()
    requester = Requester(gateway.caller("operator").user_id, "assistant", account=account)
    before = len(hosted.requests)

    with pytest.raises(NotConnected):
        runtime.run(whoami(None if account is None else requester))
    assert len(hosted.requests) == before


def test_no_token_is_shown_logged_or_stored_in_clear(scene, hosted, gateway, caplog):
    caplog.set_level(logging.DEBUG, "gateway")
    scene.install()
    scene.connect("teammate", "south")
    hosted.expire_access_tokens()
    echoed = scene.call("debug")
    assert set(echoed.data["tokens"]) == {"[masked]"}

    hosted.notes["north"]["plan"] = f"It holds {hosted.issued[-1]}"
    assert scene.call("add_line", name="plan", text="[masked]").code == "invalid_arguments"
    done = scene.write()
    pages = [done["approval_url"], f"/audit/receipts/{done['operation_id']}/"]
    pages += ["/connections/notes/", "/targets/notes/", "/audit/", "/configuration/"]
    answers = [scene.tab("admin").get(page) for page in pages]
    assert {each.status_code for each in answers} == {200}
    shown = [each.text for each in answers]
    rows = [*Connection.objects.values(), *Authorization.objects.values()]
    everything = str([echoed, done, shown, rows, gateway.events(), caplog.text])
    assert "It holds" in everything
    (client,) = hosted.clients.values()
    assert not [each for each in [*hosted.issued, client.client_secret] if each in everything]


def test_disconnecting_revokes_the_grant_and_stops_what_waits(scene, hosted, gateway):
    held = scene.install().hold()
    scene.disconnect()

    assert gateway.settled(held)["status"] == "revoked"
    assert not hosted.has_grant("north")
    assert not Connection.objects.exists()
    assert scene.whoami() == "not_connected"


def test_revoking_a_person_forgets_and_revokes_their_connections_alone(scene, hosted, gateway):
    scene.install()
    scene.connect("teammate", "south")
    revocation.preview("default", "operator", "operator")
    assert hosted.has_grant("north")

    assert scene.cli("revoke", "operator", "operator").exit_code == 0
    assert (hosted.has_grant("north"), hosted.has_grant("south")) == (False, True)
    assert Connection.objects.get().owner == gateway.caller("teammate").user_id
    assert gateway.events(kind="connection.revoked", outcome="ok")


def test_a_provider_that_is_down_is_asked_to_revoke_later(scene, hosted):
    scene.install()
    hosted.down = {"/revoke"}
    scene.disconnect()
    assert (scene.whoami(), hosted.has_grant("north")) == ("not_connected", True)

    hosted.down = set()
    ending.revoke_all()
    assert not hosted.has_grant("north")
    assert not Connection.objects.exists()


def test_tokens_that_arrive_after_the_end_are_revoked_too(scene, hosted):
    scene.install()
    hosted.expire_access_tokens()
    hosted.answer_refresh.clear()
    with ThreadPoolExecutor(2) as threads:
        call = threads.submit(scene.whoami)
        wait_for(lambda: hosted.refreshes)
        ended = threads.submit(scene.disconnect)
        wait_for(lambda: Connection.objects.get().ended_at)
        hosted.answer_refresh.set()
        assert (call.result(), ended.result()) == ("not_connected", None)
    ending.revoke_all()
    assert (hosted.has_grant("north"), hosted.reuses) == (False, 0)


def test_the_audit_says_where_a_provider_cannot_revoke(scene, hosted, gateway):
    hosted.documents[SERVER_METADATA] = {"revocation_endpoint": None}
    scene.install().disconnect()
    assert gateway.events(kind="connection.revoked", outcome="unsupported")
    assert not Connection.objects.exists()


def test_a_target_that_moves_takes_no_token_along(scene, hosted):
    scene.install()
    with Hosted() as other:
        scene.configure(other.target())

        assert "No account is connected" in scene.cli("tools", "refresh", "notes").output
        assert not other.requests
    assert not hosted.has_grant("north")


def test_erasing_a_person_leaves_nothing_of_their_account(scene, hosted, gateway):
    hosted.identifies = True
    done = scene.install().write()["operation_id"]
    forgetting.forget(people.find("default", "operator"), actor="host")

    assert not (Connection.objects.exists() or Authorization.objects.exists())
    assert "north" not in scene.tab("auditor").get(f"/operations/{done}/").text


def test_a_restored_token_that_has_rotated_since_is_tried_once(scene, hosted):
    scene.install()
    backed_up = Connection.objects.values().get()
    hosted.expire_access_tokens()
    scene.whoami()
    hosted.expire_access_tokens()
    Connection.objects.update(**backed_up)
    after_restore.begin("default")

    assert [scene.whoami(), scene.whoami()] == ["not_connected"] * 2
    scene.connect()
    assert (scene.whoami(), hosted.reuses) == ("north", 1)


def test_rotating_the_keys_seals_connections_again(scene, hosted, settings, tmp_path):
    from gateway.vault.keyring import Keyring

    (path := tmp_path / "keys.json").write_bytes(settings.KEYRING.path.read_bytes())
    settings.KEYRING = Keyring(path)
    scene.install()
    new = settings.KEYRING.add_encryption_key()
    rotation.reseal_all()
    keys = json.loads(path.read_bytes())
    path.write_text(json.dumps(keys | {"encryption": {new: keys["encryption"][new]}}))
    settings.KEYRING = Keyring(path)

    hosted.expire_access_tokens()
    scene.connect("teammate", "south")
    assert (scene.whoami(), len(hosted.clients)) == ("north", 1)
