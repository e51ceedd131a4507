"""Reading a repository on Gitea."""

import base64
from itertools import count
from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead
from gateway.packs.forge.host import MOST_LISTED, Ahead, Check, Host, Pull

READS_FROM = (
    "GetBlob",
    "GetTree",
    "repoGet",
    "repoGetAllCommits",
    "repoGetBranch",
    "repoGetCombinedStatusByRef",
    "repoGetPullRequest",
    "repoGetPullRequestFiles",
    "repoGetSingleCommit",
    "repoListGitRefs",
)
# Unlike PATH_SLASHES, this changes no tool that an agent calls.
READS_SLASHES = ("repoListGitRefs",)
_BRIEF = {"stat": False, "verification": False}


class Gitea(Host):
    async def default_branch(self) -> str:
        return str((await self.need("repoGet"))["default_branch"])

    async def head(self, branch: str) -> str | None:
        found = await self.find("repoGetBranch", branch=branch)
        if found is None or found["name"] != branch:
            await self.need("repoGet")
            return None
        return str(found["commit"]["id"])

    async def resolve(self, ref: str) -> str | None:
        found = await self.find("repoGetAllCommits", sha=ref, limit=1, files=False, **_BRIEF)
        return str(found[0]["sha"]) if found else None

    async def tree_and_parents(self, commit: str) -> tuple[str, list[str]]:
        found = await self.need("repoGetSingleCommit", sha=commit, files=False, **_BRIEF)
        return commit, [parent["sha"] for parent in found["parents"] or ()]

    async def entries(self, tree: str) -> list[Json]:
        listed: list[Json] = []
        for page in count(1):
            found = await self.need("GetTree", sha=tree, page=page)
            listed += found["tree"] or ()
            if len(listed) >= found["total_count"]:
                break
            if not found["tree"]:
                raise CannotRead("The target listed a folder only in part.")
        return listed

    async def blob(self, sha: str) -> bytes:
        return base64.b64decode((await self.need("GetBlob", sha=sha))["content"] or "")

    async def pull(self, number: int) -> Pull | None:
        if (found := await self.find("repoGetPullRequest", index=number)) is None:
            await self.need("repoGet")
            return None
        head, base = found["head"], found["base"]
        # Once it is merged, `head.sha` goes on following the branch. Its own ref does not.
        commit = await self._pull_ref(number) if found["merged"] else head["sha"]
        branch = head["label"]
        if head["repo_id"] != base["repo_id"]:
            branch = f"{(head['repo'] or {}).get('full_name', 'a deleted fork')}:{branch}"
        elif not found["merged"] and head["ref"] != branch:
            branch = f"no branch:{head['ref']}"
        return Pull(
            number=number,
            title=found["title"],
            state=found["state"],
            merged=found["merged"],
            head=commit,
            head_branch=branch,
            base_branch=base["ref"],
            merge_commit=found["merge_commit_sha"],
        )

    async def ahead(self, base: str, head: str, number: int | None = None) -> Ahead:
        between = {"sha": head, "not": base, "files": number is None, **_BRIEF}
        commits, all_commits = await self._pages("repoGetAllCommits", None, between)
        if number is None:
            # Gitea compares no files without a pull request. These hold all that will differ.
            files = [file for each in commits for file in each["files"] or ()]
            all_files = all_commits
        else:
            files, all_files = await self._pages("repoGetPullRequestFiles", None, {"index": number})
            # They are read by number, and must be those of this head.
            if await self._pull_ref(number) != head:
                raise CannotRead("The pull request has not caught up with its branch yet.")
        names = {
            name for f in files for name in (f["filename"], f.get("previous_filename")) if name
        }
        listed = [(each["sha"], each["commit"]["message"]) for each in reversed(commits)]
        return Ahead(listed, sorted(names), all_commits, all_files)

    async def checks(self, commit: str) -> list[Check]:
        found, whole = await self._pages("repoGetCombinedStatusByRef", "statuses", {"ref": commit})
        if not whole:
            raise CannotRead("The commit has too many checks to read.")
        return [
            Check(s["context"], s["status"], s["status"] in ("error", "failure")) for s in found
        ]

    async def _pull_ref(self, number: int) -> str:
        name = f"pull/{number}/head"
        found = await self.need("repoListGitRefs", ref=name)
        refs = {each["ref"]: each for each in (found if isinstance(found, list) else [found])}
        return str(refs[f"refs/{name}"]["object"]["sha"])

    async def _pages(
        self, operation: str, key: str | None, arguments: Json
    ) -> tuple[list[Any], bool]:
        """A server may give less than `limit`, so only an empty page is the end."""
        listed: list[Any] = []
        for page in count(1):
            found = await self.need(operation, page=page, limit=50, **arguments)
            listed += (items := (found[key] if key else found) or [])
            if not items or len(listed) > MOST_LISTED:
                break
        return listed[:MOST_LISTED], len(listed) <= MOST_LISTED
