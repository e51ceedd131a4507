"""The dry run of one object's write."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field

from approvals.types import Json

from ..base import NotSent
from ..rehearsals import Busy, Rejected
from . import errors, holdings, live, objects, secret_values, writes
from .api import Answer, Api
from .changes import Change
from .discovery import Discovery
from .intents import Intent, Verb
from .references import Ref

# A status update between our read and our write fails the precondition.
TRIES = 5

# Is given the object before it is tried, and may raise.
Check = Callable[[Json | None], None]


@dataclass(frozen=True)
class Tried:
    change: Change
    now: Json | None = field(repr=False)  # the whole object that it was tried on
    # Whether the write would raise the object's generation.
    counts: bool = False


async def one(
    api: Api, kinds: Discovery, intent: Intent, check: Check, *, twice: bool = False
) -> Tried:
    """`twice` finds the values that differ from run to run. Raises Rejected or TargetError."""
    ref = intent.ref
    for _ in range(TRIES):
        check(now := await live.read(api, ref))
        _require_sense(intent, now)
        answers = [await writes.send(api, intent, now, dry=True)]
        if twice and answers[0].ok and intent.verb in (Verb.APPLY, Verb.PATCH):
            answers.append(await writes.send(api, intent, now, dry=True))
        if all(answer.ok for answer in answers):
            return await _tried(api, kinds, intent, now, answers)
        overtaken = writes.was_overtaken(answers[-1], intent)
        if not overtaken or live.version(await live.read(api, ref)) == live.version(now):
            raise errors.refusal(answers[-1], ref)
    raise Busy(f"{ref.title} changes too often for the cluster to try this on it.")


def as_given(intent: Intent) -> Tried:
    """The server refuses a dry run in a namespace that does not exist yet."""
    return Tried(Change(intent, None, None, intent.body, rehearsed=False), None)


def _require_sense(intent: Intent, now: Json | None) -> None:
    ref = intent.ref
    if now is None:
        if intent.verb != Verb.APPLY:
            raise Rejected(f"There is no {ref.title}.")
    elif intent.verb == Verb.DELETE and objects.is_being_deleted(now):
        raise Rejected(f"{ref.title} is being deleted already.")
    elif ref.is_secret and now.get("immutable") and secret_values.places(intent.body):
        # The server would accept the value that it has, and so confirm a guess.
        raise Rejected(f"{ref.title} is immutable.")


async def _tried(
    api: Api, kinds: Discovery, intent: Intent, now: Json | None, answers: list[Answer]
) -> Tried:
    ref, uid, before = intent.ref, live.uid(now), now and objects.essence(now)
    warning = "" if ref.is_secret else answers[0].warning
    if intent.verb == Verb.DELETE:
        held = await holdings.of(api, kinds, ref)
        return Tried(Change(intent, uid, before, None, holds=held, warning=warning), now)
    results = [found for answer in answers if (found := live.object_in(answer, ref))]
    if len(results) < len(answers):
        raise NotSent(f"The cluster's dry run did not give {ref.title}.")
    if intent.verb == Verb.SCALE:
        assert before
        after = await _scaled(api, kinds, ref, before, replicas_in(results[0]))
        return Tried(Change(intent, uid, before, after, warning=warning), now, counts=True)
    after = objects.settled(objects.essence(results[0]), objects.essence(results[-1]))
    if (ref.group, ref.plural) == ("", "services"):
        after = objects.without_allocations(after, [before, intent.body])
    old, new = ((side or {}).get("metadata", {}).get("generation") for side in (now, results[0]))
    return Tried(Change(intent, uid, before, after, warning=warning), now, counts=old != new)


def replicas_in(scale: Json) -> int:
    return int(scale.get("spec", {}).get("replicas", 0))


async def _scaled(api: Api, kinds: Discovery, ref: Ref, before: Json, replicas: int) -> Json:
    """The dry run gives only a Scale, so its number is put where the object keeps it."""
    *parents, last = await _place_of_replicas(api, kinds, ref)
    after = holder = copy.deepcopy(before)
    for key in parents:
        holder = holder.setdefault(key, {})
    holder[last] = replicas
    return after


async def _place_of_replicas(api: Api, kinds: Discovery, ref: Ref) -> list[str]:
    if ref.group in ("", "apps"):
        return ["spec", "replicas"]
    kind = await kinds.exactly("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    try:
        definition = await live.read(api, kind.ref(None, f"{ref.plural}.{ref.group}"))
    except Rejected:
        definition = None
    for version in definition["spec"]["versions"] if definition else ():
        if ref.api_version == f"{ref.group}/{version['name']}":
            return str(version["subresources"]["scale"]["specReplicasPath"]).split(".")[1:]
    raise Rejected(f"The definition of {ref.kind} cannot be read, to find its replicas. Use patch.")
