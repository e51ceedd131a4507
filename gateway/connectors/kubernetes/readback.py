"""Whether the cluster shows a write, and what became of one whose answer was lost."""

from approvals.types import Json

from ..base import NotSent
from ..rehearsals import PROGRESS, Fate, ReadBack
from . import changes, live, objects, rollouts, writes
from .api import Api
from .changes import Action, Change, Outcome
from .references import Ref
from .trying import Tried

TERMINATING = "being deleted"


async def observed(api: Api, effect: Json) -> ReadBack:
    _require_same_cluster(api, effect["address"])
    state, progress, amiss, terminating = {}, {}, False, False
    for change in changes.of(effect):
        if change.action == Action.UNCHANGED:
            continue
        name, now = change.ref.resource, await live.read(api, change.ref)
        # What we did not write is not our doing, however it looks.
        unsent = change.outcome == Outcome.NOT_WRITTEN
        state[name] = str(Outcome.NOT_WRITTEN) if unsent else _standing(change, now)
        if now and state[name] == TERMINATING and change.after is None:
            terminating, progress[name] = True, _held_by(change.ref, now)
        elif state[name] != change.action:
            amiss = True
        elif now and change.after and (rollout := rollouts.progress(change.ref, now)):
            progress[name] = rollout
    told: Json = {**state, **({PROGRESS: progress} if progress else {})}
    return ReadBack(api.mask.value(told), pending=terminating and not amiss)


def receipt(api: Api, sending: Tried | None, written: int) -> Json:
    found: Json = {"address": api.address, "written": written, "sending": None}
    if sending:
        metadata = sending.now["metadata"] if sending.now else {}
        found["sending"] = {
            "change": sending.change.stored(),
            "version": live.version(sending.now),
            "generation": metadata.get("generation") if sending.counts else None,
        }
    return found


async def fate(api: Api, told: Json) -> Fate:
    """Of the call as a whole: it took hold if any of its writes did."""
    _require_same_cluster(api, told["address"])
    if (sending := told["sending"]) is None:
        return Fate.TOOK_HOLD
    change = changes.load(sending["change"])
    now = await live.read(api, change.ref)
    if told["written"]:
        return Fate.TOOK_HOLD  # The cluster can be read again, so reading back tells how much.
    if live.version(now) == sending["version"]:
        return Fate.UNDECIDED  # It may still be on its way.
    standing = _standing(change, now)
    if change.after is None:
        # At another version its precondition can no longer hold.
        return Fate.SHOWN if standing in (Action.DELETED, TERMINATING) else Fate.CAME_TO_NOTHING
    if standing == change.action:
        return Fate.SHOWN
    same_one = now and live.uid(now) == change.uid and sending["generation"] is not None
    if now and same_one and now["metadata"].get("generation") == sending["generation"]:
        return Fate.CAME_TO_NOTHING  # Even a write that was reverted since would have raised it.
    return Fate.UNDECIDED


def _standing(change: Change, now: Json | None) -> str:
    """The change's own action if the object bears it out."""
    before, after = change.before, change.after
    another = now is not None and change.uid not in (None, live.uid(now))
    if after is None:
        if now is None or another:
            return str(Action.DELETED)
        return TERMINATING if objects.is_being_deleted(now) else "still there"
    if now is None:
        released = objects.is_being_deleted(after) and not after["metadata"].get("finalizers")
        return str(change.action) if released else "not there"
    if another:
        return "replaced by another of its name"
    if objects.is_being_deleted(now) and not objects.is_being_deleted(after):
        return TERMINATING
    if change.left and not objects.fits(after, change.left):
        return "stored otherwise than its dry run showed"
    if change.hidden_places and before:
        before = {**before, "data": _unset(before, change)}
    if not objects.shows_change(before, after, objects.essence(now)):
        return "not as it was written"
    if change.outcome == Outcome.UNANSWERED and not writes.is_ours(
        change.intent, change.stamps, now
    ):
        return "as asked for, but perhaps by someone else"
    return str(change.action)


def _unset(secret: Json, change: Change) -> Json:
    """So that a value which was the same before is compared too."""
    data = secret.get("data", {})
    return {key: data[key] for key in data if ("data", key) not in change.hidden_places}


def _held_by(ref: Ref, now: Json) -> str:
    finalizers = now["metadata"].get("finalizers")
    told = f"{TERMINATING}, and waiting for {', '.join(finalizers)}" if finalizers else TERMINATING
    # A namespace waits for what it holds, and only its conditions say for what.
    conditions = now.get("status", {}).get("conditions") or () if ref.is_namespace else ()
    why = [each.get("message", "")[:300] for each in conditions if each.get("status") == "True"]
    return ". ".join([told, *why])


def _require_same_cluster(api: Api, address: str) -> None:
    if address != api.address:
        raise NotSent("The target is no longer the cluster that this was sent to.")
