"""A server may show each account other tools. What one account sees is laid over the pin."""

from dataclasses import replace

from django.utils import timezone

from approvals.types import Json
from audit import chain
from gateway.catalog import pins
from gateway.catalog.models import TargetState
from gateway.connectors.base import Endpoint, Listing
from gateway.identity import callers
from gateway.identity.models import Workspace
from gateway.operations.checks import accounts

from . import suspensions

# Each list, and the key that names an entry of it.
_LISTS = {"tools": "name", "prompts": "name", "resources": "uri"}
_LISTS["resource_templates"] = "uriTemplate"


def differ(endpoint: Endpoint) -> bool:
    """An API's document is the same for everyone."""
    return endpoint.settings.per_operator and endpoint.settings.kind == "mcp"


def viewers(endpoint: Endpoint, *, under: str = "", most: int) -> list[Endpoint]:
    """The ways to read its definitions: under that person's account, or some that work."""
    rows = accounts.connections(endpoint)
    if under:
        rows = rows.filter(owner=accounts.owner(endpoint, under))
    elif endpoint.settings.per_operator:
        members = callers.members(endpoint.workspace).values("user")
        rows = rows.filter(owner__in=members, lost_at=None).order_by("?")
    found = [endpoint.used_by(accounts.requester(row)) for row in rows[:most]]
    # An API's document is often public.
    return [*found, endpoint] if endpoint.settings.kind == "http" else found


def over(listing: Listing, known: Listing, *, with_new: bool = False) -> Listing:
    """`known`, with each entry that this account is shown too in the form in which it is shown.

    Agents are served only what is pinned. So the rest, and instructions that may well greet the
    account by name, matter only to a review, which asks for them `with_new`.
    """

    def entries(part: str, key: str) -> list[Json]:
        shown, old = getattr(listing, part), getattr(known, part)
        shown_names, old_names = ({str(each.get(key)) for each in some} for some in (shown, old))
        return [
            *(each for each in shown if with_new or str(each.get(key)) in old_names),
            *(each for each in old if str(each.get(key)) not in shown_names),
        ]

    lists: Json = {part: entries(part, key) for part, key in _LISTS.items()}
    return replace(
        listing,
        instructions=(listing if with_new else known).instructions,
        earlier=listing.earlier and over(listing.earlier, known, with_new=with_new),
        **lists,
    )


def record(workspace: str, target: str, listing: Listing) -> TargetState:
    """Suspends the target only if a pinned definition is shown differently."""
    with chain.writing(workspace):
        state = suspensions.state_of(workspace, target)
        if not state.pinned_hash:
            return suspensions.record_definitions(workspace, target, listing)
        view = over(listing, _known(state))
        if state.suspended_at or not pins.same_meaning(view, pins.load(state.pinned)):
            return suspensions.record_definitions(workspace, target, view)
        state.error, state.checked_at = "", timezone.now()
        state.save(update_fields=["error", "checked_at"])
    return state


def offer(workspace: str, target: str, listing: Listing, *, exactly: bool) -> TargetState:
    """Also put up for review what only this account has. `exactly` drops what it lacks."""
    with chain.writing(workspace):
        state = record(workspace, target, listing)
        whole = listing if exactly else over(listing, _known(state), with_new=True)
        whole = pins.spelled_as(whole, pins.load(state.pinned))
        if state.pinned_hash and (seen_hash := pins.listing_hash(whole)) != state.seen_hash:
            state.seen, state.seen_hash = pins.dump(whole), seen_hash
            state.save()
            Workspace.changed(workspace)
    return state


def _known(state: TargetState) -> Listing:
    """A change that one account saw is not taken back by another that lacks the tool."""
    return pins.load(state.seen if state.suspended_at else state.pinned)
