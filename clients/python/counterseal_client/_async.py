"""The client for async code."""

import ssl
from collections.abc import Mapping, Sequence
from typing import Any, Self, overload

import anyio
import httpx2

from . import _connection, _requests
from ._connection import Request
from ._errors import CountersealError
from ._outcomes import Json, Operation, Outcome
from ._requests import Flow, OnFailure, Step, T
from ._tools import Tool


class AsyncClient:
    """As `Client`, whose methods describe these."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        verify: ssl.SSLContext | None = None,
        allow_http: bool = False,
    ) -> None:
        self._url = _connection.endpoint(url, allow_http=allow_http)
        self._http = httpx2.AsyncClient(**_connection.client_options(self._url, token, verify))
        self._known: dict[str, Tool] = {}

    async def tools(self) -> list[Tool]:
        return await self._run(_requests.tools(self._known))

    async def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        reason: str | None = None,
    ) -> Outcome:
        return await self._run(_requests.call(self._known, tool, arguments, key, reason))

    async def submit_plan(
        self,
        title: str,
        steps: Sequence[Step],
        *,
        on_failure: OnFailure = "stop",
        key: str | None = None,
        reason: str | None = None,
    ) -> Operation:
        return await self._run(
            _requests.submit_plan(self._known, title, steps, on_failure, key, reason)
        )

    @overload
    async def wait(
        self, operation: Operation | str, *, timeout: float, execute: bool = False
    ) -> Operation: ...
    @overload
    async def wait(
        self, operation: Outcome, *, timeout: float, execute: bool = False
    ) -> Outcome: ...
    async def wait(
        self, operation: Outcome | str, *, timeout: float, execute: bool = False
    ) -> Outcome:
        return await self._run(_requests.wait(operation, timeout, execute))

    async def get(self, operation: Operation | str) -> Operation:
        return await self._run(_requests.get(operation))

    async def find(self, key: str) -> Operation | None:
        return await self._run(_requests.find(key))

    async def execute(self, operation: Operation | str) -> Operation:
        return await self._run(_requests.execute(operation))

    async def cancel(self, operation: Operation | str) -> Operation:
        return await self._run(_requests.cancel(operation))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, flow: Flow[T]) -> T:
        try:
            wanted = next(flow)
            while True:
                try:
                    result = await self._do(wanted)
                except CountersealError as error:
                    wanted = flow.throw(error)
                else:
                    wanted = flow.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    async def _do(self, wanted: Request | float) -> Json:
        if not isinstance(wanted, Request):
            await anyio.sleep(wanted)
            return {}
        try:
            response = await self._http.post(
                self._url, json=wanted.message, timeout=wanted.timeouts
            )
        except httpx2.RequestError as error:
            raise _connection.no_answer(self._url, error) from error
        return _connection.result_of(response)
