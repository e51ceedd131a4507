"""What each kind of server becomes. No server is started or called."""

import pytest

TOKEN = "ghp_" + "a1B2" * 9
FILESYSTEM = "@modelcontextprotocol/server-filesystem"


def line(text, **more):
    command, *args = text.split()
    return {"command": command, "args": args, **more}


@pytest.mark.parametrize(
    ("command", "pack"),
    [
        (f"npx -y {FILESYSTEM}@2026.1.14 /srv", "filesystem"),
        (f"cmd /c npx -y {FILESYSTEM} /srv", "filesystem"),
        (f"node /opt/node_modules/{FILESYSTEM}/dist/index.js /srv", "filesystem"),
        ("/usr/bin/mcp-server-filesystem /srv", "filesystem"),
        ("uvx --python 3.12 mcp-server-git==1.0 --repository /srv", "git"),
        ("python3 -m mcp_server_git", "git"),
        ("pnpm dlx @modelcontextprotocol/server-memory", "memory"),
        ("npx -y other-server /srv/mcp-server-git", None),
        (f"npx {FILESYSTEM}-plus /srv", None),
        ("docker run -i --rm mcp-server-filesystem /projects", None),
    ],
)
def test_a_known_program_gets_its_pack_and_any_other_is_stateful(imported, command, pack):
    target = imported({"a": line(command)}).targets["a"]

    assert (target.get("pack"), target.get("stateful", False)) == (pack, not pack)
    assert target["command"] == command.removeprefix("cmd /c ").split()


def test_a_whole_line_as_the_command_is_split(imported):
    done = imported({"a": {"command": f"npx -y {FILESYSTEM} '/srv/my files'"}})

    assert done.targets["a"]["command"] == ["npx", "-y", FILESYSTEM, "/srv/my files"]


def test_relative_paths_keep_their_meaning(imported, tmp_path):
    (tmp_path / "server.js").touch()
    servers = {
        "files": line("mcp-server-filesystem . ./a/../b"),
        "script": line("node server.js"),
        "moved": line("./run", cwd="tools"),
        "free": line("npx server"),
    }

    targets = imported(servers).targets

    assert targets["files"]["command"][1:] == [str(tmp_path), f"{tmp_path}/b"]
    assert targets["script"]["cwd"] == str(tmp_path)
    assert targets["moved"]["command"] == [f"{tmp_path}/tools/run"]
    assert targets["moved"]["cwd"] == f"{tmp_path}/tools"
    assert "cwd" not in targets["free"]


GITHUB = "docker run -i --rm -e GITHUB_PERSONAL_ACCESS_TOKEN ghcr.io/github/github-mcp-server:v1"


@pytest.mark.parametrize("command", [GITHUB, "npx -y @modelcontextprotocol/server-github"])
def test_the_github_server_becomes_the_pack(imported, command):
    done = imported({"gh": line(command, env={"GITHUB_PERSONAL_ACCESS_TOKEN": TOKEN})})

    target = done.targets["gh"]
    assert (target["pack"], target["url"]) == ("github", "https://api.github.com")
    assert done.vault == {target["auth"]["bearer"]["secret"]: TOKEN}


@pytest.mark.parametrize(
    ("command", "env", "options"),
    [
        (GITHUB, {"GITHUB_HOST": "https://github.example"}, []),
        (GITHUB.replace("--rm", "-e GITHUB_READ_ONLY=1"), {}, []),
        ("github-mcp-server stdio --read-only", {}, []),
        (GITHUB, {}, ["--no-packs"]),
    ],
)
def test_a_github_server_with_its_own_host_or_limits_stays(imported, command, env, options):
    server = line(command, env={"GITHUB_PERSONAL_ACCESS_TOKEN": TOKEN, **env})

    assert imported({"gh": server}, *options).targets["gh"]["command"] == command.split()


@pytest.mark.parametrize(
    ("url", "allow"),
    [
        ("http://localhost:9000/mcp", ["127.0.0.1/32", "::1/128"]),
        ("http://[::1]:9000/mcp", ["::1/128"]),
        ("http://0.0.0.0:9000/mcp", ["127.0.0.1/32"]),
        ("http://10.1.2.3/mcp", ["10.1.2.3/32"]),
        ("http://169.254.1.1/mcp", None),
        ("https://localhost.example/mcp", None),
    ],
)
def test_only_a_loopback_or_private_address_is_allowed(imported, url, allow):
    target = imported({"a": {"url": url}}).targets["a"]

    assert target.get("network", {}).get("allow") == allow
    assert target["url"] == url.replace("0.0.0.0", "127.0.0.1")
    assert "stateful" not in target


def test_a_server_that_wants_a_sign_in_gets_an_account_for_each_operator(imported):
    servers = {
        "known": {"url": "https://mcp.supabase.com/mcp?project_ref=${UNSET_REF}"},
        "declared": {"url": "https://a.example/mcp", "oauth": {}},
        "keyed": {"url": "https://mcp.linear.app/mcp", "headers": {"X-Api-Key": TOKEN}},
        "open": {"url": "https://b.example/mcp"},
    }

    done = imported(servers)

    auth = {name: target.get("auth") for name, target in done.targets.items()}
    assert "/connections/known/\n" in done.notes
    oauth = {"oauth": {"per": "operator"}}
    assert auth == {"known": oauth, "declared": oauth, "keyed": None, "open": None}


