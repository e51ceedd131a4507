"""`pack: ./file.yaml`, with the manual's own example."""

import json
import os

import pytest
from click.testing import CliRunner

from gateway.catalog import rulebook
from gateway.config import loading
from gateway.config.loading import Invalid
from gateway.operations.setup import configuration, drafts
from gateway.site.cli import policy
from tests.http_targets.loopback import Loopback
from tests.http_targets.steps import approved, undo
from tests.support.pages import Page

from . import own
from .own import FILES

PACK = FILES["bank.yaml"]


@pytest.fixture
def folder(tmp_path):
    for name in ("bank.yaml", "counterseal.yaml", "cases.yaml"):
        (tmp_path / name).write_text(FILES[name])
    return tmp_path


@pytest.fixture
def agent(gateway, bank, folder):
    return own.install(gateway, bank, folder, own.configuration(bank, "./bank.yaml"))


def read(folder):
    return loading.read(folder / "counterseal.yaml").document.targets["bank"].pack


def edit_in_the_browser(gateway, old, new):
    text, version = configuration.source("default"), rulebook.current("default").version
    assert old in text
    drafts.apply(gateway.caller("admin"), text.replace(old, new), based_on=version)


def test_the_manuals_cases_pass_from_another_folder(folder):
    done = CliRunner().invoke(policy.command, ["test", str(folder / "cases.yaml")])

    assert done.output == "3 passed, 0 failed.\n"


def test_the_manuals_pack_verifies_and_undoes_after_its_file_is_gone(gateway, bank, folder, agent):
    (folder / "bank.yaml").unlink()
    rulebook._compiled.clear()  # as in a process on another host
    first = bank.limit("acme-1")

    held = agent.call("bank_set_limit", account="acme-1", limit=7)
    assert approved(gateway, held)["status"] == "verified"
    assert bank.limit("acme-1") == 7
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert bank.limit("acme-1") == first

    refused = own.run_config("apply", folder)
    assert refused.exit_code == 1
    assert "targets.bank.pack" in refused.output and "No such file" in refused.output


def test_an_edit_counts_once_it_is_applied_and_voids_what_waits(gateway, bank, folder, agent):
    held, elsewhere = (
        agent.call(f"{target}_set_limit", account="acme-1", limit=7) for target in ("bank", "other")
    )
    (folder / "bank.yaml").write_text(f"# A comment.\n{PACK}")
    assert "has changed" not in own.run_config("apply", folder).output

    # Only the read's contract changes, and that decides who may see the preview.
    loose = PACK.replace("resource: ${{ args.account }}", "resource: none", 1)
    (folder / "bank.yaml").write_text(loose + "  close_account: {class: write}\n")
    edit_in_the_browser(gateway, "30s", "29s")
    assert agent.call("bank_get_account", account="globex-1").code == "forbidden"
    assert gateway.operation(held.id).status == "pending"

    for verb in ("check", "apply"):
        told = own.run_config(verb, folder).output
        assert "close_account is new, of class write; get_account (resource changed)" in told
    assert gateway.operation(held.id).code == "contract_changed"
    assert gateway.operation(elsewhere.id).status == "pending"
    assert bank.limit("acme-1") != 7


@pytest.mark.parametrize(
    ("pack", "message"),
    [
        ("{folder}/cases.yaml", "only with `counterseal config apply`"),
        ("./missing.yaml", "only with `counterseal config apply`"),
        ("{{name: x, from_file: false, digest: x, tools: {{}}}}", "must be a pack's name"),
    ],
)
def test_the_browser_names_no_file(gateway, folder, agent, pack, message):
    with pytest.raises(Invalid, match=message):
        edit_in_the_browser(gateway, "./bank.yaml", pack.format(folder=folder))


def test_the_targets_form_keeps_the_pack(gateway, agent):
    before, admin = rulebook.current("default").document.targets["bank"], gateway.client("admin")
    assert "pack ./bank.yaml" in admin.get("/targets/bank/").content.decode()

    Page(admin.get("/targets/bank/change/")).form("timeout").send(
        admin, timeout="20s", scheme="bearer"
    )

    after = rulebook.current("default").document.targets["bank"]
    assert (after.timeout.seconds, after.pack) == (20, before.pack)


def test_check_warns_of_names_that_the_server_lacks(folder, agent):
    misspelt = PACK.replace("  get_account:", "  get_acount: {class: read}\n  get_account:")
    (folder / "bank.yaml").write_text(misspelt + "    sensitive: [limt]\n")

    told = own.run_config("check", folder).output

    assert "the target has no tool 'get_acount'; did you mean `get_account`?" in told
    assert "tools.set_limit.sensitive: the tool has no argument 'limt'" in told


@pytest.mark.parametrize(
    "saved",
    [
        PACK.replace("\n", "\r\n").encode("utf-8-sig"),
        PACK.replace("\n", "\r\n").encode("utf-16"),
        f"---\n{PACK}\n\n".encode(),
    ],
    ids=["notepad", "powershell", "document marker"],
)
def test_a_file_means_the_same_however_it_was_saved(folder, saved):
    plain = read(folder)
    (folder / "bank.yaml").write_bytes(saved)

    assert (read(folder), read(folder).tools) == (plain, plain.tools)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PACK.replace("summary", "sumary"), r"bank.yaml:8: .*did you mean `summary`"),
        (PACK.replace("result.json", "reslt.json"), r"bank.yaml:15: .*'reslt"),
        (PACK.replace("args.limit }}", "acme.f(args) }}", 1), r"bank.yaml:8: .*'acme'"),
        (PACK.replace("class: read", "class: write"), r"yaml:6: .*tools.set_limit.observe: "),
        (PACK + "grants: []\n", r"bank.yaml:24: grants: unknown key"),
        ("", r"bank.yaml:1: this file must be a mapping that has `tools`"),
        ("tools: {}", r"bank.yaml:1: tools: "),
    ],
    ids=["key", "variable", "function", "observe writes", "grants", "empty", "no tools"],
)
def test_a_mistake_is_reported_with_its_line(folder, text, message):
    (folder / "bank.yaml").write_text(text)

    with pytest.raises(Invalid, match=message):
        read(folder)


def test_a_pipe_is_not_opened(folder):
    (folder / "bank.yaml").unlink()
    os.mkfifo(folder / "bank.yaml")

    with pytest.raises(Invalid, match="is not a file"):
        read(folder)


class Chat(Loopback):
    def answer(self, seen):
        return 200, {"ok": seen.json["channel"] == "general", "error": "channel_not_found"}


def test_the_manuals_failed_when_fails_a_200_that_is_not_ok(gateway, bank, tmp_path):
    body = {"content": {"application/json": {"schema": {"properties": {"channel": {}}}}}}
    paths = {
        f"/{name}": {"post": {"operationId": name, "requestBody": body}}
        for name in ("postMessage", "deleteChannel")
    }
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    (tmp_path / "chat.yaml").write_text(FILES["chat.yaml"])
    grant = {"to": "group:staff", "target": "chat", "classes": ["operate"], "resources": ["*"]}
    with Chat() as chat:
        target = chat.target(openapi="api.json", pack="chat.yaml")
        written = {"version": 1, "targets": {"chat": target}, "grants": [grant]}
        agent = own.install(gateway, bank, tmp_path, written)

        ended = [
            approved(gateway, agent.call("chat_postMessage", body={"channel": name}))["status"]
            for name in ("nowhere", "general")
        ]

        assert ended == ["failed", "unverified"]
        assert agent.call("chat_deleteChannel", body={}).code == "unknown_tool"
        assert len(chat.writes) == 2
