"""An object as the cluster has it now."""

from approvals.types import Json

from ..base import NotSent
from . import errors
from .api import Answer, Api, Request
from .references import Ref


async def read(api: Api, ref: Ref) -> Json | None:
    """None only if the server says that there is no such object. Raises Rejected or TargetError."""
    answer = await api.send(Request("GET", ref.path))
    if answer.lacks(ref.name):
        return None
    if not answer.ok:
        raise errors.refusal(answer, ref)
    if (found := object_in(answer, ref)) is None:
        raise NotSent(f"The cluster's answer is not {ref.title}.")
    return found


def object_in(answer: Answer, ref: Ref) -> Json | None:
    metadata = answer.json.get("metadata")
    named = isinstance(metadata, dict) and metadata.get("name") == ref.name
    return answer.json if answer.ok and named else None


def uid(whole: Json | None) -> str | None:
    return str(whole["metadata"].get("uid", "")) if whole else None


def version(whole: Json | None) -> str | None:
    return str(whole["metadata"].get("resourceVersion", "")) if whole else None
