"""One process serves agents and people."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from approvals import memory
from gateway.connectors import pool, runtime
from gateway.mcp.endpoint import Endpoint
from gateway.operations.intake import authentication
from gateway.operations.records import refusal_sampling
from gateway.policy import bodies

from . import access_log


class Router:
    def __init__(self, django: Callable[[Any, Any, Any], Awaitable[None]]) -> None:
        self._django, self._mcp = django, Endpoint()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
        elif scope["type"] == "http":
            send = access_log.logged(scope, send)
            if scope["path"] in ("/mcp", "/mcp/"):
                scope[access_log.ROUTE] = "/mcp"
                await self._mcp(scope, receive, send)
            else:
                await self._pages(scope, receive, send)
            memory.collect_if_due()

    async def _pages(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Django would write a body of any size to disk before looking at it.
        declared = dict(scope["headers"]).get(b"content-length")
        try:
            body = await bodies.read(receive, declared, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        except bodies.Excessive as refusal:
            problem = {"code": refusal.code, "reason": refusal.reason}
            await JSONResponse(problem, refusal.status)(scope, receive, send)
        else:
            await self._django(scope, bodies.replay(body, receive), send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        memory.return_large_blocks()
        runtime.adopt(asyncio.get_running_loop())
        async with self._mcp.running():
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await refusal_sampling.flush()
        await authentication.close()
        runtime.adopt(None)
        await pool.close_all()
        await send({"type": "lifespan.shutdown.complete"})
