"""Against the official filesystem server."""

import pytest

from gateway import packs
from gateway.catalog import rulebook
from gateway.operations.actions import undo
from tests.support import programs

pytestmark = pytest.mark.extended


@pytest.fixture
def drafts(gateway, tmp_path):
    """Writes need no approval in `drafts`; `private` is served, but not granted."""
    for name in ("drafts", "private"):
        (tmp_path / name).mkdir()
    (tmp_path / "private/pay.md").write_text("secret")
    command = [programs.require("mcp-server-filesystem"), str(tmp_path)]
    grant = {"to": "group:staff", "target": "files", "classes": ["read", "write"]}
    gateway.install(
        {
            "targets": {"files": {"kind": "mcp", "command": command, "pack": "filesystem"}},
            "grants": [{**grant, "resources": [f"{tmp_path}/drafts/*"]}],
            "rules": [{"name": "free", "when": "true", "then": "allow"}],
        }
    )
    return tmp_path / "drafts"


def test_every_tool_of_the_server_has_a_contract_and_every_read_works(agent, drafts):
    file = drafts / "a.md"
    file.write_text("hello")
    reads = {
        **{f"read_{kind}file": {"path": str(file)} for kind in ("", "text_", "media_")},
        **{f"list_directory{more}": {"path": str(drafts)} for more in ("", "_with_sizes")},
        **{name: {"path": f"{drafts}/"} for name in ("directory_tree", "get_file_info")},
        "search_files": {"path": str(drafts), "pattern": "*.md"},
        "read_multiple_files": {"paths": [str(file)]},
        "list_allowed_directories": {},
    }
    tools = rulebook.current("default").targets["files"].tools

    assert set(tools) == set(packs.contracts("filesystem"))
    assert set(reads) == {name for name, tool in tools.items() if not tool.can_write}
    for name, arguments in reads.items():
        assert not agent.call(f"files_{name}", **arguments).is_error, name


def test_no_spelling_of_a_path_leaves_the_grant(agent, drafts):
    private = drafts.parent / "private"
    (drafts / "link").symlink_to(private)
    (drafts / "Kasse").symlink_to(private)
    (drafts / "dangling").symlink_to(private / "new.md")
    spellings = [
        f"{private}/pay.md",
        f"{private}/missing.md",
        f"{drafts}/../private/pay.md",
        f"/{drafts}/./x/../../private/pay.md",
        f"{drafts}/link/pay.md",
        f"{drafts}/\u212aasse/pay.md",  # the Kelvin sign, which NFC makes a K
        f"{drafts}/dangling",
        f"{drafts}-2/a.md",
    ]

    replies = [agent.call("files_write_file", path=path, content="x") for path in spellings]
    replies += [agent.call("files_read_text_file", path=path) for path in spellings]
    replies += [
        agent.call("files_read_multiple_files", paths=[f"{drafts}/a", spellings[0]]),
        agent.call("files_move_file", source=spellings[0], destination=f"{drafts}/a"),
        agent.call("files_move_file", source=str(drafts), destination=f"{drafts}/a"),
    ]

    assert replies[0].code == "forbidden"
    assert all(reply.body == replies[0].body for reply in replies)
    assert [(file.name, file.read_text()) for file in private.iterdir()] == [("pay.md", "secret")]
    for relative in ("drafts/a.md", "~/a.md", f"{drafts}/.. "):
        assert agent.call("files_read_text_file", path=relative).code == "invalid_arguments"


def test_our_own_data_folder_is_off_limits_whatever_the_grant(agent, drafts, settings):
    settings.DATA_DIR = drafts / "deep/data"
    settings.DATA_DIR.mkdir(parents=True)
    (settings.DATA_DIR / "keys.json").write_text("keys")

    assert agent.call("files_read_file", path=f"{settings.DATA_DIR}/keys.json").code == "forbidden"
    moved = agent.call("files_move_file", source=f"{drafts}/deep", destination=f"{drafts}/out")
    assert moved.code == "forbidden"


@pytest.mark.parametrize(
    ("content", "old", "new", "after"),
    [
        (b"one two two\n", "two", "$& 2", b"one $& 2 two\n"),
        (b"one\r\ntwo\r\n", "one\ntwo", "1\r\n2", b"1\n2\n"),
        (b"if x:\n    a\n    b\n", "  a \n  b", "c\n    d\ne", b"if x:\n    c\n      d\ne\n"),
    ],
)
def test_an_edit_is_predicted_as_the_server_makes_it(agent, drafts, content, old, new, after):
    file = drafts / "a.md"
    file.write_bytes(content)

    reply = agent.call("files_edit_file", path=str(file), edits=[{"oldText": old, "newText": new}])

    assert (reply.status, file.read_bytes()) == ("verified", after)


def test_an_edit_that_finds_no_place_fails(agent, drafts):
    (drafts / "a.md").write_text("one")

    edits = [{"oldText": "two", "newText": "2"}]

    assert agent.call("files_edit_file", path=f"{drafts}/a.md", edits=edits).status == "failed"


def test_writes_are_verified_and_undone(gateway, agent, drafts):
    folder, file = drafts / "new", drafts / "a.md"
    created = agent.call("files_write_file", path=str(file), content="one")
    replaced = agent.call("files_write_file", path=str(file), content="two")
    made = agent.call("files_create_directory", path=str(folder))
    moved = agent.call("files_move_file", source=str(file), destination=f"{folder}/b.md")
    assert {reply.status for reply in (created, replaced, made, moved)} == {"verified"}
    assert (folder / "b.md").read_text() == "two"
    assert undo.inverse(gateway.operation(created.id)) is None

    for done in (moved, replaced):
        inverse = undo.undo(gateway.caller("operator"), done.id)
        assert gateway.settled(inverse.id)["status"] == "verified"

    assert (file.read_text(), list(folder.iterdir())) == ("one", [])


def test_a_file_that_is_not_text_is_not_put_back_as_text(gateway, agent, drafts):
    (drafts / "a.bin").write_bytes(b"\x00\xff\x01")

    replaced = agent.call("files_write_file", path=f"{drafts}/a.bin", content="text")

    assert replaced.status == "verified"
    assert undo.inverse(gateway.operation(replaced.id)) is None


def test_an_edit_needs_read_since_its_answer_quotes_the_file(gateway, drafts):
    edits = [{"oldText": "", "newText": "x"}]

    reply = gateway.agent(classes=["write"]).call(
        "files_edit_file", path=f"{drafts}/a", edits=edits
    )

    assert reply.code == "forbidden"


def test_links_are_followed_also_where_the_command_names_no_absolute_folder(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "private")
    context = packs.Context(("mcp-server-filesystem", "./handbook"), ())

    prepared = packs.prepare("filesystem", "read_file", {"path": f"{tmp_path}/link"}, context)

    assert prepared == {"path": str(tmp_path.resolve() / "private")}
