"""Each client's file, as people keep it."""

import json

import pytest

from gateway.config.importing import client_files

COMMENTED = """// mine
{
  "inputs": [{"id": "region", "default": "eu"}, {"id": "team"},], /* asked once */
  "servers": {
    "shop": {"command": "shop",
             "args": ["http://a.example//b", "${input:region}", "é\\ud83d\\ude00",],},
  },
}
"""
SHOP = {"shop": {"command": "shop"}}


@pytest.mark.parametrize(
    "data",
    [
        COMMENTED.encode(),
        COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"),
        COMMENTED.encode("utf-16"),
    ],
    ids=["plain", "bom-crlf", "utf-16"],
)
def test_comments_and_trailing_commas_are_read(imported, data):
    done = imported(data, file="mcp.json")

    assert done.targets["shop"]["command"] == ["shop", "http://a.example//b", "eu", "é😀"]


@pytest.mark.parametrize(
    ("file", "document", "client", "pasted"),
    [
        (
            "claude_desktop_config.json",
            {"mcpServers": SHOP},
            "Claude Desktop",
            "counterseal-connect",
        ),
        (".mcp.json", {"mcpServers": SHOP}, "Claude Code", "${COUNTERSEAL_TOKEN}"),
        (".cursor/mcp.json", {"mcpServers": SHOP}, "Cursor", "${env:COUNTERSEAL_TOKEN}"),
        (".vscode/mcp.json", {"servers": SHOP}, "VS Code", "${input:counterseal-token}"),
        ("settings.json", {"a.b": 1, "mcp": {"servers": SHOP}}, "VS Code", '"servers"'),
        ("settings.json", {"mcp.servers": SHOP}, "VS Code", '"servers"'),
        ("a.code-workspace", {"settings": {"mcp": {"servers": SHOP}}}, "VS Code", '"servers"'),
    ],
)
def test_each_client_is_told_what_to_paste(imported, file, document, client, pasted):
    done = imported(json.dumps(document), file=file)
    entry = done.notes[done.notes.index("\n     {\n") :]

    assert list(done.targets) == ["shop"]
    assert f"In {client}, remove shop" in done.notes
    assert pasted in entry
    again = imported(entry, file=file.replace("settings", "mcp"))
    assert again.targets == {}
    assert "counterseal: left out, because it already points at Counterseal" in again.notes


@pytest.mark.parametrize(
    ("address", "options"),
    [("http://gateway.lan", ["--allow-http"]), ("http://[::1]", []), ("https://gateway.lan", [])],
)
def test_the_bridge_accepts_the_address_that_it_is_given(imported, settings, address, options):
    settings.PUBLIC_URL = address

    notes = imported(SHOP).notes

    entry = json.loads(notes[notes.index("\n     {\n") :])["mcpServers"]["counterseal"]
    assert entry["args"] == [f"{address}/mcp", *options]


def test_claude_code_keeps_servers_by_project(imported, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    one.mkdir(), two.mkdir()
    docs = {"type": "http", "url": "https://docs.example/mcp"}
    projects = {
        str(one): {"mcpServers": {**SHOP, "docs": docs}, "history": ["private words"]},
        str(two): {
            "mcpServers": {**SHOP, "docs": docs, "off": {"command": "off"}},
            "disabledMcpServers": ["off"],
        },
    }
    text = json.dumps({"mcpServers": {"time": {"command": "time"}}, "projects": projects})

    whole = imported(text, file=".claude.json")
    part = imported(text, "--project", two, file=".claude.json")

    folders = {name: target.get("cwd") for name, target in whole.targets.items()}
    assert folders == {"time": None, "shop": str(one), "docs": None, "shop-2": str(two)}
    assert f"shop in {two}: the target shop-2" in whole.notes
    assert list(part.targets) == ["time", "shop", "docs"]
    assert part.targets["shop"]["cwd"] == str(two)


def test_a_project_server_that_was_declined_stays_out(imported, tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.local.json").write_text('{"disabledMcpjsonServers": ["shop"]}')

    assert imported(SHOP, file=".mcp.json").targets == {}


def test_variables_are_expanded(imported, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/olivia")
    monkeypatch.setenv("REGION", "eu")
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfMODE=file\r\nexport SIZE='1 2'\r\n")
    written = ["${REGION}", "${env:REGION}", "${REGION:-us}", "${UNSET_:-${REGION}}", "${UNSET_:-}"]
    written += ["${userHome}${/}a", "~/b", "${workspaceFolder}/c", "${workspaceFolderBasename}"]
    server = {"command": "./bin/shop", "args": [*written, "$REGION", 8]}
    server |= {"envFile": ".env", "env": {"MODE": "env", "DEBUG": True, "GONE": None}}

    done = imported({"shop": server}, file=".cursor/mcp.json")

    target = done.targets["shop"]
    assert target["command"] == [
        *(f"{tmp_path}/bin/shop", "eu", "eu", "eu", "eu", "", "/home/olivia/a", "/home/olivia/b"),
        *(f"{tmp_path}/c", tmp_path.name, "$REGION", "8"),
    ]
    assert target["env"] == {"MODE": "env", "SIZE": "1 2", "DEBUG": "true"}
    assert target["cwd"] == str(tmp_path)
    assert "Read from this shell: REGION." in done.notes


def test_the_users_own_file_has_no_project_until_one_is_named(imported, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    servers = {"files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"]}}

    without = imported(servers, file=".cursor/mcp.json")
    named = imported(servers, "--project", "/srv/site", file=".cursor/mcp.json")

    assert without.targets == {}
    assert "--project" in without.notes
    assert named.targets["files"]["command"][1:] == ["/srv/site"]


def test_an_input_can_be_answered(imported):
    text = COMMENTED.replace("input:region", "input:team")

    assert "--input team=VALUE" in imported(text).notes
    assert imported(text, "--input", "team=a=b").targets["shop"]["command"][2] == "a=b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: this file is empty"),
        ("```json\n{}\n```", "remove the code fence"),
        ("[]", "must be a JSON object"),
        ('{"theme": "dark", "mcpServers": {}}', "lists no MCP server"),
        ('{"mcpServers": {\n"a": {"env": {"KEY": hunter2}}}}', ":2: not valid JSON at column 22"),
        ("version: 1\n", "this is for `config apply`"),
        ("[" * 100_000, "nested too deeply"),
        ("// " + "x" * client_files.MAX_COMMENTED_LENGTH, "comments are read in up to"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_gets_one_message(cli, tmp_path, text, message):
    (path := tmp_path / "mcp.json").write_text(text)

    done = cli("config", "import", path)

    assert done.exit_code == 1
    assert message in done.output
    assert "hunter2" not in done.output
    assert "version: 1" not in done.stdout


@pytest.mark.parametrize("command", ["check", "apply"])
@pytest.mark.parametrize(
    "data",
    [
        COMMENTED.encode("utf-16"),
        json.dumps({"mcpServers": SHOP}).encode("utf-8-sig"),
        json.dumps({"numStartups": 1, "history": "x" * 2_000_000, "mcpServers": SHOP}).encode(),
    ],
    ids=["commented", "plain", "large"],
)
def test_check_and_apply_point_to_the_import(cli, tmp_path, command, data):
    (path := tmp_path / "my mcp.json").write_bytes(data)

    done = cli("config", command, path)

    assert done.exit_code == 1
    assert f"counterseal config import '{path}'" in done.output


def test_a_mistake_in_our_own_json_is_still_named(cli, tmp_path):
    (path := tmp_path / "ours.json").write_text('{"version": 1, "targets": {"servers": {}}}')

    assert "`kind` is missing" in cli("config", "check", path).output
