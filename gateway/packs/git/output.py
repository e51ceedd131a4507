"""Reads git's text. Text in another form raises, so that it can never pass for an empty state."""

import ast
import codecs
import re
from fnmatch import fnmatchcase

_STATUS = re.compile(r"^(?:On branch|HEAD detached|Not currently on|.*rebase in progress)", re.M)
_NOT_STAGED = ("Changes not staged for commit:", "Untracked files:", "Unmerged paths:")
_NEWEST = re.compile(r"Commit history:\nCommit: (\w+)\nAuthor: .*\nDate: .*\nMessage: ((?s:.*))")
# Before 2026.10 the server printed the hash and the message as Python writes a string.
_NEWEST_QUOTED = re.compile(
    r"Commit history:\nCommit: '(\w+)'\nAuthor: .*\nDate: .*\n"
    r"""Message: ('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")\n?"""
)


def git_not_staged(status: str, files: list[str]) -> list[str]:
    """The changes under these paths that `git_status` shows outside the index."""
    if not _STATUS.search(status) or "\x1b" in status:
        raise ValueError("this is not git's status in English and without colour")
    section, found = "", []
    for line in status.split("\n"):
        if not line.startswith(("\t", " ")):
            section = line
        elif line.startswith("\t") and section in _NOT_STAGED:
            entry = line[1:] if section == "Untracked files:" else line.partition(":")[2].lstrip()
            found.append(_unquoted(entry))
    return sorted(path for path in found if any(_overlap(path, file) for file in files))


def git_branches(listing: str) -> dict[str, object]:
    """`current` is null on a detached HEAD."""
    lines = [line for line in listing.split("\n") if line]
    if not all(re.match(r"[*+ ] [^\s\x1b]", line) for line in lines):
        raise ValueError("this is not git's list of branches")
    named = [line for line in lines if not line[2:].startswith("(")]
    current = next((line[2:] for line in named if line[0] == "*"), None)
    return {"current": current, "names": [line[2:] for line in named]}


def git_changed_files(diff: str) -> list[str]:
    headers = re.findall(r'^diff --git .* ("?)b/(.*)$', diff, re.M)
    return [_unquoted(quote + path) for quote, path in headers]


def git_newest_commit(log: str) -> dict[str, str]:
    if quoted := _NEWEST_QUOTED.fullmatch(log):
        return {"hash": quoted[1], "message": ast.literal_eval(quoted[2])}
    if (match := _NEWEST.match(log)) is None:
        raise ValueError("this is not the server's log")
    return {"hash": match[1], "message": match[2].removesuffix("\n")}


def _overlap(entry: str, file: str) -> bool:
    """Git lists an untracked folder as one entry, whatever it holds."""
    within = f"{entry}/".startswith(f"{file}/") or (entry[-1] == "/" and file.startswith(entry))
    return file == "." or within or fnmatchcase(entry, file)


def _unquoted(path: str) -> str:
    if not (path.startswith('"') and path.endswith('"')):
        return path
    escaped = codecs.decode(path[1:-1].encode(), "unicode_escape")
    return escaped.encode("latin-1").decode(errors="replace")
