"""The log as each version of mcp-server-git prints it."""

import pytest

from gateway.packs.git.output import git_newest_commit

HASH = "1cd7db6565b69b8d2a4cb58ef55aa4a5933eeb5d"


def printed_by_2026_8_18(message):
    return (
        f"Commit history:\nCommit: '{HASH}'\n"
        'Author: <git.Actor "Test <t@example.com>">\n'
        f"Date: 2026-12-29 06:51:10+00:00\nMessage: {message}\n"
    )


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        (r"""'Say "two"\n\nIt\'s été.\n'""", 'Say "two"\n\nIt\'s été.\n'),
        ('"It\'s two"', "It's two"),
        (r"'C:\\new'", "C:\\new"),
    ],
)
def test_the_quoted_form_of_older_servers_is_read(printed, message):
    assert git_newest_commit(printed_by_2026_8_18(printed)) == {"hash": HASH, "message": message}


def test_quotes_in_a_newer_servers_message_are_its_own():
    log = f"Commit history:\nCommit: {HASH}\nAuthor: Test\nDate: today\nMessage: 'a\\n'\n"
    assert git_newest_commit(log)["message"] == "'a\\n'"


@pytest.mark.parametrize("printed", ["bare", "'one' 'two'", "'open", "b'bytes'"])
def test_a_quoted_hash_with_any_other_message_is_unreadable(printed):
    with pytest.raises(ValueError, match="log"):
        git_newest_commit(printed_by_2026_8_18(printed))
