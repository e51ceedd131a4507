"""The official git server, mcp-server-git."""

import posixpath
from typing import Any

from gateway.packs import Context, Unacceptable, paths

from .output import git_branches, git_changed_files, git_newest_commit, git_not_staged

FUNCTIONS = (git_branches, git_changed_files, git_newest_commit, git_not_staged)


def prepare(tool: str, arguments: dict[str, Any], context: Context) -> dict[str, Any]:
    # A wrong type is left for the schema to refuse.
    repository, files = arguments.get("repo_path"), arguments.get("files")
    if not isinstance(repository, str):
        return arguments
    prepared = {**arguments, "repo_path": _repository(repository, context)}
    if isinstance(files, list) and all(isinstance(file, str) for file in files):
        prepared["files"] = [_inside(prepared["repo_path"], file) for file in files]
    return prepared


def _repository(path: str, context: Context) -> str:
    plain = paths.canonical("repo_path", path, context)
    # The server expands variables in the path, after we have checked it.
    if "$" in plain:
        raise Unacceptable("repo_path: must not hold `$`")
    # It also takes `work/.git` for `work`, which may lie above what was checked.
    if ".git" in (plain + "/" + posixpath.realpath(plain)).lower().split("/"):
        raise Unacceptable("repo_path: name the working folder, not `.git` or a folder in it")
    return plain


def _inside(repository: str, file: str) -> str:
    relative = posixpath.relpath(posixpath.join(repository, file), repository)
    if not file or relative.startswith(":") or relative.split("/")[0] == "..":
        raise Unacceptable("files: each must be a path inside the repository")
    return relative
