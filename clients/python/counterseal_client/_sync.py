"""The blocking client."""

import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self, overload

import httpx2

from . import _connection, _requests
from ._connection import Request
from ._errors import CountersealError
from ._outcomes import Json, Operation, Outcome
from ._requests import Flow, OnFailure, Step, T
from ._tools import Tool


class Client:
    """One agent's connection to a gateway. Threads may share it.

    `token` defaults to the environment's COUNTERSEAL_TOKEN. `verify` trusts a private authority.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        verify: ssl.SSLContext | None = None,
        allow_http: bool = False,
    ) -> None:
        self._url = _connection.endpoint(url, allow_http=allow_http)
        self._http = httpx2.Client(**_connection.client_options(self._url, token, verify))
        self._known: dict[str, Tool] = {}

    def tools(self) -> list[Tool]:
        """What this token may call."""
        return self._run(_requests.tools(self._known))

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        reason: str | None = None,
    ) -> Outcome:
        """It never waits for a person. The same `key` gives the same operation again."""
        return self._run(_requests.call(self._known, tool, arguments, key, reason))

    def submit_plan(
        self,
        title: str,
        steps: Sequence[Step],
        *,
        on_failure: OnFailure = "stop",
        key: str | None = None,
        reason: str | None = None,
    ) -> Operation:
        """Several calls, which a person decides once."""
        return self._run(_requests.submit_plan(self._known, title, steps, on_failure, key, reason))

    @overload
    def wait(
        self, operation: Operation | str, *, timeout: float, execute: bool = False
    ) -> Operation: ...
    @overload
    def wait(self, operation: Outcome, *, timeout: float, execute: bool = False) -> Outcome: ...
    def wait(self, operation: Outcome | str, *, timeout: float, execute: bool = False) -> Outcome:
        """Until it is no longer `Waiting`, or `timeout` seconds have passed. That cancels nothing.

        With `execute`, an `Approved` operation is executed, and the wait goes on.
        """
        return self._run(_requests.wait(operation, timeout, execute))

    def get(self, operation: Operation | str) -> Operation:
        """How it stands now."""
        return self._run(_requests.get(operation))

    def find(self, key: str) -> Operation | None:
        """The operation that this agent filed with the key. Nothing is filed."""
        return self._run(_requests.find(key))

    def execute(self, operation: Operation | str) -> Operation:
        """Run it if it is `Approved`. Any other is returned as it stands."""
        return self._run(_requests.execute(operation))

    def cancel(self, operation: Operation | str) -> Operation:
        """Withdraw it. If that is too late, it is returned with the code `not_cancellable`."""
        return self._run(_requests.cancel(operation))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, flow: Flow[T]) -> T:
        try:
            wanted = next(flow)
            while True:
                try:
                    result = self._do(wanted)
                except CountersealError as error:
                    wanted = flow.throw(error)
                else:
                    wanted = flow.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    def _do(self, wanted: Request | float) -> Json:
        if not isinstance(wanted, Request):
            time.sleep(wanted)
            return {}
        try:
            response = self._http.post(self._url, json=wanted.message, timeout=wanted.timeouts)
        except httpx2.RequestError as error:
            raise _connection.no_answer(self._url, error) from error
        return _connection.result_of(response)