def test_an_oauth_client_and_its_scopes_are_kept(imported, monkeypatch):
    monkeypatch.setenv("SHOP_CLIENT_ID", client_id := "6d465f583e1e4ce5801b1616f7aa")
    cursor = {"CLIENT_ID": "${env:SHOP_CLIENT_ID}", "CLIENT_SECRET": TOKEN, "scopes": ["read"]}
    servers = {
        "shop": {"url": "https://a.example/mcp", "auth": cursor},
        "code": {
            "url": "https://b.example/mcp",
            "headers": {"X-Api-Key": TOKEN[::-1]},
            "oauth": {"clientId": "b", "callbackPort": 8080, "scopes": "read list"},
        },
        "odd": {"url": "https://c.example/mcp", "oauth": {"clientId": ["c"]}},
    }

    done = imported(servers)

    secret = {"secret": "shop-client-secret"}
    assert {name: target["auth"]["oauth"] for name, target in done.targets.items()} == {
        "shop": {
            "per": "operator",
            "client_id": client_id,
            "client_secret": secret,
            "scopes": ["read"],
        },
        "code": {"per": "operator", "client_id": "b", "scopes": ["read", "list"]},
    }
    assert done.vault["shop-client-secret"] == TOKEN and TOKEN not in done.text + done.notes
    assert "odd: left out, because `clientId` must be a valid string" in done.notes


def test_mcp_remote_is_unwrapped_unless_it_is_needed(imported):
    header = {"env": {"AUTH": f"Bearer {TOKEN}"}}
    legacy = "npx mcp-remote https://a.example/sse --header Authorization:${AUTH}"
    servers = {"new": line(legacy.replace("/sse", "/mcp"), **header), "old": line(legacy, **header)}

    done = imported(servers)

    assert done.targets["new"]["url"] == "https://a.example/mcp"
    assert done.vault[done.targets["new"]["auth"]["bearer"]["secret"]] == TOKEN
    assert done.targets["old"]["command"] == legacy.split()
    assert done.vault[done.targets["old"]["env"]["AUTH"]["secret"]] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("server", "reason"),
    [
        (line("a", disabled=True), "it is disabled"),
        (line("a", enabled=False), "it is disabled"),
        (line("a", sandboxEnabled=True), "sandbox"),
        ({"type": "sse", "url": "https://a.example/events"}, "legacy HTTP+SSE"),
        ({"url": f"https://a.example/sse?key={TOKEN}"}, "legacy HTTP+SSE"),
        ({"type": "ws", "url": "wss://a.example"}, "not ws"),
        ({"url": "unix:///tmp/a.sock"}, "not an http"),
        ({"url": "http://a.example:port/"}, "not an http"),
        ({"url": "http://localhost:8000/mcp/"}, "already points at Counterseal"),
        (line("npx mcp-remote http://localhost:8000/mcp"), "already points at Counterseal"),
        (line("uvx --from counterseal-client counterseal-connect x"), "already points"),
        ({"url": "${UNSET_}/mcp"}, "UNSET_ is not set"),
        ({"url": "https://${UNSET_}/mcp"}, "UNSET_ is not set"),
        (line("${UNSET_}/bin/a"), "UNSET_ is not set"),
        (line("mcp-server-filesystem ${UNSET_}"), "UNSET_ is not set"),
        (line("mcp-server-filesystem"), "names no folder"),
        (line("mcp-server-filesystem C:\\Users\\olivia"), "Windows path"),
        (line("a ${command:pick}"), "only the editor knows"),
        (line("a ${COUNTERSEAL_DATA_DIR}"), "go to no target"),
        (line("a", envFile="missing.env"), "is not a file"),
        (line("a\0b"), "NUL"),
        (line("a " + "b" * 70_000), "longer than"),
        ({"command": "a", "args": "b"}, "`args` must be a valid list"),
        ({"url": "https://a.example", "headers": {"a b": TOKEN}}, "`headers`"),
        ({}, "neither a command nor a url"),
        ("a comment", "not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_server_that_cannot_be_a_target_is_left_out_alone(imported, settings, server, reason):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"

    done = imported({"odd": server, "good": line("good")})

    assert list(done.targets) == ["good"]
    assert done.notes.startswith("odd: left out, because")
    assert reason in done.notes.splitlines()[0]
    assert done.vault == {}
    assert TOKEN not in done.notes


def test_any_name_becomes_a_targets_name(imported):
    names = ["My Files (é)", "my.files", "my/files", "日本", "123", "x" * 99, "a\n\x1b[2Jb"]

    done = imported({name: line(f"server-{n}") for n, name in enumerate(names)})

    expected = ["My-Files-e", "my-files", "my-files-2", "server", "123", "x" * 28, "a-2Jb"]
    assert list(done.targets) == expected
    assert "\x1b" not in done.notes


def test_tools_keep_their_names_where_none_can_clash(imported):
    servers = {
        "other": line("other", disabledTools=["wipe"]),
        "files": line("mcp-server-filesystem /a"),
        "more": line("mcp-server-filesystem /b"),
        "git": line("mcp-server-git"),
    }

    targets = imported(servers).targets

    assert [name for name in targets if targets[name].get("prefix") == ""] == ["files", "git"]
    assert targets["other"]["tools"] == {"wipe": {"expose": False}}
    assert imported({"other": line("other")}).targets["other"]["prefix"] == ""
