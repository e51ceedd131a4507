"""The gateway's address and token, and one JSON-RPC exchange with it."""

import os
import re
import ssl
from dataclasses import dataclass
from typing import Any

import httpx2

from ._errors import Refused, Unreachable
from ._outcomes import Json

TOKEN_VARIABLE = "COUNTERSEAL_TOKEN"  # noqa: S105
HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
# The gateway is stateless, and takes requests of this revision without a handshake.
REVISION = "2025-11-25"
# Above the 45 seconds in which the gateway previews a plan.
REPLY_SECONDS = 90.0
CONNECT_SECONDS = 10.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CODES = {401: "unauthenticated", 403: "forbidden", 413: "limit_exceeded"}


@dataclass(frozen=True)
class Request:
    method: str
    params: Json
    timeout: float = REPLY_SECONDS

    @property
    def message(self) -> Json:
        return {"jsonrpc": "2.0", "id": 1, "method": self.method, "params": self.params}

    @property
    def timeouts(self) -> httpx2.Timeout:
        return httpx2.Timeout(self.timeout, connect=CONNECT_SECONDS)


def endpoint(url: str, *, allow_http: bool) -> httpx2.URL:
    """An address without a path gains `/mcp`."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise ValueError(f"The gateway's address is not valid: {error}") from None
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise ValueError("The gateway's address must look like https://approvals.example.com/mcp.")
    if parsed.scheme == "http" and not (allow_http or is_loopback(parsed)):
        raise ValueError(
            f"The token would travel to {parsed.host} in clear. Use https, or allow plain HTTP "
            "with allow_http=True (--allow-http)."
        )
    return parsed.copy_with(path="/mcp") if parsed.path == "/" else parsed


def is_loopback(url: httpx2.URL) -> bool:
    return url.host in _LOOPBACK


def authorization(token: str | None) -> dict[str, str]:
    token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
    if not token:
        raise ValueError(f"Give a token, or set {TOKEN_VARIABLE}.")
    # The HTTP library's own error would quote it.
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("The token holds a space or a character that no token has.")
    return {"Authorization": f"Bearer {token}"}


def http_options(url: httpx2.URL, verify: ssl.SSLContext | None = None) -> dict[str, Any]:
    return {
        "verify": verify or True,
        # A proxy from the environment cannot reach this machine's loopback.
        "mounts": {f"all://{url.netloc.decode()}": None} if is_loopback(url) else None,
        # With no idle connection, a client may outlive an event loop and need not be closed.
        "limits": httpx2.Limits(max_keepalive_connections=0),
    }


def client_options(url: httpx2.URL, token: str | None, verify: ssl.SSLContext | None) -> Json:
    headers = {**HEADERS, "MCP-Protocol-Version": REVISION, **authorization(token)}
    return {**http_options(url, verify), "headers": headers}


def no_answer(url: httpx2.URL, error: httpx2.RequestError) -> Unreachable:
    return Unreachable(f"No answer from {url}: {str(error) or type(error).__name__}")


def message_in(response: httpx2.Response) -> Json | None:
    """None if the body is not JSON-RPC, as with a proxy's error page."""
    try:
        body = response.json()
    except ValueError:
        return None
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0":
        return None
    return body if isinstance(body.get("result", body.get("error")), dict) else None


def not_the_gateway(response: httpx2.Response) -> str:
    return f"{response.url} answered HTTP {response.status_code}, and not as an MCP endpoint."


def result_of(response: httpx2.Response) -> Json:
    status, message = response.status_code, message_in(response)
    if message and "result" in message:
        return dict(message["result"])
    error = message["error"] if message else {}
    reason = error.get("message") or not_the_gateway(response)
    # After an internal error, too, the call may have been filed.
    if status >= 500 or status in (408, 429) or error.get("code") == -32603:
        raise Unreachable(reason)
    data = error.get("data")
    code = data.get("code") if isinstance(data, dict) else None
    raise Refused(code or _CODES.get(status, "bad_request"), reason)
