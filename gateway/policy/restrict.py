"""Where a call may point: the hosts of URLs, the domains of recipients, the folders of paths.

Targets parse these texts with parsers of their own, so anything that two parsers could read
differently is refused rather than interpreted.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from approvals.places import Place, named
from gateway.config.contracts import Restriction

from .refusals import Code, Refusal

_NAME = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*"
_URL = re.compile(
    rf"(?:(?P<scheme>https?)://)?(?P<host>{_NAME}|\[[0-9a-f:.]+\])\.?(?::(?P<port>[0-9]{{1,5}}))?"
    r"(?P<rest>[/?#][^\s\\\x00-\x1f]*)?",
    re.IGNORECASE | re.ASCII,
)
# No %, ! or quotes before the @: mail servers route by them.
_ADDRESS = re.compile(rf"[a-z0-9._+'=-]+@(?P<domain>{_NAME})", re.IGNORECASE | re.ASCII)
_NAMED = re.compile(r"(?:[\w .'-]*|\"[\w .'-]*\" ?)<(?P<address>[^<>]*)>")


def check(restrictions: Mapping[str, Restriction], arguments: Mapping[str, Any]) -> None:
    """A key is an argument's name, or a dotted path to it that passes through lists."""
    seen = False
    for name, restriction in restrictions.items():
        for value in _values(arguments, named(name, arguments), name):
            seen = True
            if problem := _problem(restriction, value):
                raise Refusal(Code.FORBIDDEN, f"{name} {problem}.")
    # The target would choose a destination of its own.
    if restrictions and not seen:
        raise Refusal(Code.FORBIDDEN, f"Name the destination in {' or '.join(restrictions)}.")


def _values(node: Any, steps: Place, name: str) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _values(item, steps, name)
    elif steps and isinstance(node, Mapping):
        # Some JSON decoders, Go's among them, take a key in any letter case.
        for key, item in node.items():
            if key.casefold() == steps[0].casefold():
                yield from _values(item, steps[1:], name)
    elif isinstance(node, str) and not steps:
        yield node
    elif node is not None:
        raise Refusal(
            Code.FORBIDDEN, f"{name} is restricted, so it must be text or a list of texts."
        )


def _problem(restriction: Restriction, value: str) -> str | None:
    if restriction.hosts is not None:
        kind, allowed, fits = "an http(s) URL on", restriction.hosts, _on_host
    elif restriction.domains is not None:
        kind, allowed, fits = "plain addresses at", restriction.domains, _at_domain
    else:
        kind, allowed, fits = "a plain path inside", restriction.folders or [], _in_folder
    return None if fits(value, allowed) else f"must be {kind} {', '.join(allowed) or 'nothing'}"


def _on_host(value: str, allowed: list[str]) -> bool:
    url = _URL.fullmatch(value)
    # Without a scheme, `host/path` is a relative path to some parsers.
    if not url or (url["rest"] and not url["scheme"]):
        return False
    port = int(url["port"] or (80 if (url["scheme"] or "").lower() == "http" else 443))
    return _listed(url["host"], allowed) or _listed(f"{url['host']}:{port}", allowed)


def _at_domain(value: str, allowed: list[str]) -> bool:
    for recipient in (part.strip(" ") for part in re.split(r"[,;]", value)):
        named = _NAMED.fullmatch(recipient)
        address = _ADDRESS.fullmatch(named["address"] if named else recipient)
        if not address or not _listed(address["domain"], allowed):
            return False
    return True


def _listed(name: str, allowed: list[str]) -> bool:
    name = name.lower()
    return any(
        name.endswith(entry[1:]) if entry.startswith("*.") else name == entry
        for entry in map(str.lower, allowed)
    )


def _in_folder(value: str, allowed: list[str]) -> bool:
    decoded = unicodedata.normalize("NFKC", unquote(unquote(value)))
    climbs = any(re.fullmatch(r"\s*\.\.[.\s]*(;.*)?", part) for part in decoded.split("/"))
    if not value or climbs or re.search(r"[\\\x00-\x1f]", decoded):
        return False
    parts = _parts(value)
    return any(parts[: len(folder)] == folder for folder in map(_parts, allowed))


def _parts(path: str) -> list[str]:
    root = "/" if path.startswith("/") else "."
    return [root, *(part for part in path.split("/") if part not in ("", "."))]
