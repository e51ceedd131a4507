"""Requests to the API server, through the address guard."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode

import orjson
from yarl import URL

from approvals.types import Json
from gateway.outbound import tls
from gateway.outbound.client import Client
from gateway.outbound.errors import OutboundError

from ..access import Access
from ..base import Endpoint, Throttled, Unauthorized
from . import credentials
from .credentials import Credentials

JSON = "application/json"
# An object may have 3 MB, and a page of a list holds many objects' metadata.
MAX_BYTES = 16 * 1024 * 1024
_NAMES_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
# The server reads an apply as YAML, which refuses these or takes them for line breaks.
_TO_ESCAPE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str | int] = field(default_factory=dict)
    body: Json | None = field(default=None, repr=False)
    media_type: str = JSON
    accept: str = JSON


@dataclass(frozen=True)
class Answer:
    status: int
    content: bytes = field(repr=False)
    warning: str = ""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @cached_property
    def json(self) -> Json:
        """Empty unless it is an object."""
        try:
            parsed = orjson.loads(self.content)
        except orjson.JSONDecodeError:
            return {}
        return parsed if isinstance(parsed, dict) else {}

    def lacks(self, name: str) -> bool:
        """A 404 that does not name the object may be a proxy's, or about a version not served."""
        details = self.json.get("details") or {}
        return self.status == 404 and details.get("name") == name


def names_in(collection: str, query: Mapping[str, str | int]) -> Request:
    return Request("GET", collection, query, accept=_NAMES_ONLY)


def _serialised(body: Json) -> bytes:
    text = orjson.dumps(body).decode()
    return _TO_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


class Api:
    def __init__(self, endpoint: Endpoint) -> None:
        self._settings, self._access = endpoint.settings, Access(endpoint)
        self.mask, self.timeout = self._access.mask, self._access.timeout
        setting = f"targets.{endpoint.name}.network.allow"
        self._client = Client(self._settings.network.allow, setting, self._tls)
        self._known: Credentials | None = None
        self._context: ssl.SSLContext | None = None

    @property
    def address(self) -> str:
        return self._credentials().address

    async def send(self, request: Request) -> Answer:
        """Raises NotSent if the server did nothing, and Ambiguous if it did not answer."""
        known = self._credentials()
        headers = {"Accept": request.accept}
        if known.token:
            headers["Authorization"] = f"Bearer {known.token}"
        if request.body is not None:
            headers["Content-Type"] = request.media_type
        query = f"?{urlencode(request.query)}" if request.query else ""
        try:
            response = await self._client.request(
                request.method,
                f"{known.server}{request.path}{query}",
                timeout=self.timeout,
                headers=headers,
                body=None if request.body is None else _serialised(request.body),
                max_bytes=MAX_BYTES,
                repeatable=request.method == "GET",
                redirects=False,
            )
        except OutboundError as error:
            raise self._access.failure(error) from None
        if response.status == 401:
            raise Unauthorized("The cluster refused our credential (HTTP 401).")
        if response.status == 429:
            wait = response.headers.get("Retry-After", "")
            raise Throttled(min(int(wait), 300) if wait.isdecimal() else 0)
        warnings = (value for name, value in response.headers.items() if name.lower() == "warning")
        warning = " ".join(each.removeprefix("299 - ").strip('"') for each in warnings)
        return Answer(response.status, response.body, warning.replace('\\"', '"'))

    async def close(self) -> None:
        await self._client.close()
        await self._access.close()

    def _credentials(self) -> Credentials:
        if (secret := self._settings.kubeconfig) is not None:
            if self._known is None:
                text = self._access.reveal(secret)
                self._known = credentials.from_kubeconfig(text, secret.secret)
            return self._known
        if (now := credentials.of_this_pod()) != self._known:
            self._known, self._context = now, None
            if now.token:
                self.mask.learn(now.token)
        return now

    def _tls(self, _: URL) -> ssl.SSLContext:
        if self._context is None:
            known = self._credentials()
            self._context = tls.context(known.ca, known.certificate, known.key)
        return self._context
