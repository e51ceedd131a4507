"""Secrets leave the text, and reach the server as they were."""

import base64
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway.config import hostonly, loading, placeholders
from gateway.config.fields import SecretRef
from gateway.config.importing import likely_secrets

RANDOM = "Zq8x41LmNp07TbVw93KdRs"
PLAIN = "correct-horse"


def as_sent(done, name="a"):
    """The target's command, env and url, with their secrets in place."""
    target, vault = loading.parse(done.text.encode()).document.targets[name], done.vault

    def filled(text, fill=placeholders.fill):
        if isinstance(text, SecretRef):
            return vault[text.secret]
        return fill(text, target.placeholders, lambda each: vault[each.secret])

    if target.url:
        return {"url": filled(target.url, placeholders.fill_url)}
    command, *args = map(filled, target.command)
    return {"command": command, "args": args, "env": {k: filled(v) for k, v in target.env.items()}}


def command(*args, **env):
    return {"command": "server", "args": list(args), "env": env}


@pytest.mark.parametrize(
    "server",
    [
        command(API_KEY=PLAIN),
        command(dbPassword=PLAIN),
        command(PGPASSWORD=f"/{PLAIN}"),
        command(ANYTHING=RANDOM),
        command(AUTH_HEADER=f"Token {PLAIN}"),
        command(JAVA_OPTS=f"-Xmx1g -Ddb.password={PLAIN}"),
        command(DATABASE_URL=f"postgresql://app:{PLAIN}@db/app"),
        command(CONNECTION=f"Server=db;Password={PLAIN};"),
        command(HEADERS=f'{{"Authorization": "Basic {PLAIN}"}}'),
        command(SLACK_WEBHOOK_URL=f"https://hooks.example/{PLAIN}"),
        command("--token", PLAIN),
        command("--token", f"{PLAIN}=x"),
        command(f"--api-key={PLAIN}"),
        command("-e", f"SHOP_SECRET={PLAIN}"),
        command("--header", f"Authorization: Bearer {PLAIN}"),
        command("--header", f"X-Api-Key:{PLAIN}"),
        command(f"redis://:{PLAIN}@db"),
        command(f"app:{PLAIN}@tcp(db)/app"),
        command(f"https://a.example/sse?token={PLAIN}"),
        command("--config", f'{{"apiKey":"{PLAIN}"}}'),
        command("--config", json.dumps(json.dumps({"exaApiKey": PLAIN}))),
        command("-c", f"exec server --password {PLAIN}"),
        command("-p", PLAIN, PASSWORD=PLAIN),
        command(RANDOM),
        command(f"{RANDOM}:x"),
        {"url": f"https://a.example/s/{RANDOM}/mcp"},
        {"url": f"https://a.example/mcp?team=a&api_key={PLAIN}%2B=&b"},
    ],
    ids=str,
)
def test_a_secret_is_moved_into_the_vault_and_nothing_is_lost(imported, server):
    done = imported({"a": server})

    assert PLAIN not in done.text + done.notes
    assert RANDOM not in done.text + done.notes
    assert as_sent(done) == server


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_TOKENS", "4096"),
        ("USE_AUTH", "true"),
        ("AUTH_MODE", "oauth"),
        ("TOKEN_FILE", "/run/token"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/olivia/key.json"),
        ("TENANT_ID", "7f3a9c1e-5b8d-4046-a1b2-0123456789ab"),
        ("KEYBOARD", "dvorak"),
        ("BASE_URL", "https://a1b2c3d4e5f6a7b8c9d0e1f2.example/api"),
        ("", "@modelcontextprotocol/server-sequential-thinking@2026.1.14"),
        ("", "image@sha256:" + "a1" * 32),
        ("", "postgresql://app@db/app"),
        ("", "ghcr.io/acme/auth-server:latest"),
        ("ISSUER", "http://auth:8080/realm"),
    ],
)
def test_an_ordinary_value_is_not_taken_for_a_secret(name, value):
    """It would be masked in every result."""
    assert not likely_secrets.is_secret(value, name)


@pytest.mark.parametrize(
    ("written", "auth", "stored"),
    [
        (f"bearer {PLAIN}", {"bearer": {"secret": "a-token"}}, PLAIN),
        (f"Bearer\N{NO-BREAK SPACE}{PLAIN}", {"bearer": {"secret": "a-token"}}, PLAIN),
        (f"Token {PLAIN}", {"header": {"prefix": "Token "}}, PLAIN),
        (PLAIN, {"header": {}}, PLAIN),
    ],
)
def test_authorization_goes_under_auth(imported, written, auth, stored):
    headers = {"authorization": written, "X-Key": RANDOM, "X-Team": "a", "Accept": "*/*"}
    headers["X-Gone"] = None
    if "header" in auth:
        auth["header"] |= {"name": "Authorization", "value": {"secret": "a-token"}}

    done = imported({"a": {"url": "https://a.example/mcp", "headers": headers}})

    assert done.targets["a"]["auth"] == auth
    assert done.targets["a"]["headers"] == {"X-Key": {"secret": "a-x-key"}, "X-Team": "a"}
    assert done.vault == {"a-token": stored, "a-x-key": RANDOM}


