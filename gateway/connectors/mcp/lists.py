"""Reads all that a server lists, page by page, or fails. A list is never cut short."""

import time
from collections.abc import Collection
from dataclasses import replace

from approvals.types import Json

from ..base import Ambiguous, Listing, Oversized, SessionExpired
from ..masking import Masker
from . import wire
from .session import Session, error_code, error_text
from .streamable import HttpTransport

MAX_PAGES = 1000
MAX_ENTRIES = 10_000
_PARTS = {key: key for key in ("tools", "prompts", "resources")}
_PARTS["resourceTemplates"] = "resource_templates"


class Lister:
    def __init__(self, session: Session, mask: Masker, timeout: float) -> None:
        self._session = session
        self._mask = mask
        self._deadline = time.monotonic() + timeout
        self._bytes = 0
        # By list: how many entries came before an empty cursor, where the first release stopped.
        self._cut: dict[str, int] = {}

    async def read(self, relay: Collection[str]) -> Listing:
        session, transport = self._session, self._session.transport
        # Without a session, nothing else would tell us that the instructions have changed.
        if session.stateless:
            if not await session.discover(self._time_left()):
                raise SessionExpired("The target has changed its revision of MCP.")
        elif isinstance(transport, HttpTransport) and not transport.session:
            await session.initialize(self._time_left())
        prompts, resources = (
            kind in relay and kind in session.capabilities for kind in ("prompts", "resources")
        )
        listed = await self._all("resources/list", "resources", "uri") if resources else []
        listing = Listing(
            tools=await self._all("tools/list", "tools", "name"),
            instructions=self._mask.text(session.instructions),
            prompts=await self._all("prompts/list", "prompts", "name") if prompts else [],
            resources=[_steady(resource) for resource in listed],
            resource_templates=(
                await self._all("resources/templates/list", "resourceTemplates", "uriTemplate")
                if resources
                else []
            ),
        )
        parts = vars(listing)
        cut = {_PARTS[key]: parts[_PARTS[key]][:count] for key, count in self._cut.items()}
        return replace(listing, earlier=replace(listing, **cut)) if cut else listing

    async def _all(self, method: str, key: str, identifier: str) -> list[Json]:
        entries: list[Json] = []
        params: Json = {}
        for _ in range(MAX_PAGES):
            reply = await self._session.request(method, params, timeout=self._time_left())
            if error_code(reply) == wire.METHOD_NOT_FOUND and not params:
                return []
            result = reply.message.get("result")
            page = result.get(key) if isinstance(result, dict) else None
            if params.get("cursor") == "" and _means_the_end(page, entries):
                return list(self._mask.value(entries))
            if not isinstance(result, dict) or not isinstance(page, list):
                raise Ambiguous(self._mask.message(f"{method} failed: {error_text(reply)}"))
            if not all(isinstance(e, dict) and isinstance(e.get(identifier), str) for e in page):
                raise Ambiguous(f"{method} holds an entry without a {identifier}.")
            if not all(isinstance(entry.get("_meta") or {}, dict) for entry in page):
                raise Ambiguous(f"{method} holds an entry whose _meta is not an object.")
            entries += page
            self._bytes += reply.size
            if len(entries) > MAX_ENTRIES or self._bytes > wire.LISTING_BYTES:
                break
            if not (cursor := result.get("nextCursor")) and cursor != "":
                return list(self._mask.value(entries))
            if cursor == "":
                self._cut.setdefault(key, len(entries))
            params = {"cursor": cursor}
        raise Oversized(
            f"{method} does not end within {MAX_ENTRIES:,} entries, {MAX_PAGES:,} pages "
            f"and {wire.LISTING_BYTES:,} bytes."
        )

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Ambiguous("The target did not finish its lists in time.")
        return left


def _means_the_end(page: object, entries: list[Json]) -> bool:
    """Some servers write "no more" as an empty cursor. Given it, they fail, or start again."""
    return not isinstance(page, list) or all(entry in entries for entry in page[:1])


def _steady(resource: Json) -> Json:
    """Without what changes with the content: editing a file must not suspend its server."""
    resource.pop("size", None)
    if isinstance(annotations := resource.get("annotations"), dict):
        annotations.pop("lastModified", None)
    return resource
