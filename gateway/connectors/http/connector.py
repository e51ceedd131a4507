"""Sends what a pinned definition and its arguments stand for, once."""

import asyncio
import hashlib
import json
import stat
from collections import deque
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from approvals.types import Json
from gateway import packs
from gateway.config.fields import SecretRef, names_a_url
from gateway.connectors import attestation
from gateway.connectors.access import Access
from gateway.connectors.base import (
    HTTP_BINDING,
    Ambiguous,
    Endpoint,
    Listing,
    NotSent,
    Result,
    Throttled,
    ToolCall,
    Unauthorized,
    new_generation,
)
from gateway.outbound import retry_after

from . import pages, redirects, renumbering, requests
from .definitions import definitions, first_definitions
from .document import MAX_BYTES, BadDocument
from .paths import BadRequest
from .replies import as_result

_CONDITIONAL = ("PUT", "PATCH", "DELETE")
# What an importer derives is pinned, so a released one never changes: a better one is added.
IMPORTERS = {1: first_definitions, 2: definitions}
_ACCEPT = "application/json, */*;q=0.5"


class _ReadFailed(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


@dataclass(frozen=True, eq=False)
class _Parsed:
    listing: Listing
    made_with: object  # held so that their ids, which are in its key, stay theirs


# Each connected account has a connector, and a large document must not be imported for each.
_parsed: WeakValueDictionary[object, _Parsed] = WeakValueDictionary()


class HttpConnector:
    def __init__(self, endpoint: Endpoint) -> None:
        self.target = endpoint.settings
        self.access = Access(endpoint)
        self.pack = packs.module(self.target.pack) if self.target.pack else None
        self.source = self.target.openapi or _source_of(self.pack, self.target.url or "")
        url = urlsplit(self.target.url or "")
        self.origin = f"{url.scheme}://{url.netloc}"
        self._pinned_importer, self._pinned = endpoint.importer, endpoint.pinned_tools
        self._generation = new_generation()
        self._parsed: _Parsed | None = None
        self._tags: deque[tuple[str, str]] = deque(maxlen=1024)

    async def connect(self) -> int:
        return self._generation

    async def listing(self) -> Listing:
        try:
            data = await self._document()
            digest = hashlib.sha256(data or b"").digest()
            # With other secrets, other words would be masked in it.
            secrets = self.access.endpoint.secrets
            key = (digest, id(self.target), id(self._pinned), id(secrets), self._pinned_importer)
            if (parsed := _parsed.get(key)) is None:
                listing = await asyncio.to_thread(self._import, data)
                parsed = _parsed.setdefault(
                    key, _Parsed(listing, (self.target, self._pinned, secrets))
                )
            self._parsed = parsed
        except BadDocument as error:
            message = f"The OpenAPI document {self.source} cannot be used: {error}."
            raise NotSent(self.access.mask.text(message)) from None
        return parsed.listing

    async def call(self, call: ToolCall) -> Result:
        binding = call.definition["_meta"][HTTP_BINDING]
        if "composite" in binding:
            return await self._gather(call, binding["composite"])
        if "reads" in binding:
            return await self._read_with(call, binding["reads"])
        return await self._send(binding, call)

    async def status_of_get(self, path: str, *, read_only: bool, authenticated: bool = True) -> int:
        """The body is not read. `read_only` chooses the identity."""
        headers = {
            name: value
            for name, value in self._fixed_headers().items()
            if authenticated or name not in self._secret_headers
        }
        try:
            async with self.access.stream(
                "GET",
                self.origin + path,
                read_only=read_only,
                repeatable=False,  # so that no redirect to a sign-in page passes for an answer
                timeout=self.access.timeout,
                max_bytes=0,
                headers={"accept": _ACCEPT} | headers,
                authenticated=authenticated,
            ) as stream:
                return stream.status
        except Unauthorized:
            return 401

    @property
    def has_credential(self) -> bool:
        return bool(self.target.auth or self.target.read_auth or self._secret_headers)

    @property
    def _secret_headers(self) -> set[str]:
        return {n.lower() for n, v in self.target.headers.items() if isinstance(v, SecretRef)}

    async def close(self) -> None:
        await self.access.close()

    async def _document(self) -> bytes | None:
        if self.source is None:
            return None
        if not names_a_url(self.source):
            return await asyncio.to_thread(_read, Path(self.source))
        ours = self.source.startswith(f"{self.origin}/")
        endpoint = self.access.endpoint
        response = await self.access.request(
            "GET",
            self.source,
            read_only=True,
            # A public document can be reviewed before anyone has connected an account.
            authenticated=not endpoint.oauth or endpoint.requester is not None,
            headers=self._fixed_headers() if ours else {},
            max_bytes=MAX_BYTES,
        )
        if response.status == 429:
            raise Throttled(retry_after.seconds(response.headers))
        if response.status != 200:
            raise BadDocument(f"its address answered HTTP {response.status}")
        return response.body

    def _import(self, data: bytes | None) -> Listing:
        newest, pinned = max(IMPORTERS), self._pinned_importer
        if pinned and pinned not in IMPORTERS:
            raise NotSent("Its tools were approved in a newer Counterseal. Run that version.")
        listing = self._derive(data, newest)
        if not pinned or pinned == newest:
            return listing
        try:
            earlier = self._derive(data, pinned)
        except BadDocument:
            return listing  # It is no longer what was pinned, and the review can say how.
        tools = renumbering.as_pinned(earlier.tools, list(self._pinned))
        return replace(listing, earlier=replace(earlier, tools=tools))

    def _derive(self, data: bytes | None, importer: int) -> Listing:
        tools = IMPORTERS[importer](data, self.target)
        if names_a_url(self.source or ""):
            tools = self.access.mask.value(tools)
        return Listing(tools, importer=importer)

    async def _send(self, binding: Json, call: ToolCall) -> Result:
        try:
            request = requests.build(binding, call.arguments)
        except BadRequest as error:
            # The gate has refused an agent's; this is for arguments that a contract made.
            content = [{"type": "text", "text": f"Not sent: {error}."}]
            return Result({"content": content, "isError": True}, rejected=True)
        url, headers = self.origin + request.target, self._headers(request, call.headers)
        if call.attested:
            sent = request.method, request.target, request.media_type or "", request.body or b""
            headers[attestation.HEADER] = attestation.for_request(call.attested, *sent)
        if call.read_only and request.method == "GET" and self.target.redirect_hosts:
            response = await redirects.get(self.access, url, headers)
        else:
            response = await self.access.request(
                request.method,
                url,
                read_only=call.read_only,
                headers=headers,
                body=request.body,
                linger=call.linger,
                redirects=not call.dry,
            )
        if call.dry and 300 <= response.status < 400:
            raise Ambiguous("The target redirects the dry run.")
        if "etag" in response.headers:
            self._tags.append((response.headers["etag"], request.path))
        if not call.read_only and (response.status >= 500 or response.status == 408):
            raise Ambiguous(f"The target answered HTTP {response.status}.")
        page, schema = None, call.definition.get("inputSchema")
        if call.read_only and schema:
            page = pages.following(response.headers, request.target, binding, schema)
        return as_result(response, self.access.mask, page)

    def _fixed_headers(self) -> dict[str, str]:
        return {
            name.lower(): self.access.reveal(value) if isinstance(value, SecretRef) else value
            for name, value in self.target.headers.items()
        }

    def _headers(self, request: requests.Request, extra: Mapping[str, str]) -> dict[str, str]:
        headers = {"accept": _ACCEPT} | self._fixed_headers()
        headers |= {name.lower(): value for name, value in extra.items()}
        if request.media_type:
            headers["content-type"] = request.media_type
        if "if-match" in headers and not self._tag_applies(headers["if-match"], request):
            del headers["if-match"]
        return headers

    def _tag_applies(self, tag: str, request: requests.Request) -> bool:
        """A weak tag never matches, nor one that an `observe` read from another path."""
        read_from = {path for seen, path in self._tags if seen == tag}
        elsewhere = read_from and request.path not in read_from
        return request.method in _CONDITIONAL and not (tag.startswith("W/") or elsewhere)

    async def _gather(self, call: ToolCall, binding: Json) -> Result:
        """A pack's own tool, which answers from several reads of one operation."""
        assert self.pack is not None

        async def read(arguments: Json) -> Json:
            result = await self._send(binding, ToolCall({}, arguments, True))
            if result.is_error or "structuredContent" not in result.body:
                raise _ReadFailed(result)
            return dict((result.unmasked or result).body["structuredContent"])

        return await self._answer(self.pack.gather(call.arguments, read))

    async def _read_with(self, call: ToolCall, bindings: Json) -> Result:
        """A pack's own tool, which answers from several GET operations."""
        assert self.pack is not None

        async def get(operation: str, arguments: Json) -> Any:
            result = await self._send(bindings[operation], ToolCall({}, arguments, True))
            if result.status == 404:
                return None
            if result.is_error:
                raise _ReadFailed(result)
            if (found := json.loads((result.unmasked or result).text)) is None:
                raise ValueError("null would pass for a 404")
            return found

        return await self._answer(self.pack.read(call.definition["name"], call.arguments, get))

    async def _answer(self, reading: Awaitable[Json]) -> Result:
        try:
            async with asyncio.timeout(self.target.timeout.total_seconds()):
                found = await reading
        except packs.CannotRead as error:
            raise Ambiguous(str(error)) from None
        except _ReadFailed as error:
            failed = error.result
            body = failed.body | {"isError": True}
            return Result(body, failed.status, retry_after=failed.retry_after)
        except TimeoutError:
            raise Ambiguous("The target did not answer in time.") from None
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
            raise Ambiguous("The target's reply is not of the form that its pack knows.") from None
        content = [{"type": "text", "text": json.dumps(found, ensure_ascii=False)}]
        body = {"content": content, "structuredContent": found, "isError": False}
        return self.access.mask.answer(Result(body, 200))


def _source_of(pack: ModuleType | None, url: str) -> str | None:
    if served := getattr(pack, "OPENAPI_AT", None):
        return f"{url.rstrip('/').removesuffix('/api/v1')}/{served}"
    shipped = getattr(pack, "OPENAPI", None)
    return shipped and str(shipped)


def _read(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadDocument("it is not a file")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise BadDocument(getattr(error, "strerror", None) or "it is no file name") from None
