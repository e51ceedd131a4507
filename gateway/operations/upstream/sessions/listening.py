"""The holder's end of a call that another process hands over.

The answer is lines of JSON: progress, empty objects as signs of life, and last a value or an error.
"""

import asyncio
import hmac
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import web
from django.conf import settings

from approvals.types import Json
from gateway.connectors.base import SessionLost, TargetError, ToolCall
from gateway.operations.checks import lost_sessions

from . import addresses, messages
from .addresses import Address
from .held import Held

MAX_REQUEST_BYTES = 128 * 1024 * 1024


class Listener:
    address: Address

    def __init__(self, find: Callable[[str], Held | None]) -> None:
        self._find = find
        self._running: set[asyncio.Task[Json]] = set()
        application = web.Application(client_max_size=MAX_REQUEST_BYTES)
        application.router.add_post("/", self._handle)
        self._runner = web.AppRunner(
            application, access_log=None, handler_cancellation=True, shutdown_timeout=1
        )

    async def start(self) -> None:
        """Raises OSError."""
        listener, context, self.address = await asyncio.to_thread(addresses.listen)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, ssl_context=context).start()

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {self.address.token}".encode()):
            return web.Response(status=401)
        asked, response = json.loads(await request.read()), web.StreamResponse()
        await response.prepare(request)

        async def say(message: Json) -> None:
            with suppress(ConnectionError):
                await response.write(messages.encode(message))

        async def report(*progress: Any) -> None:
            await say({"progress": progress})

        call = None
        if "call" in asked:
            call = ToolCall(
                **{**asked["call"], "on_progress": report if asked["progress"] else None}
            )
        answer = asyncio.create_task(self._answer(asked["session"], asked["do"], call))
        self._running.add(answer)
        answer.add_done_callback(self._running.discard)
        try:
            while not (await asyncio.wait([answer], timeout=settings.LEASE_SECONDS / 4))[0]:
                await say({})
        finally:
            # If the caller has gone, a write is left to finish: it must not end half done.
            if call is None or call.read_only:
                answer.cancel()
        await say(answer.result())
        return response

    async def _answer(self, session: str, do: str, call: ToolCall | None) -> Json:
        try:
            if (held := self._find(session)) is None:
                raise SessionLost(lost_sessions.in_words(""))
            if call:
                return {"value": messages.of_result(await held.call(call))}
            if do == "listing":
                return {"value": messages.of_listing(await held.listing())}
            if do == "connect":
                return {"value": await held.connect()}
            await held.ping()
        except TargetError as error:
            return {"error": messages.of_error(error)}
        return {"value": None}
