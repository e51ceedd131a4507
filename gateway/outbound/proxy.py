"""The installation's outbound proxy, and what the address guard can still check behind it."""

from fnmatch import fnmatchcase
from ipaddress import ip_address

from django.conf import settings

from . import guard
from .errors import NotDelivered


def for_host(host: str) -> str | None:
    """The proxy's URL, or None where the host is dialled directly."""
    host = host.lower().rstrip(".")
    if not settings.OUTBOUND_PROXY or _is_this_machine(host):
        return None
    direct = any(fnmatchcase(host, glob) for glob in settings.OUTBOUND_DIRECT)
    return None if direct else str(settings.OUTBOUND_PROXY)


def check(host: str, port: int, allow: guard.Allowed, setting: str) -> None:
    """The proxy chooses among a name's addresses, so each must pass. It blocks."""
    try:
        found = guard.lookup(host, port)
    except NotDelivered:
        return  # Behind a proxy there is often no name server for the outside.
    for address in found:
        guard.permitted(host, [address], allow, setting)


def _is_this_machine(host: str) -> bool:
    """To the proxy, these would mean its own."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
