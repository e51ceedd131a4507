"""The pack's hidden read tools."""

from approvals.types import Json
from gateway.packs import CannotRead
from gateway.packs.forge import own_commits, reads
from gateway.packs.forge.foresight import Foresight
from gateway.packs.forge.host import Get

from . import issues, releases
from .code import step_of
from .host import GitHub

BRANCH, COMMENT, RELEASE = "inspect_branch", "inspect_comment", "inspect_release"
READS = (
    *reads.DEFINITIONS,
    reads.definition(BRANCH, "Whether a branch exists, and its commit.", "ref"),
    reads.definition(COMMENT, "The comment that an operation made.", "number", "operation"),
    reads.definition(RELEASE, "The release that an operation made.", "body", "operation"),
)


async def read(tool: str, arguments: Json, get: Get) -> Json:
    host = GitHub(get, arguments["owner"], arguments["repo"])
    if tool == COMMENT:
        return await issues.comment_state(host, arguments["number"], arguments["operation"])
    sight = await reads.foresight(host, arguments, step_of)
    if tool == BRANCH:
        return await _branch(sight, arguments["ref"].removeprefix("refs/").removeprefix("heads/"))
    if tool == RELEASE:
        return await releases.state(host, sight, arguments["body"], arguments["operation"])
    return await reads.answer(tool, arguments, sight, step_of)


def as_foreseen(read_tool: str, state: Json, earlier: list[Json]) -> Json:
    if read_tool == reads.PULL:
        return own_commits.in_pull(state, earlier, step_of)
    if read_tool == BRANCH:
        return own_commits.in_branch(state, earlier, step_of)
    return state


async def _branch(sight: Foresight, name: str) -> Json:
    if (branch := await sight.branch(name)) is None:
        return {"exists": False}
    if branch.merged_into:
        raise CannotRead("An earlier step merges into this branch.")
    return {"exists": True, "commit": branch.root}
