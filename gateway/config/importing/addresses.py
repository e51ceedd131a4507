"""The settings of a server that is reached by its address."""

import base64
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from gateway.outbound import guard

from . import known_servers, likely_secrets, servers
from .servers import LeftOut, Server
from .values import MARK, Values

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_SET_BY_THE_TRANSPORT = re.compile(r"accept|connection|host|transfer-encoding|(content|mcp)-.*")
_LOCAL_NAME = re.compile(r"[^.]+|.*\.(local|internal|lan|home\.arpa)")
_OUR_TOKEN = re.compile(r"Bearer (cs_[\w-]{43}|\$\{(env:)?COUNTERSEAL_TOKEN\})")
POINTS_AT_US = "it already points at Counterseal"


def is_legacy(server: Server) -> bool:
    ends_in_sse = re.split(r"[?#]", server.url)[0].rstrip("/").endswith("/sse")
    return server.type.lower() == "sse" or (ends_in_sse and not server.type)


def settings(server: Server, values: Values, notes: list[str], our_url: str) -> dict[str, Any]:
    """`server.url` and its headers are not expanded yet."""
    written = {name: value for name, value in server.headers.items() if value}
    if any(map(_OUR_TOKEN.fullmatch, written.values())):
        raise LeftOut(POINTS_AT_US)
    parts = _split(values.expand(server.url).strip(), values)
    if _place(parts) == _place(urlsplit(our_url)):
        raise LeftOut(f"{POINTS_AT_US}, whose address is {our_url}")
    if is_legacy(server):
        raise LeftOut(
            "it uses the legacy HTTP+SSE transport, which Counterseal does not speak. Give it the "
            "server's streamable HTTP address, often /mcp in place of /sse, and the type http"
        )
    headers = {name: values.expand(value).strip() for name, value in written.items()}
    found: dict[str, Any] = {"kind": "mcp", "url": ""}
    found |= _credentials(headers, parts, values)
    found["url"] = _without_secrets(parts, values)
    host = parts.hostname or ""
    if allow := _allowed(host, notes):
        found["network"] = {"allow": allow}
    if "auth" not in found:
        has_a_key = MARK.search("".join(_headers(found)))
        if server.signs_in or (host in known_servers.OAUTH_HOSTS and not has_a_key):
            found["auth"] = {"oauth": _sign_in(server, host, values, notes)}
        elif not (allow or has_a_key or MARK.search(found["url"])):
            notes.append("If your client had you sign in, add `auth: {oauth: {per: operator}}`.")
    notes += known_servers.api_pack_note(host)
    return found


def _sign_in(server: Server, host: str, values: Values, notes: list[str]) -> dict[str, Any]:
    written = servers.sign_in(server)
    found: dict[str, Any] = {"per": "operator"}
    notes.append("It wants a sign-in: each operator connects an account in the console.")
    if written.client_id:
        found["client_id"] = values.plain(values.expand(written.client_id), "its OAuth client's id")
        if secret := values.expand(written.client_secret):
            found["client_secret"] = values.hide_whole(
                secret, "client-secret", "the OAuth client's"
            )
        notes.append(
            "Its OAuth client must allow a redirect to its page below, with callback/ at the end. "
            "If that client is not yours to change, remove `client_id`."
        )
    elif host in known_servers.WITHOUT_REGISTRATION:
        notes.append("Register an OAuth client at its provider, and add that as `client_id`.")
    scopes = written.scopes if isinstance(written.scopes, str) else " ".join(written.scopes)
    if named := values.plain(values.expand(scopes), "an OAuth scope").split():
        found["scopes"] = named
    return found


def _split(url: str, values: Values) -> SplitResult:
    if MARK.match(url):  # A variable holds the host too. Its secret part is found again below.
        url = (values.hidden[url[0]].value or url[0]) + url[1:]
    try:
        parts = urlsplit(url)
        values.plain(parts.netloc.rpartition("@")[2] or url, "its host")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        values.plain(url, "its address")
    raise LeftOut("its url is not an http:// or https:// address")


