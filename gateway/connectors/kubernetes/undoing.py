"""An undo puts back the objects that were captured, if they are still as the call left them."""

import json
from functools import partial

from approvals.types import Json

from ..rehearsals import Outdated, Rejected
from . import changes, live, objects, secret_values, trying, writes
from .api import Api
from .changes import Action, Change, Outcome
from .definitions import APPLY
from .discovery import Discovery
from .intents import Intent, Verb
from .trying import Tried

_GONE_FOR_GOOD = {
    "namespaces": "What it holds is not kept.",
    "customresourcedefinitions": "Its objects are not kept.",
    "persistentvolumeclaims": "The data on its volume may be deleted with it.",
    "persistentvolumes": "The data on it may be deleted with it.",
    "jobs": "Made anew, it would run again.",
    "pods": "A pod that has ended cannot be brought back.",
}
# The cluster puts these into each new namespace.
_IN_EVERY_NAMESPACE = {"serviceaccounts/default", "configmaps/kube-root-ca.crt"}


def prospects(found: list[Change]) -> tuple[str, list[str]]:
    """The reversibility, and what an undo would not put back."""
    acting = [change for change in found if change.action != Action.UNCHANGED]
    gaps = [f"{c.ref.title}: {gap}" for c in acting if (gap := _obstacle(c) or _shortfall(c))]
    if acting and all(map(_obstacle, acting)):
        return "irreversible", gaps
    return "partial" if gaps else "reversible", gaps


def inverse(effect: Json) -> tuple[str, Json] | None:
    """A Secret's values stay in the effect, from which the undo's rehearsal takes them."""
    if not (undone := _undone(effect)):
        return None
    captured = [
        secret_values.hidden(c.before) if c.ref.is_secret else c.before for c in undone if c.before
    ]
    remove = [
        {"apiVersion": c.ref.api_version, "kind": c.ref.kind, "name": c.ref.name}
        | ({"namespace": c.ref.namespace} if c.ref.namespace else {})
        for c in undone
        if c.before is None
    ]
    # As text, in which the gate's limits on depth and on numbers do not apply.
    manifest = json.dumps(captured, indent=1, sort_keys=True, ensure_ascii=False)
    return APPLY, {"manifest": manifest, **({"remove": remove} if remove else {})}


async def tried(api: Api, kinds: Discovery, effect: Json, arguments: Json) -> list[Tried]:
    """Raises Rejected or TargetError."""
    _, asked = inverse(effect) or ("", {})
    if any(asked.get(name) != arguments.get(name) for name in ("manifest", "remove")):
        raise Rejected("An undo puts back what was captured, and cannot be edited.")
    if effect["address"] != api.address:
        raise Outdated("The target is no longer the cluster on which that ran.")
    found = []
    for change in _undone(effect):
        if change.outcome == Outcome.UNANSWERED and is_as_before(
            change, await live.read(api, change.ref)
        ):
            continue
        check = partial(_require_as_left, change)
        found.append(await trying.one(api, kinds, _opposite(change), check, twice=True))
    if not found:
        raise Outdated("The cluster shows nothing of that call.")
    _require_nothing_else_goes([each.change for each in found])
    return found


def is_as_before(change: Change, now: Json | None) -> bool:
    return live.uid(now) == change.uid and objects.same(now and objects.essence(now), change.before)


def _undone(effect: Json) -> list[Change]:
    return [
        change
        for change in reversed(changes.of(effect))
        if change.action != Action.UNCHANGED
        and change.outcome != Outcome.NOT_WRITTEN
        and not _obstacle(change)
    ]


def _opposite(change: Change) -> Intent:
    if change.before is None:
        return Intent(change.ref, Verb.DELETE)
    # Merging the captured object would keep the fields that the call added.
    return Intent(change.ref, Verb.REPLACE if change.after else Verb.APPLY, change.before)


def _require_as_left(change: Change, now: Json | None) -> None:
    if change.after is None or now is None:
        as_left = change.after is None and now is None
    else:
        same_one = change.uid in (None, live.uid(now))
        as_left = same_one and objects.fits(change.left or change.after, objects.essence(now))
    if not as_left:
        raise Outdated(f"{change.ref.title} has changed since, and an undo would overwrite that.")
    # Without an answer its uid is not known, and another's object of that name looks the same.
    if now and change.uid is None and not writes.is_ours(change.intent, change.stamps, now):
        raise Outdated(f"{change.ref.title} may be someone else's, and an undo would delete it.")


def _require_nothing_else_goes(found: list[Change]) -> None:
    removed = {change.ref.resource for change in found if change.after is None}
    for change in found:
        named = change.holds["named"] if change.holds else {}
        held = {f"{place}/{name}" for place, names in named.items() for name in names}
        # A Service's Endpoints have its name and no owner, and go with it.
        others = {each.replace("/endpoints/", "/services/", 1) for each in held} - removed
        if {each.partition("/")[2] for each in others} - _IN_EVERY_NAMESPACE:
            raise Outdated(f"{change.ref.title} holds other objects now, which would go with it.")


def _obstacle(change: Change) -> str:
    if change.before and objects.is_being_deleted(change.before):
        return "It is being deleted, which cannot be taken back."
    if change.action != Action.DELETED or change.before is None:
        return ""
    if any(o.get("controller") for o in change.before["metadata"].get("ownerReferences") or ()):
        return "Its controller may make another, but this one is not put back."
    return _GONE_FOR_GOOD.get(change.ref.label, "")


def _shortfall(change: Change) -> str:
    if change.action == Action.DELETED:
        return "An undo makes a new object like it, without its status or what it owned."
    if change.destroys:
        return "If the cluster deletes it, it is not put back."
    old, new = ((side or {}).get("spec") for side in (change.before, change.after))
    if (
        isinstance(old, dict)
        and isinstance(new, dict)
        and old.get("template") != new.get("template")
    ):
        restarts = change.intent.verb == Verb.PATCH and "restartedAt" in str(change.intent.body)
        return "An undo replaces its pods once more." if restarts else ""
    return ""
