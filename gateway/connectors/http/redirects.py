"""A GET that may be redirected to the hosts under `redirect_hosts`, as for a log or an archive."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import urljoin

from yarl import URL

from gateway.connectors.access import Access
from gateway.connectors.base import Ambiguous, Unauthorized
from gateway.outbound.client import MAX_REDIRECTS, Response, origin

_REDIRECTS = (301, 302, 303, 307, 308)


async def get(access: Access, url: str, headers: Mapping[str, str]) -> Response:
    try:
        async with asyncio.timeout(access.timeout):
            return await _follow(access, url, headers)
    except TimeoutError:
        raise Ambiguous("The target did not answer in time.") from None


def is_listed(url: URL, hosts: Sequence[str], *, secure: bool) -> bool:
    """`secure`: the target has https, so the answer must not come without."""
    if url.scheme not in (("https",) if secure else ("http", "https")) or "@" in url.raw_authority:
        return False
    host = url.raw_host or ""
    for name, _, port in (entry.partition(":") for entry in hosts):
        named = host.endswith(name[1:]) if name.startswith("*.") else host == name
        if named and (url.port == int(port) if port else url.is_default_port()):
            return True
    return False


async def _follow(access: Access, url: str, headers: Mapping[str, str]) -> Response:
    home, away = URL(url), False
    for _ in range(MAX_REDIRECTS + 1):
        response = await (_from_elsewhere(access, url) if away else _once(access, url, headers))
        if response.status not in _REDIRECTS or "location" not in response.headers:
            return _as_content(response) if away else response
        try:
            url = urljoin(url, response.headers["location"])
            following = URL(url)
            ours = origin(following) == origin(home)
        except ValueError:
            raise Ambiguous("The target redirects to an address that is not valid.") from None
        if ours and away:
            raise Ambiguous("Another host redirects back to the target, which is not followed.")
        hosts, away = access.endpoint.settings.redirect_hosts, not ours
        if away and not is_listed(following, hosts, secure=home.scheme == "https"):
            where = f"{following.scheme}://{following.host_port_subcomponent or ''}"
            message = f"The target redirects to {where}, which `redirect_hosts` does not allow."
            raise Ambiguous(access.mask.message(message, 400))
    raise Ambiguous(f"The target redirects more than {MAX_REDIRECTS} times.")


async def _once(access: Access, url: str, headers: Mapping[str, str]) -> Response:
    return await access.request("GET", url, read_only=True, headers=headers, redirects=False)


async def _from_elsewhere(access: Access, url: str) -> Response:
    try:
        return await access.request(
            "GET", url, read_only=True, authenticated=False, redirects=False
        )
    except Unauthorized:
        raise _no_content(401) from None


def _as_content(response: Response) -> Response:
    """Its 404 must not pass for the target's "it is gone", nor its ETag for the target's."""
    if not 200 <= response.status < 300:
        raise _no_content(response.status)
    kind = response.headers.get("content-type")
    return replace(response, headers={"content-type": kind} if kind else {})


def _no_content(status: int) -> Ambiguous:
    return Ambiguous(f"The host to which the target redirects answered HTTP {status}.")
