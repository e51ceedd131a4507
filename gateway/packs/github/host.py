"""Reading a repository on GitHub."""

import base64
import re
from itertools import count
from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead
from gateway.packs.forge.host import Ahead, Check, Host, Pull

READS_FROM = (
    "checks_list-for-ref",
    "git_get-blob",
    "git_get-commit",
    "git_get-ref",
    "git_get-tag",
    "git_get-tree",
    "issues_get",
    "issues_list-comments",
    "pulls_get",
    "repos_compare-commits",
    "repos_get",
    "repos_get-combined-status-for-ref",
    "repos_list-releases",
)
PAGE = 100
_MOST_FILES = 300  # where GitHub cuts a comparison's list
_MOST_PAGES = 10
_FAILING = ("error", "failure", "timed_out", "cancelled", "action_required", "startup_failure")


def is_hash(ref: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", ref))


class GitHub(Host):
    async def default_branch(self) -> str:
        return str((await self.need("repos_get"))["default_branch"])

    async def head(self, branch: str) -> str | None:
        return await self._commit_of(f"heads/{branch}")

    async def tag(self, name: str) -> str | None:
        return await self._commit_of(f"tags/{name}")

    async def resolve(self, ref: str) -> str | None:
        if not is_hash(ref):
            return await self.tag(ref)
        return ref if await self.find("git_get-commit", commit_sha=ref) else None

    async def tree_and_parents(self, commit: str) -> tuple[str, list[str]]:
        found = await self.need("git_get-commit", commit_sha=commit)
        return found["tree"]["sha"], [parent["sha"] for parent in found["parents"]]

    async def entries(self, tree: str) -> list[Json]:
        found = await self.need("git_get-tree", tree_sha=tree)
        if found["truncated"]:
            raise CannotRead("The target listed a folder only in part.")
        return list(found["tree"])

    async def blob(self, sha: str) -> bytes:
        return base64.b64decode((await self.need("git_get-blob", file_sha=sha))["content"])

    async def pull(self, number: int) -> Pull | None:
        if (found := await self.find("pulls_get", pull_number=number)) is None:
            await self.need("repos_get")
            return None
        head, base = found["head"], found["base"]
        source = head["repo"] or {"id": None, "full_name": "a deleted fork"}
        ours = source["id"] == base["repo"]["id"]
        return Pull(
            number=number,
            title=found["title"],
            state=found["state"],
            merged=found["merged"],
            head=head["sha"],
            head_branch=head["ref"] if ours else f"{source['full_name']}:{head['ref']}",
            base_branch=base["ref"],
            merge_commit=found.get("merge_commit_sha"),
        )

    async def ahead(self, base: str, head: str, number: int | None = None) -> Ahead:
        found = await self.need("repos_compare-commits", base=base, head=head)
        commits = [(each["sha"], each["commit"]["message"]) for each in found["commits"]]
        files = found.get("files", [])
        names = {
            name for f in files for name in (f["filename"], f.get("previous_filename")) if name
        }
        whole = len(commits) >= found["total_commits"]
        return Ahead(commits, sorted(names), whole, len(files) < _MOST_FILES)

    async def checks(self, commit: str) -> list[Check]:
        statuses = await self._all("repos_get-combined-status-for-ref", "statuses", commit)
        runs = await self._all("checks_list-for-ref", "check_runs", commit)
        states = [(each["context"], each["state"]) for each in statuses]
        states += [(each["name"], each["conclusion"] or each["status"]) for each in runs]
        return [Check(name, state, state in _FAILING) for name, state in states]

    async def _all(self, operation: str, key: str, commit: str) -> list[Any]:
        listed: list[Any] = []
        for page in count(1):
            found = await self.need(operation, ref=commit, per_page=PAGE, page=page)
            listed += found[key]
            if len(listed) >= found["total_count"]:
                break
            if page == _MOST_PAGES:
                raise CannotRead("The commit has too many checks to read.")
        return listed

    async def _commit_of(self, ref: str) -> str | None:
        """By its ref, since GitHub redirects the old name of a renamed branch."""
        if (found := await self.find("git_get-ref", ref=ref)) is None:
            # A repository that the credential may not see is a 404 too.
            await self.need("repos_get")
            return None
        if found["ref"] != f"refs/{ref}":
            raise CannotRead("The target answered with another ref.")
        target = found["object"]
        if target["type"] == "tag":
            target = (await self.need("git_get-tag", tag_sha=target["sha"]))["object"]
        if target["type"] != "commit":
            raise CannotRead("The tag does not name a commit.")
        return str(target["sha"])
