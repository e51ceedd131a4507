"""The hidden read tools that both packs have."""

from approvals.types import Json

from . import files, merges
from .foresight import Foresight
from .host import Host
from .steps import Commit, StepOf

FILES, PULL = "inspect_files", "inspect_pull_request"


def definition(name: str, description: str, *arguments: str) -> Json:
    names = ("owner", "repo", *arguments)
    properties: Json = {each: {} for each in (*names, "earlier", "references")}
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": list(names)},
        "resource": "${{ args.owner }}/${{ args.repo }}",
    }


DEFINITIONS = (
    definition(FILES, "The files that a call would change, at one commit.", "tool", "arguments"),
    definition(PULL, "A pull request with its commits, changed files and checks.", "number"),
)


async def foresight(host: Host, arguments: Json, step_of: StepOf) -> Foresight:
    sight = Foresight(host, arguments.get("references") or {})
    sight.require_known(arguments["owner"], arguments["repo"])
    await sight.follow(arguments.get("earlier") or [], step_of)
    return sight


async def answer(tool: str, arguments: Json, sight: Foresight, step_of: StepOf) -> Json:
    if tool == PULL:
        return await merges.state(sight, arguments["number"])
    return await files.state(sight, commit_of(step_of, arguments["tool"], arguments["arguments"]))


def commit_of(step_of: StepOf, tool: str, arguments: Json) -> Commit:
    if not isinstance(step := step_of(tool, arguments), Commit):
        raise ValueError("this tool makes no commit")
    return step
