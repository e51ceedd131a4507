"""What a write is about, and what the server's dry run says it would do."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import orjson

from approvals.types import Json

from ..base import ToolCall
from ..rehearsals import OBJECTS, Inspection, Rehearsal, Rejected, TooMuch
from . import changes, holdings, intents, risks, showing, trying, undoing
from .api import Api
from .changes import Action, Change
from .definitions import RESTART
from .discovery import Discovery
from .intents import Intent, Verb
from .references import CLUSTER
from .trying import Check, Tried

# Of all that is stored: each object as it was, as it is asked for and as it will be.
MAX_EFFECT_BYTES = 12 * 1024 * 1024


async def inspect(kinds: Discovery, call: ToolCall) -> Inspection:
    """No object is read, since the caller's grants are not checked yet."""
    return _inspection(await intents.of(kinds, call.definition["name"], call.arguments))


async def rehearse(api: Api, kinds: Discovery, call: ToolCall) -> Rehearsal:
    tool = call.definition["name"]
    if call.undoes:
        tried = await undoing.tried(api, kinds, call.undoes, call.arguments)
    elif "remove" in call.arguments:
        raise Rejected("`remove` is only for an undo. Use the tool delete.")
    else:
        wanted = await intents.of(kinds, tool, call.arguments)
        intents.refuse_our_marks(wanted, call.arguments)
        tried = await each_of(api, kinds, [(each, lambda _: None) for each in wanted], twice=True)
    found = [each.change for each in tried]
    acting = [change for change in found if change.action != Action.UNCHANGED]
    known = _inspection([change.intent for change in found])
    held = [name for change in found for name in holdings.kinds_within(change.holds)]
    return Rehearsal(
        inspection=replace(
            known,
            changes=list(dict.fromkeys([*known.changes, *held])),
            operates=sorted({*known.operates, *(c.ref.resource for c in found if c.operates)}),
            destructive=any(change.destroys for change in found),
            idempotent=tool != RESTART,
        ),
        summary=api.mask.text(showing.summary(found)),
        reversibility=undoing.prospects(found)[0],
        # Under a database's names, so that a rule written for one does not fail here.
        measure={"rows": len(acting), "tables": sorted(changes.outline(acting))},
        outline=changes.outline(found),
        verifiable=bool(acting),
        effect=await effect_of(api, found),
        parts=OBJECTS,
    )


async def each_of(
    api: Api, kinds: Discovery, wanted: Sequence[tuple[Intent, Check]], *, twice: bool = False
) -> list[Tried]:
    tried, new_namespaces = [], set()
    for intent, check in wanted:
        if intent.ref.namespace in new_namespaces:
            tried.append(trying.as_given(intent))
            continue
        tried.append(await trying.one(api, kinds, intent, check, twice=twice))
        if intent.ref.is_namespace and tried[-1].now is None:
            new_namespaces.add(intent.ref.name)
    return tried


async def effect_of(api: Api, found: list[Change]) -> Json:
    stored = orjson.dumps([change.stored() for change in found])
    if len(stored) > MAX_EFFECT_BYTES:
        raise TooMuch("These objects are too large to be shown together. Apply fewer at once.")
    return {
        "address": api.address,
        "changes": orjson.loads(stored),
        OBJECTS: await asyncio.to_thread(lambda: [showing.shown(c, api.mask) for c in found]),
        "gaps": undoing.prospects(found)[1],
    }


def _inspection(wanted: list[Intent]) -> Inspection:
    deleted = [each.ref for each in wanted if each.verb == Verb.DELETE]
    within = [name for ref in deleted for name in holdings.all_within(ref)]
    namespaces = sorted({each.ref.namespace for each in wanted if each.ref.namespace})
    return Inspection(
        changes=[*(each.ref.resource for each in wanted), *within],
        depends_on=[f"{CLUSTER}/namespaces/{name}" for name in namespaces],
        operates=[
            each.ref.resource
            for each in wanted
            if risks.guards_the_cluster(each.ref)
            or risks.relabels_a_namespace(each.ref, None, each.body)
        ],
        destructive=bool(deleted),
    )