def test_a_login_leaves_the_address(imported):
    servers = {
        "a": {"url": "https://app:p%40ss@a.example/"},
        "b": {"url": f"https://{RANDOM}@b.example/"},
    }

    done = imported(servers)

    assert done.targets["a"]["auth"]["basic"]["username"] == "app"
    pair = base64.b64encode(f"{RANDOM}:".encode()).decode()
    assert done.vault == {"a-password": "p@ss", "b-token": pair}
    assert "@" not in done.text


def test_a_secret_from_a_variable_or_an_env_file_is_not_printed(imported, monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_TOKEN", "short")
    monkeypatch.setenv("ADDRESS", f"https://a.example/{RANDOM}")
    (tmp_path / ".env").write_text(f"PASSWORD={PLAIN}\n")
    server = command("-t", "${SHOP_TOKEN}", LOGIN="app:${SHOP_TOKEN}") | {"envFile": ".env"}

    done = imported({"a": server, "b": {"url": "${ADDRESS}/mcp"}})

    assert as_sent(done) == command("-t", "short", PASSWORD=PLAIN, LOGIN="app:short")
    assert as_sent(done, "b") == {"url": f"https://a.example/{RANDOM}/mcp"}
    assert not any(secret in done.text for secret in ("short", PLAIN, RANDOM))


def test_a_variable_with_no_value_is_a_secret_to_set(imported, cli):
    env = {
        "HEADERS": '{"Authorization":"Bearer ${KEY_}"}',
        "DB": f"db://app:{PLAIN}@${{HOST_}}/app",
    }
    servers = {"a": command("--key=${KEY_}", **env)}

    done = imported(servers)
    assert "counterseal secret set a-key\n" in done.notes
    assert PLAIN not in done.text
    cli("secret", "set", "a-key", input=RANDOM)
    cli("secret", "set", "a-host", input="host")

    assert as_sent(done) == command(
        f"--key={RANDOM}",
        HEADERS=f'{{"Authorization":"Bearer {RANDOM}"}}',
        DB=f"db://app:{PLAIN}@host/app",
    )
    assert imported(servers).text == done.text


def test_no_secret_is_overwritten_or_given_to_another_target(imported, cli, in_force):
    cli("secret", "set", "a-key", input=RANDOM)
    in_force("version: 1\ntargets: {b: {kind: mcp, command: [b], env: {K: {secret: a-key-2}}}}")

    done = imported({"a": command(KEY=PLAIN)})

    assert done.targets["a"]["env"] == {"KEY": {"secret": "a-key-3"}}
    assert done.vault == {"a-key": RANDOM, "a-key-3": PLAIN}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ab1-=:/@ \n\"'#{},é") | st.sampled_from(["--key", "yes", "1e3", "null"])))
def test_any_arguments_reach_the_server_as_written(imported, words):
    server = command(*words, TEXT="".join(words))

    assert as_sent(imported({"a": server})) == server


def test_a_secret_cannot_change_the_shape_of_an_address():
    declared = {"key": SecretRef(secret="key")}

    filled = placeholders.fill_url("https://a/{key}?{other}", declared, lambda _: "../b?c#d&e")

    assert filled == "https://a/..%2Fb%3Fc%23d%26e?{other}"


@pytest.mark.parametrize(
    ("reach", "message"),
    [
        ('command: ["{key}"]', "cannot be part of the program or the host"),
        ('url: "https://{key}.example"', "cannot be part of the program or the host"),
        ("command: [a]", "is not used"),
    ],
)
def test_a_misplaced_placeholder_is_refused(reach, message):
    text = (
        f"version: 1\ntargets: {{a: {{kind: mcp, {reach}, placeholders: {{key: {{secret: k}}}}}}}}"
    )

    with pytest.raises(loading.Invalid, match=message):
        loading.parse(text.encode())


@pytest.mark.parametrize(("old", "new"), [("/srv", "/tmp"), ("secret: a-key", "secret: other")])
def test_only_the_host_changes_a_commands_folder_or_placeholders(imported, old, new):
    text = imported({"a": command("--key", PLAIN) | {"cwd": "/srv"}}).text
    before, after = (loading.parse(t.encode()).document for t in (text, text.replace(old, new)))

    assert len(list(hostonly.changes(before, after))) == 1
