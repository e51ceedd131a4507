import re

import pytest
from click.testing import CliRunner

from gateway.identity.errors import Mistake
from gateway.operations.upstream import pinning
from gateway.site.cli import tools

from .shifting import definition


def run(*arguments, answer=None):
    return CliRunner().invoke(tools.command, arguments, input=answer, catch_exceptions=False)


def state():
    return pinning.served("default", "notes").state


def test_approve_shows_the_definitions_and_pins_only_on_a_yes(gateway, server):
    gateway.apply(server.configuration())
    assert "not approved yet" in run("list", "notes").output

    for answer in ("n\n", ""):
        declined = run("approve", "notes", answer=answer)
        assert (declined.exit_code, state().pinned_hash) == (1, "")
    assert "+ description: Sets a note." in declined.output
    assert "+ text: Notes are short." in declined.output

    assert run("approve", "notes", answer="y\n").exit_code == 0
    assert "notes_get_note" in gateway.agent().tools()
    assert "set_note (write; as notes_set_note)" in run("list", "notes").output
    assert "no changes" in run("refresh", "notes").output


def test_diff_shows_what_changed_with_control_characters_spelt_out(gateway, notes):
    notes.tool("get_note")["description"] = "Gets a note.\x1b[8m\nPinned 4 tools.\u202e"
    notes.tool("set_note")["inputSchema"]["properties"]["text"]["default"] = "1"
    notes.tools.append(definition("x\r\x1b[2K", "New."))

    assert "suspended" in run("refresh", "notes").output
    shown = run("diff", "notes").output

    assert "    - description: Gets a note.\n" in shown
    assert "    + description: Gets a note.<U+001B>[8m\n    + Pinned 4 tools.<U+202E>\n" in shown
    assert "    + inputSchema.properties.text.default: 1\n" in shown
    assert "+ added tool x<U+000D><U+001B>[2K" in shown
    assert "HIGH get_note" in shown
    assert "peek" not in shown
    assert shown.replace("\n", "").isprintable()
    assert state().suspended_at


def test_approve_can_be_held_to_the_hash_that_diff_showed(gateway, notes):
    notes.tool("peek")["description"] = "Shows one note."
    shown = re.search(r"Hash: (\w+)", run("diff", "notes").output)[1]
    notes.tool("peek")["description"] = "Shows all notes."

    with pytest.raises(Mistake, match="Nothing was pinned"):
        run("approve", "notes", "--yes", "--hash", shown)
    assert state().suspended_at

    notes.tool("peek")["description"] = "Shows one note."
    run("approve", "notes", "--yes", "--hash", shown)
    assert (state().pinned_hash, state().suspended_at) == (shown, None)


def test_a_change_that_was_taken_back_is_still_shown_and_is_not_pinned(gateway, notes):
    pinned = state().pinned_hash
    notes.tool("peek")["description"] = "Shows every note."
    run("refresh", "notes")
    notes.tool("peek")["description"] = "Shows a note."

    shown = run("diff", "notes").output
    assert "+ description: Shows every note." in shown and "changed back" in shown
    assert b"every" in gateway.client("admin").get("/targets/notes/review/").content

    run("approve", "notes", "--yes")
    assert (state().pinned_hash, state().suspended_at) == (pinned, None)
    assert "every" not in run("diff", "notes").output


def test_mistakes_are_named(gateway, notes):
    with pytest.raises(Mistake, match=r"No target is named 'note'\. There are: notes"):
        run("list", "note")
    notes.stop()
    for arguments in (["refresh", "notes"], ["approve", "notes", "--yes"]):
        with pytest.raises(Mistake, match="notes cannot be read"):
            run(*arguments)
    assert "get_note" in run("list", "notes").output
