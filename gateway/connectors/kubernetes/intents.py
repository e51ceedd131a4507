"""From a write's arguments to what is to be done to each object. Nothing but discovery is read."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto

import orjson

from approvals.types import Json

from ..rehearsals import Rejected
from . import manifests, objects, rollouts, secret_values
from .definitions import APPLY, DELETE, RESTART, SCALE
from .discovery import Discovery
from .references import Ref

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


class Verb(StrEnum):
    APPLY = auto()
    PATCH = auto()
    SCALE = auto()
    REPLACE = auto()  # only in an undo
    DELETE = auto()


@dataclass(frozen=True)
class Intent:
    ref: Ref
    verb: Verb
    body: Json = field(default_factory=dict, repr=False)


async def of(kinds: Discovery, tool: str, arguments: Json) -> list[Intent]:
    """In the order of writing. Raises Rejected or TargetError."""
    if tool == APPLY:
        return await _applied(kinds, arguments)
    kind = await kinds.spelt(arguments["kind"])
    kind.require("get", "delete" if tool == DELETE else "patch")
    ref = kind.ref(arguments.get("namespace"), arguments["name"])
    if tool == DELETE:
        return [Intent(ref, Verb.DELETE)]
    if tool == SCALE:
        if not kind.scales:
            raise Rejected(f"A {kind.name} cannot be scaled.")
        return [Intent(ref, Verb.SCALE, {"spec": {"replicas": arguments["replicas"]}})]
    if tool == RESTART:
        if not rollouts.is_workload(ref):
            raise Rejected("Only a Deployment, a StatefulSet or a DaemonSet can be restarted.")
        mark = {RESTARTED_AT: datetime.now(UTC).isoformat(timespec="milliseconds")}
        return [
            Intent(ref, Verb.PATCH, {"spec": {"template": {"metadata": {"annotations": mark}}}})
        ]
    return [Intent(ref, Verb.PATCH, _as_sent(ref, _checked_patch(arguments["patch"])))]


def refuse_our_marks(intents: list[Intent], arguments: Json) -> None:
    """What was read with a mark in it must not be written back."""
    for intent in intents:
        body = orjson.dumps(intent.body)
        if objects.ASSIGNED.encode() in body:
            raise Rejected(f"{objects.ASSIGNED} stands for a value in a preview. Leave it out.")
        # A plan's `$from` can carry it from a Secret into any other kind.
        if not intent.ref.is_secret and orjson.dumps(secret_values.HIDDEN) in body:
            raise Rejected(
                f"{secret_values.HIDDEN} stands for a Secret's value, which cannot be copied. "
                "Refer to the Secret, as with secretKeyRef."
            )
    if any(each.ref.is_secret for each in intents) and secret_values.HIDDEN[:-1] in str(arguments):
        raise Rejected(
            f"{secret_values.HIDDEN} stands for a Secret's value, and would replace it. "
            "Use patch, with only the keys that are to change."
        )


async def _applied(kinds: Discovery, arguments: Json) -> list[Intent]:
    given, found = arguments.get("namespace"), []
    for each in await asyncio.to_thread(manifests.objects, arguments["manifest"]):
        kind = await kinds.exactly(each["apiVersion"], each["kind"])
        kind.require("get", "patch")
        ref = kind.ref(each["metadata"].get("namespace") or given, each["metadata"]["name"])
        if ref.namespace and given not in (None, ref.namespace):
            raise Rejected(f"The manifest has {ref.title}, and `namespace` names another one.")
        body = objects.essence(each)
        body["metadata"].pop("namespace", None)
        if ref.namespace:
            body["metadata"]["namespace"] = ref.namespace
        found.append(Intent(ref, Verb.APPLY, _as_sent(ref, body)))
    for each in arguments.get("remove", ()):
        kind = await kinds.exactly(each.get("apiVersion", ""), each.get("kind", ""))
        found.append(Intent(kind.ref(each.get("namespace"), each.get("name")), Verb.DELETE))
    if not found:
        raise Rejected("The manifest holds no object.")
    resource, times = Counter(each.ref.resource for each in found).most_common(1)[0]
    if times > 1:
        raise Rejected(f"The manifest has {resource} more than once.")
    return sorted(found, key=lambda each: not each.ref.is_namespace)


def _as_sent(ref: Ref, body: Json) -> Json:
    return secret_values.as_stored(body) if ref.is_secret else body


def _checked_patch(patch: Json) -> Json:
    """It must set nothing that the preview leaves out."""
    if not isinstance(metadata := patch.get("metadata", {}), dict):
        raise Rejected("The metadata of a patch is a mapping.")
    notes = metadata.get("annotations")
    unshown = {"status"} & patch.keys() | objects.BOOKKEEPING & metadata.keys()
    unshown |= objects.BOOKKEEPING_ANNOTATIONS & set(notes if isinstance(notes, dict) else ())
    if unshown:
        raise Rejected(f"A patch cannot set {min(unshown)}, which the cluster keeps for itself.")
    return patch
