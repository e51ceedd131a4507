"""Finding what an operation made, by the id that it left in the metadata."""

from collections.abc import Awaitable, Callable
from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead

Get = Callable[[str, Json], Awaitable[Any]]

MARK = "counterseal_operation"


async def made_by(operation: str, get: Get, listing: str, query: Json, pages: int) -> Json | None:
    """From a list, newest first. Stripe's search lags behind its writes; its lists do not."""
    found: list[Json] = []
    for _ in range(pages):
        page = await get(listing, query | {"limit": 100})
        found += [item for item in page["data"] if (item["metadata"] or {}).get(MARK) == operation]
        if not page["has_more"]:
            break
        query = query | {"starting_after": page["data"][-1]["id"]}
    if len(found) > 1:
        raise CannotRead("Stripe shows this operation's id more than once. Look at it there.")
    return found[0] if found else None


def mode(thing: Json) -> str:
    return "live" if thing["livemode"] else "test"
