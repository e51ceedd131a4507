"""The mask is for showing. What is compared and restored is the true state."""

import base64
import json

import pytest
from click.testing import CliRunner

from approvals.models import Payload
from gateway.operations.actions import edits, undo
from gateway.operations.setup import secrets
from gateway.site.cli import counterseal
from tests.gate.rules import refused
from tests.http_targets import steps
from tests.http_targets.shop import Shop
from tests.support import programs

SECRET = "example-shop-secret"
ENV = f"TOKEN={SECRET}\nPORT=80\n"
FREE = {"name": "free", "when": "true", "then": "allow"}
PUT_BACK = {"id": "${{ args.id }}", "body": {"name": "${{ before.name }}"}}


@pytest.fixture
def shop(gateway):
    with Shop() as running:
        running.items["1"]["name"] = ENV
        contract = {"undo": {"tool": "editItem", "args": PUT_BACK}}
        target = running.target(tools={"editItem": contract})
        steps.install(gateway, "shop", target, secrets={"a": SECRET, "b": "postgres"})
        yield running


@pytest.fixture
def rename(agent):
    return lambda name, id="1": agent.call("shop_editItem", id=id, body={"name": name})


def everything_shown(gateway, operation_id):
    paths = ["/", "/history/", f"/operations/{operation_id}/", f"/operations/{operation_id}/edit/"]
    paths += [f"/api/v1/operations/{operation_id}/", f"/audit/receipts/{operation_id}/download/"]
    clients = [gateway.client(name) for name in ("operator", "approver", "admin")]
    pages = [client.get(path).content.decode() for client in clients for path in paths]
    return "".join(pages) + json.dumps([gateway.agent().get(operation_id), gateway.events()])


@pytest.mark.parametrize("spell", [str, lambda text: base64.b64encode(text.encode()).decode()])
def test_what_was_read_with_a_mask_cannot_be_written_back(gateway, shop, agent, rename, spell):
    read = agent.call("shop_getItem", id="1").data["name"]
    assert read == "TOKEN=[masked]\nPORT=80\n"
    shop.items["2"] = {"name": "Another"}

    for id in ("1", "2"):
        reply = rename(spell(read.replace("80", "81")), id)
        assert (reply.status, reply.code) == ("denied", "invalid_arguments")
        assert reply.envelope["reason"].startswith("body.name: holds [masked]")

    assert (shop.writes, shop.items["1"]["name"]) == ([], ENV)


def test_an_approver_cannot_edit_the_mask_in_either(gateway, shop, rename):
    held = gateway.operation(rename("Lamp").id)

    with refused("invalid_arguments"):
        edits.edit(gateway.caller("approver"), held.id, held.digest, {"body": {"name": "[masked]"}})


def test_a_text_that_truly_holds_the_word_can_be_changed(gateway, shop, rename):
    shop.items["1"]["name"] = "Logs show [masked]."

    assert steps.approved(gateway, rename("Logs say [masked]."))["status"] == "verified"
    assert rename("[masked] and [masked]").code == "invalid_arguments"


def test_undo_restores_the_secret_and_shows_it_to_nobody(gateway, shop, rename):
    done = rename("Nothing")
    assert SECRET not in everything_shown(gateway, done.id)
    steps.approved(gateway, done, "verified")

    inverse = steps.undo(gateway, done)
    shown = everything_shown(gateway, inverse.id)
    assert "TOKEN=[masked]" in shown and SECRET not in shown
    gateway.approve(inverse.id)

    assert gateway.settled(inverse.id)["status"] == "verified"
    assert shop.items["1"]["name"] == ENV
    assert SECRET not in everything_shown(gateway, inverse.id) + everything_shown(gateway, done.id)


def test_undo_does_not_bring_back_a_secret_that_was_replaced(gateway, shop, rename):
    steps.approved(gateway, done := rename("Nothing"), "verified")
    secrets.store("default", "a", "the-next-shop-secret", actor="host")

    with refused("closed"):
        steps.undo(gateway, done)


def test_nor_one_that_is_replaced_while_the_undo_waits(gateway, shop, rename):
    steps.approved(gateway, done := rename("Nothing"), "verified")
    inverse = steps.undo(gateway, done)
    secrets.store("default", "a", "a-newer-shop-secret", actor="host")

    assert steps.approved(gateway, inverse)["status"] == "stale"
    assert shop.items["1"]["name"] == "Nothing"
    assert SECRET not in everything_shown(gateway, inverse.id)


def test_one_secret_is_not_put_in_place_of_another_unseen(gateway, shop, rename):
    held = rename("TOKEN=postgres\nPORT=81\n")

    assert "in place of another" in steps.approved(gateway, held, "stale")["reason"]
    assert (shop.writes, shop.items["1"]["name"]) == ([], ENV)


