"""`/mcp` over HTTP: who is calling, and how much they may send. Django is not on this path."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INTERNAL_ERROR
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.operations.intake import authentication, gate
from gateway.operations.process import outages, request_id
from gateway.operations.records import recording
from gateway.policy import bodies
from gateway.policy.refusals import Code

from . import challenges, server
from .exchange import KEY, Exchange

logger = logging.getLogger(__name__)
INVALID_REQUEST = -32600
SMALL_BODY = 64 * 1024  # what the server buffers for any connection anyway
UNLIMITED = 2**62  # for the SDK: the workspace's own limit has been applied by then


class Endpoint:
    def __init__(self) -> None:
        handlers = server.build()
        # One JSON reply is the faster form; only progress needs a stream.
        self._plain, self._streaming = (
            StreamableHTTPSessionManager(
                handlers, stateless=True, json_response=plain, max_request_body_size=UNLIMITED
            )
            for plain in (True, False)
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._plain.run(), self._streaming.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            refusal = await self._serve(scope, receive, send)
        except bodies.Excessive as excess:
            refusal = _error(excess.status, excess.reason, code=excess.code)
        except Exception as error:
            if (outage := outages.behind(error)) is None:
                raise
            refusal = _unavailable(outage, None)
        if refusal:
            await refusal(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> JSONResponse | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        # Against DNS rebinding, and pages of other sites.
        if not _our_host(headers.get(b"host", b"")):
            return _error(
                421, "This host name is not in COUNTERSEAL_PUBLIC_URL or COUNTERSEAL_ALLOWED_HOSTS."
            )
        if b"origin" in headers and not _our_origin(headers[b"origin"]):
            return _error(403, "Requests from this origin are not allowed.")

        scheme, _, bearer = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        # The token is looked up after the body has come, or a client could hold its body back
        # past a revocation. For a large body it is looked up before as well.
        declared = headers.get(b"content-length", b"")
        if small := declared.isdigit() and int(declared) <= SMALL_BODY:
            receive = bodies.replay(await bodies.read(receive, declared, SMALL_BODY), receive)
        if not bearer or (caller := await authentication.caller(bearer)) is None:
            return await _turn_away(bearer, scope["path"])
        if scope["method"] != "POST":
            return _error(
                405, "This endpoint is stateless, and takes only POST.", {"Allow": "POST"}
            )
        held = headers.get(b"counterseal-held", b"error").strip().lower()
        if held not in (b"error", b"result"):
            return _error(400, "The header Counterseal-Held must be result or error.")

        try:
            body = await _read(caller, headers, receive)
        except bodies.Excessive as refusal:
            await recording.refused(caller, refusal, asked_by(caller))
            raise
        if not small and (caller := await authentication.caller(bearer)) is None:
            return await _turn_away(bearer, scope["path"])
        exchange = scope[KEY] = Exchange(
            caller, request_id.current(), held_as_result=held == b"result"
        )
        manager = self._streaming if b'"progressToken"' in body else self._plain
        send = _unless_overruled(exchange, scope["path"], send)
        await manager.handle_request(scope, bodies.replay(body, receive), send)
        return None


async def _turn_away(bearer: str, path: str) -> JSONResponse:
    await authentication.turn_away(bearer)
    challenge = challenges.unauthenticated(had_token=bool(bearer), path=path)
    return _error(401, "A valid bearer token is needed.", {"WWW-Authenticate": challenge})


async def _read(caller: Caller, headers: dict[bytes, bytes], receive: Receive) -> bytes:
    limits = (await gate.book_for(caller)).document.limits
    body = await bodies.read(receive, headers.get(b"content-length"), limits.request_bytes)
    bodies.check_nesting(body, limits.depth)
    return body


def _unless_overruled(exchange: Exchange, path: str, send: Send) -> Send:
    """Hold the status line back until the handler has had its say."""
    held: list[Message] = []
    overruled = False

    async def sender(message: Message) -> None:
        nonlocal overruled
        if message["type"] == "http.response.start":
            held.append(message)
        elif held and (reply := _instead(exchange, path)):
            overruled = True
            start = {**held.pop(), "status": reply.status_code, "headers": reply.raw_headers}
            await send(start)
            await send({"type": "http.response.body", "body": reply.body})
        elif not overruled:
            if held:
                await send(held.pop())
            await send(message)

    return sender


def _instead(exchange: Exchange, path: str) -> JSONResponse | None:
    if exchange.outage:
        return _unavailable(*exchange.outage)
    if not exchange.missing_scope:
        return None
    classes = exchange.caller.classes | exchange.missing_scope
    company = exchange.caller.by_company
    challenge = challenges.insufficient_scope(classes, path=path, company=company)
    headers = {"WWW-Authenticate": challenge}
    return _error(403, challenges.remedy(company=company), headers, Code.INSUFFICIENT_SCOPE)


def _unavailable(outage: outages.Outage, rpc_id: str | int | None) -> JSONResponse:
    logger.warning("A call was turned away (%s)", outage)
    number = INVALID_REQUEST if rpc_id is None else INTERNAL_ERROR
    error = {"code": number, "message": outage.advice, "data": {"code": outage}}
    return JSONResponse({"jsonrpc": "2.0", "id": rpc_id, "error": error}, 503, outages.RETRY_AFTER)


def _error(
    status: int, message: str, headers: dict[str, str] | None = None, code: str | None = None
) -> JSONResponse:
    error = {"code": INVALID_REQUEST, "message": message, "data": {"code": code}}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status, headers)


@lru_cache(maxsize=64)
def _our_host(host: bytes) -> bool:
    domain, _ = split_domain_port(host.decode("latin-1"))
    return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)


def _our_origin(origin: bytes) -> bool:
    try:
        return _our_host(urlsplit(origin).netloc)
    except ValueError:
        return False
