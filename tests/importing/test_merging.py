"""The import adds to the configuration in force, and changes none of it."""

from audit.models import Event
from gateway.catalog.models import PolicyVersion
from gateway.config import safeyaml

IN_FORCE = """\
# Ours
version: 1
targets:
    shop:   # the old one
        kind: mcp
        command: [old-shop]

# Who may
grants:
    - {to: "group:staff", target: shop, classes: [read], resources: ["*"]}
"""
SERVERS = {
    "shop": {"command": "shop", "args": ["--key", "first-long-secret"]},
    "files": {"command": "mcp-server-filesystem", "args": ["/srv/a"]},
    "work": {"url": "https://a.example/mcp", "headers": {"Authorization": "Bearer work-secret"}},
    "home": {"url": "https://a.example/mcp", "headers": {"Authorization": "Bearer home-secret"}},
    "asked": {"url": "https://a.example/mcp", "headers": {"Authorization": "Bearer ${UNSET_}"}},
}


def test_what_is_in_force_stays_with_its_comments(imported, in_force):
    in_force(IN_FORCE)

    done = imported(SERVERS)

    lines = iter(done.text.splitlines())
    assert all(line in lines for line in IN_FORCE.splitlines())
    assert done.targets["shop"]["command"] == ["old-shop"]
    assert done.targets["shop-2"]["command"][0] == "shop"
    assert len(safeyaml.load(done.text)["grants"]) == 1
    assert PolicyVersion.objects.count() == 1


def test_a_second_import_changes_nothing(imported, in_force):
    in_force(IN_FORCE)
    first = imported(SERVERS, "--grant", "user:olivia")
    vault, events = first.vault, Event.objects.count()

    assert imported(SERVERS, "--grant", "user:olivia").text == first.text
    assert Event.objects.count() == events
    in_force(first.text)
    again = imported(SERVERS, "--grant", "user:olivia")

    assert (again.text, again.vault) == (first.text, vault)
    assert len(again.targets) == 6
    assert "shop: already the target shop-2" in again.notes


def test_an_old_file_does_not_undo_a_new_credential(imported, in_force, cli):
    first = imported(SERVERS)
    in_force(first.text)
    cli("secret", "set", "shop-key", input="second-long-secret")

    again = imported(SERVERS)

    assert again.text == first.text
    assert "first-long-secret" not in again.vault.values()
    assert "The file has another secret for it" in again.notes


def test_another_account_at_the_same_address_is_another_target(imported, in_force):
    in_force(imported({"work": SERVERS["work"]}).text)

    done = imported({"home": SERVERS["home"], "asked": SERVERS["asked"], "job": SERVERS["work"]})

    assert list(done.targets) == ["work", "home", "asked"]


def test_a_grant_is_added_only_when_asked_for(imported, cli, tmp_path):
    servers = {"files": SERVERS["files"]}

    plain, granted = imported(servers), imported(servers, "--grant", "group:staff")

    assert "grants" not in plain.text
    assert "Nobody has a grant on files" in plain.notes
    assert safeyaml.load(granted.text)["grants"] == [
        {
            "to": "group:staff",
            "target": "files",
            "classes": ["read", "write"],
            "resources": ["/srv/a/*"],
        }
    ]
    assert cli("config", "import", __file__, "--grant", "olivia").exit_code == 2


def test_a_relative_file_in_force_is_still_found_from_another_folder(imported, in_force, tmp_path):
    api = "version: 1\ntargets:\n  api: {kind: http, url: 'https://a.example', openapi: api.json}\n"
    in_force(api, folder=tmp_path)

    assert imported(SERVERS).targets["api"]["openapi"] == str(tmp_path / "api.json")
