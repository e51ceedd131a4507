"""What the server's tools will do, for previews and for checking afterwards."""

import hashlib
from typing import Any


def edited_text(text: str, edits: list[dict[str, str]]) -> str:
    """The file after `edit_file`. If one edit finds no place, the server changes nothing."""
    edited: str | None = _unix(text)
    for edit in edits:
        if edited is not None:
            edited = _edit(edited, _unix(edit["oldText"]), _unix(edit["newText"]))
    return text if edited is None else edited


def _edit(text: str, old: str, new: str) -> str | None:
    if old in text:
        return text.replace(old, new, 1)
    # Failing that, the server matches whole lines apart from their indentation.
    lines, sought = text.split("\n"), old.split("\n")
    haystack, needle = _stripped(lines), _stripped(sought)
    if (found := haystack.find(needle)) < 0:
        return None
    start = haystack.count("\n", 0, found)
    margin = _margin(lines[start])
    first, *rest = new.split("\n")
    written = [margin + first.lstrip()]
    for line, replaced in zip(rest, [*sought[1:], *[""] * len(rest)], strict=False):
        if _margin(line) and _margin(replaced):
            deeper = len(_margin(line)) - len(_margin(replaced))
            line = margin + " " * deeper + line.lstrip()
        written.append(line)
    return "\n".join([*lines[:start], *written, *lines[start + len(sought) :]])


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _stripped(lines: list[str]) -> str:
    return "".join(f"\n{line.strip()}" for line in lines) + "\n"


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def file_at(listing: str, paths: list[str], index: Any) -> str:
    """What one of two paths holds, from the one text that `read_multiple_files` returns."""
    pieces = listing.split(f"\n---\n{paths[1]}:")
    if len(pieces) != 2 or not pieces[0].startswith(f"{paths[0]}:"):
        raise ValueError("the two files cannot be told apart in the server's answer")
    piece = pieces[1] if index else pieces[0].removeprefix(f"{paths[0]}:")
    if piece.startswith("\n"):
        content = piece[1:-1].encode()
        return f"a file of {len(content)} bytes, SHA-256 {hashlib.sha256(content).hexdigest()[:16]}"
    if piece.startswith((" Error - ENOENT", " Error - Parent directory does not exist")):
        return "nothing"
    if piece.startswith(" Error - EISDIR"):
        return "a folder"
    raise ValueError("the server could not read the path")
