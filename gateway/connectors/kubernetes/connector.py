"""The connector for a Kubernetes cluster."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from approvals.types import Json

from ..base import Endpoint, Listing, NotSent, Oversized, Result, ToolCall, new_generation
from ..rehearsals import ADDRESS, Fate, Guard, Inspection, ReadBack, Rehearsal, Rejected
from . import committing, readback, reading, rehearsing
from .api import Api, Request
from .definitions import READS, TOOLS
from .discovery import Discovery

# A result is held as text and as structured content, each with its escapes.
_COPIES_OF_A_RESULT = 4


class KubernetesConnector:
    def __init__(self, endpoint: Endpoint) -> None:
        self._api, self._room = Api(endpoint), endpoint.result_bytes
        self._kinds = Discovery(self._api)
        self._generation, self._address = new_generation(), ""

    async def connect(self) -> int:
        # A pod's authority is a file, which can change under us.
        if (address := self._api.address) != self._address:
            self._generation, self._address = new_generation(), address
        return self._generation

    async def listing(self) -> Listing:
        """The tools are fixed. Asking for them shows that the credential works, and where."""
        answer = await self._api.send(Request("GET", "/api"))
        if not answer.ok or answer.json.get("kind") != "APIVersions":
            raise NotSent(f"The server did not answer as Kubernetes does (HTTP {answer.status}).")
        return Listing([{**t, "_meta": {**t["_meta"], ADDRESS: self._api.address}} for t in TOOLS])

    async def call(self, call: ToolCall) -> Result:
        if (tool := call.definition["name"]) not in READS:
            raise NotSent(f"{tool} runs only under a guard.")
        room = self._room // _COPIES_OF_A_RESULT
        try:
            async with self._in_time():
                found = await reading.read(
                    self._api, self._kinds, tool, call.arguments, call.resources, room
                )
        except Rejected as error:
            return self._refusal(str(error))
        if len((result := self._reply(found)).text) > self._room:
            raise Oversized(f"The reply is larger than {self._room:,} bytes.")
        return result

    async def inspect(self, call: ToolCall) -> Inspection:
        async with self._in_time():
            if (tool := call.definition["name"]) in READS:
                return await reading.inspect(self._api, self._kinds, tool, call.arguments)
            return await rehearsing.inspect(self._kinds, call)

    async def rehearse(self, call: ToolCall) -> Rehearsal:
        async with self._in_time():
            return await rehearsing.rehearse(self._api, self._kinds, call)

    async def run_guarded(self, call: ToolCall, guard: Guard) -> Result:
        """What is sent stands in the effect, which the operation's digest covers."""
        try:
            return await committing.run(self._api, self._kinds, guard, self._reply)
        except Rejected as error:
            return self._refusal(error.plain)

    async def fate(self, receipt: Json) -> Fate:
        async with self._asking():
            return await readback.fate(self._api, receipt)

    async def read_back(self, effect: Json) -> ReadBack:
        async with self._asking():
            return await readback.observed(self._api, effect)

    async def close(self) -> None:
        await self._api.close()

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        """For several requests, none of which changes anything."""
        try:
            async with asyncio.timeout(self._api.timeout):
                yield
        except TimeoutError:
            raise NotSent(f"The cluster did not answer within {self._api.timeout:g} s.") from None

    @asynccontextmanager
    async def _asking(self) -> AsyncIterator[None]:
        try:
            async with self._in_time():
                yield
        except Rejected as error:
            raise NotSent(error.plain) from None

    def _reply(self, found: Json) -> Result:
        text = {"type": "text", "text": json.dumps(found, ensure_ascii=False)}
        return self._api.mask.answer(Result({"content": [text], "structuredContent": found}))

    def _refusal(self, words: str) -> Result:
        text = {"type": "text", "text": self._api.mask.message(words, 6000)}
        return Result({"content": [text], "isError": True}, rejected=True)
