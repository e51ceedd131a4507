"""An approval is of one system. A name that comes to stand for another must be approved again."""

import json

from approvals.types import Json
from audit import events
from gateway.catalog.models import PolicyVersion, TargetState
from gateway.catalog.rulebook import Rulebook

_ADDRESS = ("kind", "url", "command", "cwd")


def withdraw_approvals(applied: PolicyVersion) -> None:
    """Call it in the transaction that stores a version, before its rulebook is compiled.

    A target that comes back at the address that it had keeps its pin. A revocation always stays.
    """
    workspace, now = applied.workspace, _addresses(applied.document)
    states = TargetState.objects.filter(workspace=workspace, name__in=list(now))
    pins = dict(states.values_list("name", "pinned_hash"))
    for name, address in _last_addresses(applied, set(pins)).items():
        if address == now[name]:
            continue
        state = states.only("revoked_at").get(name=name)
        TargetState(state.pk, workspace=workspace, name=name, revoked_at=state.revoked_at).save()
        if pins[name]:
            described = {"target": name, "hash": pins[name], "policy_version": applied.number}
            events.record(workspace, "target.moved", actor=applied.applied_by, **described)


def has_moved(book: Rulebook, target: str, *, since: int) -> bool:
    """Whether the name stood for another system in an earlier policy version."""
    if since == book.version:
        return False
    versions = PolicyVersion.objects.filter(
        workspace=book.workspace, number__in=(since, book.version)
    )
    found = [_addresses(each).get(target) for each in versions.values_list("document", flat=True)]
    return found[0] != found[-1]


def _last_addresses(applied: PolicyVersion, names: set[str]) -> dict[str, Json]:
    """From the newest earlier version that holds each: it may have been removed long ago."""
    earlier = PolicyVersion.objects.filter(workspace=applied.workspace, number__lt=applied.number)
    found: dict[str, Json] = {}
    for document in earlier.order_by("-number").values_list("document", flat=True).iterator(4):
        found = {n: at for n, at in _addresses(document).items() if n in names} | found
        if len(found) == len(names):
            break
    return found


def _addresses(document: str) -> dict[str, Json]:
    """Not through the schema, which may be stricter than the release that stored the version."""
    targets = json.loads(document).get("targets") or {}
    return {name: {key: each.get(key) for key in _ADDRESS} for name, each in targets.items()}
