"""A release, and the commit that it is of."""

from approvals.types import Json
from gateway.packs import CannotRead
from gateway.packs.forge.foresight import Foresight

from .host import PAGE, GitHub, is_hash
from .issues import is_marked

_COMPARED = ("tag_name", "name", "body", "draft", "prerelease")


async def state(host: GitHub, sight: Foresight, body: Json, operation: str) -> Json:
    """GitHub ignores `target_commitish` if the tag exists, so the commit is the tag's first."""
    sight.require_known(body["tag_name"])
    listed = await host.need("repos_list-releases", per_page=PAGE)
    release = next((each for each in listed if is_marked(each, operation)), None)
    found: Json = {"exists": release is not None}
    if release:
        found |= {"id": release["id"]} | {key: release[key] for key in _COMPARED if key in body}
    if tagged := await host.tag(body["tag_name"]):
        return found | {"commit": tagged}
    if release and not release["draft"]:
        return found | {"commit": None}
    if (start := await sight.start(body.get("target_commitish"))) is None:
        raise CannotRead("There is no such branch or commit to release.")
    return found | ({"commit": start.root} if start.is_at_root else {})


def github_release_expected(body: Json, before: Json) -> Json:
    """Only a plan's prediction lacks a commit, and nothing is verified against a prediction."""
    asked = body.get("target_commitish", "")
    commit = asked if is_hash(asked) else before.get("commit")
    fields = {key: body[key] for key in _COMPARED if key in body}
    return {"exists": True} | fields | ({"commit": commit} if commit else {})