def _place(parts: SplitResult) -> tuple[str | None, int, str]:
    host = "localhost" if parts.hostname in LOOPBACK_NAMES else parts.hostname
    return host, parts.port or (443 if parts.scheme == "https" else 80), parts.path.rstrip("/")


def _headers(found: dict[str, Any]) -> list[str]:
    return list(found.get("headers", {}).values())


def _credentials(headers: dict[str, str], parts: SplitResult, values: Values) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if parts.username or parts.password:
        found["auth"] = _basic(unquote(parts.username or ""), unquote(parts.password or ""), values)
    for name, value in headers.items():
        if not value or _SET_BY_THE_TRANSPORT.fullmatch(name.lower()):
            continue
        if name.lower() == "authorization":
            found["auth"] = _authorization(value, values)
            continue
        if MARK.search(value := values.hide_if_secret(value, name)):
            value = values.hide_whole(value, name, f"the whole value of the header {name}")
        found.setdefault("headers", {})[name] = value
    return found


def _authorization(value: str, values: Values) -> dict[str, Any]:
    if MARK.fullmatch(value):
        value = values.hidden[value].value or value
    found = re.fullmatch(r"([A-Za-z-]{1,20})\s+(.+)", value)
    scheme, credential = found.groups() if found else ("", value)
    if value.lower() == "bearer":
        raise LeftOut("its Authorization header holds no token")
    secret = values.hide_whole(credential, "token", "the credential in the Authorization header")
    if scheme.lower() == "bearer":
        return {"bearer": secret}
    header = {"name": "Authorization", "value": secret}
    return {"header": header | ({"prefix": f"{scheme} "} if scheme else {})}


def _basic(username: str, password: str, values: Values) -> dict[str, Any]:
    if password and not (MARK.search(username) or likely_secrets.is_secret(username)):
        secret = values.hide_whole(password, "password", "the password")
        return {"basic": {"username": username, "password": secret}}
    # The name is a key itself, so the pair is kept as it is sent.
    pair = values.hidden[values.hide_whole(f"{username}:{password}", "login", "NAME:PASSWORD")]
    if pair.value is None:
        raise LeftOut(f"the name in its address is not known: {pair.lacking.partition(';')[0]}")
    return _authorization(f"Basic {base64.b64encode(pair.value.encode()).decode()}", values)


def _without_secrets(parts: SplitResult, values: Values) -> str:
    def parameter(written: str) -> str:
        name, equals, value = written.partition("=") if "=" in written else ("", "", written)
        return name + equals + values.hide_if_secret(value, name, name or "key")

    # A server that listens on every address says so, and people copy that.
    host = re.sub(r"^0\.0\.0\.0\b", "127.0.0.1", parts.netloc.rpartition("@")[2])
    path = "/".join(values.hide_if_secret(each, label="key") for each in parts.path.split("/"))
    query = "&".join(map(parameter, parts.query.split("&")))
    return SplitResult(parts.scheme, host, path, query, "").geturl()


def _allowed(host: str, notes: list[str]) -> list[str]:
    """Only what the file spells out. No name is looked up."""
    if host == "localhost" or host.endswith(".localhost"):
        return ["127.0.0.1/32", "::1/128"]
    with suppress(ValueError):
        address = ip_address(re.sub(r"^0\.0\.0\.0$", "127.0.0.1", host))
        network, objection = f"{address}/{address.max_prefixlen}", guard.objection(address)
        if objection in ("a loopback address", "a private address"):
            notes.append(f"Its host is {objection}, which `network.allow` now permits.")
            return [network]
        if objection:
            notes.append(f"Its host is {objection}: it is refused unless `network.allow` has it.")
        return []
    if _LOCAL_NAME.fullmatch(host):
        notes.append("If its host has a private address, list that under `network.allow`.")
    return []
