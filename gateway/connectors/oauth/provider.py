"""An authorization server, our client there, and the guarded way to both."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from approvals.types import Json
from gateway.outbound.client import Response
from gateway.outbound.errors import OutboundError

from ..access import Access
from ..base import Endpoint

TIMEOUT = 10.0


class ProviderError(Exception):
    """The message is safe to show. `code` is the provider's own, if it gave one."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Provider:
    issuer: str  # empty where the endpoints are configured without one
    authorization_url: str
    token_url: str
    revocation_url: str | None = None
    userinfo_url: str | None = None
    introspection_url: str | None = None
    registration_url: str | None = None
    resource: str | None = None
    scopes: list[str] = field(default_factory=list)  # to ask for
    auth_methods: list[str] = field(default_factory=lambda: ["client_secret_basic"])
    sends_iss: bool = False
    takes_client_documents: bool = False

    @property
    def name(self) -> str:
        """What credentials are bound to."""
        return self.issuer or self.token_url


@dataclass(frozen=True)
class Client:
    id: str
    secret: str | None = field(default=None, repr=False)
    method: str = "none"
    expires_at: int = 0  # of the secret, in Unix time; 0 for never


def request(
    endpoint: Endpoint,
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float = TIMEOUT,
    read: bool = True,
) -> Response:
    """Through the target's address guard, without its credential. Only a GET is redirected."""

    async def once() -> Response:
        access = Access(endpoint)
        try:
            async with access.client.stream(
                method,
                url,
                timeout=timeout,
                headers={"Accept": "application/json", **(headers or {})},
                body=body,
                repeatable=method == "GET",
                redirects=method == "GET" or not read,
            ) as stream:
                return Response(
                    stream.status, stream.headers, await stream.read() if read else b"", url
                )
        except OutboundError as error:
            raise ProviderError(access.mask.message(str(error))) from None
        finally:
            await access.close()

    return asyncio.run(once())


def json_of(response: Response) -> Json:
    try:
        found = json.loads(response.body)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def error_code(value: object) -> str:
    """Only a code is repeated: a description is free text, and could quote anything."""
    return value if isinstance(value, str) and re.fullmatch("[a-z_]{5,40}", value) else ""


def refusal(what: str, response: Response) -> ProviderError:
    code = error_code(json_of(response).get("error"))
    return ProviderError(f"{what} (HTTP {response.status}{code and ', '}{code}).", code)
