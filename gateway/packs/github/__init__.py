"""GitHub's REST API: files, branches, pull requests, issues, releases and workflows."""

import re
from pathlib import Path

from approvals.types import Json
from gateway.packs import Context, Unacceptable
from gateway.packs.forge import reads

from . import code, issues, releases
from .host import READS_FROM
from .own_reads import BRANCH, READS, RELEASE, as_foreseen, read

__all__ = ["READS", "READS_FROM", "as_foreseen", "read"]

OPENAPI = Path(__file__).with_name("openapi.yaml")
PATH_SLASHES = ("path", "ref")
FORESEES = {reads.FILES, reads.PULL, BRANCH, RELEASE}
FUNCTIONS = (*code.FUNCTIONS, *issues.FUNCTIONS, releases.github_release_expected)

_SHORT_NAMES = {"actions_create-workflow-dispatch": ("ref",)}


def prepare(tool: str, arguments: Json, context: Context) -> Json:
    # GitHub reads these in any letter case, which grants and rules do not.
    names = {
        name: value for name in ("owner", "repo") if isinstance(value := arguments.get(name), str)
    }
    for name, value in names.items():
        if not value.isascii() or value != value.strip() or value.lower().endswith(".git"):
            raise Unacceptable(f"{name}: is not a name in GitHub")
    body = arguments.get("body")
    for field in _SHORT_NAMES.get(tool, ("branch", "head", "base", "tag_name", "target_commitish")):
        value = body.get(field) if isinstance(body, dict) else None
        # GitHub may take it for the short name, which is not the one that would be read.
        if isinstance(value, str) and re.match(r"(refs|heads|tags)/", value):
            raise Unacceptable(f"body.{field}: give the name alone, without refs/, heads/ or tags/")
    return arguments | {name: value.lower() for name, value in names.items()}
