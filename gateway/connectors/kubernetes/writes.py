"""One write, real or dry, which holds only for the version of the object that was just read."""

from approvals.types import Json

from . import live, objects, patches
from .api import Answer, Api, Request
from .intents import Intent, Verb

MANAGER = "counterseal"
# Server-side apply has no "only if absent". No object has this version, and a new one ignores it.
_NO_OBJECTS_VERSION = "1"
_APPLY = "application/apply-patch+yaml"
_STRATEGIC = "application/strategic-merge-patch+json"
_MERGE = "application/merge-patch+json"
_UNSUPPORTED_MEDIA_TYPE = 415


async def send(api: Api, intent: Intent, now: Json | None, *, dry: bool) -> Answer:
    """`now` is the whole object. The answer is 409, or 404, if that has changed since."""
    path, body = intent.ref.path, intent.body
    version = live.version(now) or _NO_OBJECTS_VERSION
    precondition = {"resourceVersion": version, **({"uid": live.uid(now)} if now else {})}
    if intent.verb == Verb.DELETE:
        # With a body, the server ignores `dryRun` in the query and deletes.
        options = {"preconditions": precondition, "propagationPolicy": "Background"}
        return await api.send(
            Request("DELETE", path, body=options | ({"dryRun": ["All"]} if dry else {}))
        )
    query = {"fieldManager": MANAGER, "fieldValidation": "Strict"}
    query |= {"dryRun": "All"} if dry else {}
    if intent.verb == Verb.APPLY:
        # Without the uid, it would make anew an object that has just been deleted.
        body = objects.with_metadata(body, **precondition)
        return await api.send(Request("PATCH", path, query | {"force": "true"}, body, _APPLY))
    if intent.verb == Verb.REPLACE:
        assert now
        body = objects.with_metadata(_with_bookkeeping(body, now), **precondition)
        return await api.send(Request("PUT", path, query, body))
    body = objects.with_metadata(body, resourceVersion=version)
    if intent.verb == Verb.SCALE:
        return await api.send(Request("PATCH", f"{path}/scale", query, body, _MERGE))
    answer = await api.send(Request("PATCH", path, query, body, _STRATEGIC))
    if answer.status != _UNSUPPORTED_MEDIA_TYPE:
        return answer
    return await api.send(Request("PATCH", path, query, patches.as_merge_patch(body, now), _MERGE))


def was_overtaken(answer: Answer, intent: Intent) -> bool:
    return answer.status == 409 or answer.lacks(intent.ref.name)


def stamps(whole: Json | None) -> list[str]:
    """The server's own record of our writes to an object."""
    entries = whole["metadata"].get("managedFields") or () if whole else ()
    return [
        " ".join(str(entry.get(key, "")) for key in ("operation", "subresource", "time"))
        for entry in entries
        if entry.get("manager") == MANAGER
    ]


def is_ours(intent: Intent, earlier_stamps: list[str], now: Json) -> bool:
    """Whether the server credits us with a write since those."""
    if intent.verb == Verb.SCALE:
        # Its stamp has no time, but whoever sets another number takes the stamp from us.
        return any(" scale " in stamp for stamp in stamps(now))
    return not set(stamps(now)) <= set(earlier_stamps)


def _with_bookkeeping(captured: Json, now: Json) -> Json:
    notes = now["metadata"].get("annotations") or {}
    kept = {key: notes[key] for key in objects.BOOKKEEPING_ANNOTATIONS & notes.keys()}
    whole = objects.with_metadata(
        captured, annotations=captured["metadata"].get("annotations", {}) | kept
    )
    return whole | ({"status": now["status"]} if "status" in now else {})