def test_a_write_that_holds_an_ordinary_word_which_is_a_secret_is_verified(gateway, shop, rename):
    told = steps.approved(gateway, rename("image: postgres:16"))

    assert (told["status"], shop.items["1"]["name"]) == ("verified", "image: postgres:16")
    assert told["observed"]["name"] == "image: [masked]:16"


def test_a_change_that_the_mask_hides_makes_an_approval_stale(gateway, shop, rename):
    held = rename("Nothing")
    shop.items["1"]["name"] = ENV.replace(SECRET, "postgres")

    assert steps.approved(gateway, held)["code"] == "state_changed"
    assert shop.writes == []


def test_a_state_that_differs_only_under_the_mask_is_not_verified(gateway, shop, rename):
    shop.items["1"]["name"], shop.ignored = SECRET, {"name"}
    steps.install(gateway, "shop", shop.target(), rules=[FREE])

    assert gateway.settled(rename("postgres").id)["status"] == "mismatch"


def test_what_the_first_release_stored_does_not_write_the_mask_back(
    gateway, shop, rename, monkeypatch
):
    steps.approved(gateway, done := rename("Nothing"), "verified")
    shop.items["1"]["name"] = ENV
    with monkeypatch.context() as as_released:
        as_released.setattr("gateway.connectors.masking.placeholders", lambda value: 0)
        harmful, harmless = rename("TOKEN=[masked]"), rename("Lamp")
        shop.items["2"] = {"name": "No secret"}
        mention = rename("Logs show [masked].", "2")
    Payload.objects.update(unmasked_sealed=None)

    with refused("invalid_arguments"):
        steps.undo(gateway, done)
    assert steps.approved(gateway, harmful)["status"] == "stale"
    assert shop.items["1"]["name"] == ENV
    assert steps.approved(gateway, harmless)["status"] == "verified"
    assert steps.approved(gateway, mention)["status"] == "verified"


@pytest.fixture
def file(gateway, tmp_path):
    command = [programs.require("mcp-server-filesystem"), str(tmp_path)]
    target = {"kind": "mcp", "command": command, "pack": "filesystem"}
    steps.install(gateway, "files", target, secrets={"a": SECRET})
    (tmp_path / ".env").write_text(ENV)
    return tmp_path / ".env"


def edit(agent, file, old, new, **more):
    edits = [{"oldText": old, "newText": new}]
    return agent.call("files_edit_file", path=str(file), edits=edits, **more)


@pytest.mark.extended
def test_a_file_with_a_secret_is_edited_moved_and_put_back(gateway, agent, file):
    steps.approved(gateway, done := edit(agent, file, "PORT=80", "PORT=81"), "verified")
    assert file.read_text() == ENV.replace("80", "81")
    assert undo.changed_since(gateway.operation(done.id)) is False

    gateway.approve((inverse := steps.undo(gateway, done)).id)
    gateway.settled(inverse.id, "verified")
    moved = agent.call("files_move_file", source=str(file), destination=f"{file}.old")

    assert steps.approved(gateway, moved)["status"] == "verified"
    assert file.with_name(".env.old").read_text() == ENV


@pytest.mark.extended
def test_an_edit_inside_a_secret_neither_shows_it_nor_runs(gateway, agent, file):
    held = edit(agent, file, "shop", "sh op")

    assert "op-secret" not in everything_shown(gateway, held.id)
    assert steps.approved(gateway, held)["status"] == "stale"
    assert file.read_text() == ENV


@pytest.mark.extended
def test_neither_a_dry_run_nor_a_guess_tells_anything_of_a_secret(gateway, agent, file):
    tries = [edit(agent, file, "-", "_", dryRun=True)]
    tries += [edit(agent, file, guess, "x") for guess in ("TOKEN=ex", "TOKEN=ez")]

    told = [steps.approved(gateway, each, "stale") for each in tries]

    assert len({each["reason"] for each in told}) == 1
    assert "shop-secret" not in everything_shown(gateway, tries[0].id)
    assert file.read_text() == ENV


@pytest.mark.parametrize(
    ("value", "warned"),
    [("abc", "not masked"), ("postgres", "ordinary word"), ("Administrator1", "ordinary word")],
)
def test_a_weak_secret_is_stored_with_a_warning(gateway, value, warned):
    done = CliRunner().invoke(counterseal, ["secret", "set", "weak"], input=value)
    form = {"name": "weak", "value": value}
    page = (
        gateway.client("admin").post("/configuration/secrets/", form, follow=True).content.decode()
    )

    assert done.exit_code == 0
    assert warned in done.stderr and warned in page
    assert value not in done.output


@pytest.mark.parametrize("value", [SECRET, "sk_live_4eC39HqLyjWD", "kqzvbtrmwpxhdlsnfgcjayeu"])
def test_a_strong_secret_gets_no_warning(value):
    assert secrets.warning(value) == ""
