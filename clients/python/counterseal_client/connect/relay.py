"""Each message from standard input becomes one POST, sent once and unchanged."""

import sys
from collections.abc import Awaitable, Callable

import anyio
import httpx2
import mcp_types as types
from mcp.client.oauth import OAuthError
from mcp.server.stdio import stdio_server
from mcp.shared.inbound import NAME_BEARING_METHODS, encode_header_value
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from .. import _connection
from .._outcomes import Json

Write = Callable[[SessionMessage], Awaitable[None]]

# For the answers that are still due when standard input ends.
_LAST_ANSWERS_SECONDS = 30
_NAMED_BY = {
    **NAME_BEARING_METHODS,
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}
_MAY_BE_FILED = "The call may have been filed. Look at list_operations before you ask again."


class Relay:
    def __init__(self, http: httpx2.AsyncClient, url: httpx2.URL) -> None:
        self._http, self._url = http, url
        self._revision: str | None = None  # that of the handshake, if there was one
        self._open: dict[types.RequestId, anyio.CancelScope] = {}

    async def serve(self) -> None:
        async with (
            stdio_server() as (incoming, outgoing),
            outgoing,
            anyio.create_task_group() as tasks,
        ):
            async for item in incoming:
                if isinstance(item, Exception):
                    continue  # The SDK has answered it.
                message = item.message
                if isinstance(message, types.JSONRPCRequest):
                    scope = self._open[message.id] = anyio.CancelScope()
                    tasks.start_soon(self._answer, message, scope, outgoing.send)
                elif isinstance(message, types.JSONRPCNotification):
                    self._notice(message)
            tasks.cancel_scope.deadline = anyio.current_time() + _LAST_ANSWERS_SECONDS

    def _notice(self, notification: types.JSONRPCNotification) -> None:
        """A stateless gateway has no use for notifications. Closing a request cancels it."""
        if notification.method == "notifications/cancelled":
            request_id = (notification.params or {}).get("requestId")
            if isinstance(request_id, int | str) and request_id in self._open:
                self._open[request_id].cancel()

    async def _answer(
        self, request: types.JSONRPCRequest, scope: anyio.CancelScope, write: Write
    ) -> None:
        with scope:
            try:
                reply = await self._post(request, write)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                reply = _failure(f"{_connection.no_answer(self._url, error)}. Nothing was sent.")
            except httpx2.RequestError as error:
                reply = _lost(request, f"{_connection.no_answer(self._url, error)}.")
            except OAuthError as error:
                reply = _failure(f"Could not sign in to {self._url}: {error}")
            if request.method == "initialize" and "result" in reply:
                self._revision = reply["result"].get("protocolVersion")
            # The gateway refuses a bad token before it has read the request's id.
            try:
                answer = _parsed({**reply, "id": request.id})
            except ValidationError:
                reply = _lost(request, f"{self._url} did not answer as an MCP endpoint.")
                answer = _parsed({**reply, "id": request.id})
            await write(answer)
        self._open.pop(request.id, None)

    async def _post(self, request: types.JSONRPCRequest, write: Write) -> Json:
        body = request.model_dump_json(by_alias=True, exclude_unset=True)
        headers = self._headers(request)
        async with self._http.stream("POST", self._url, content=body, headers=headers) as response:
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                return await self._from_stream(request, response, write)
            await response.aread()
        if response.status_code == 401:
            return _failure(f"{self._url} refused the token in {_connection.TOKEN_VARIABLE}.")
        if reply := _connection.message_in(response):
            return reply
        reason = _connection.not_the_gateway(response)
        return _lost(request, reason) if response.is_server_error else _failure(reason)

    async def _from_stream(
        self, request: types.JSONRPCRequest, response: httpx2.Response, write: Write
    ) -> Json:
        async for event in httpx2.EventSource(response, max_event_size=None):
            try:
                message = types.jsonrpc_message_adapter.validate_json(event.data, by_name=False)
            except ValidationError:
                continue  # such as the empty event that opens a stream
            if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
                return message.model_dump(by_alias=True, exclude_unset=True)
            await write(SessionMessage(message))
        return _lost(request, f"{self._url} closed the stream without an answer.")

    def _headers(self, request: types.JSONRPCRequest) -> dict[str, str]:
        params = request.params or {}
        meta = params.get("_meta")
        own = meta.get(types.PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        values = {
            "MCP-Protocol-Version": own or (request.method != "initialize" and self._revision),
            "Mcp-Method": request.method,
            "Mcp-Name": params.get(_NAMED_BY.get(request.method, "")),
        }
        return {k: encode_header_value(v) for k, v in values.items() if isinstance(v, str)}


def _parsed(message: Json) -> SessionMessage:
    return SessionMessage(types.jsonrpc_message_adapter.validate_python(message, by_name=False))


def _lost(request: types.JSONRPCRequest, reason: str) -> Json:
    return _failure(f"{reason} {_MAY_BE_FILED}" if request.method == "tools/call" else reason)


def _failure(reason: str) -> Json:
    print(f"counterseal-connect: {reason}", file=sys.stderr)
    return {"jsonrpc": "2.0", "error": {"code": types.INTERNAL_ERROR, "message": reason}}
