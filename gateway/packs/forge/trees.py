"""One path at one commit.

It is looked up in git's trees. A missing file is then one that a listing lacks, never a 404, which
a lost permission gives too; and a link is seen as a link, which GitHub's contents are not.
"""

from dataclasses import dataclass

from approvals.types import Json
from gateway.packs import CannotRead

from . import blobs
from .host import Host

_FOLDER, _EXECUTABLE = 0o40000, 0o100755
_NOT_FILES = {_FOLDER: "folder", 0o120000: "link", 0o160000: "submodule"}


@dataclass(frozen=True)
class File:
    shown: str | Json | None  # None: nothing is there
    executable: bool = False


async def file_at(host: Host, commit: str, path: str) -> File:
    sha, _ = await host.tree_and_parents(commit)
    mode = _FOLDER
    entry: Json = {}
    for name in path.split("/"):
        listed = await host.entries(sha) if mode == _FOLDER else []
        if not (entry := next((each for each in listed if each["path"] == name), {})):
            return File(None)
        sha, mode = entry["sha"], int(entry["mode"], 8)
    if mode in _NOT_FILES:
        return File({"type": _NOT_FILES[mode], "object": sha})
    if entry["size"] > blobs.LONGEST_TEXT:
        return File(blobs.large(entry["size"], sha), mode == _EXECUTABLE)
    data = await host.blob(sha)
    if blobs.sha(data, len(sha)) != sha:
        raise CannotRead("The target gave a file's content only in part.")
    return File(blobs.shown(data, len(sha)), mode == _EXECUTABLE)
