"""The address guard: resolve a name, check each address, and dial only those that pass."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from .errors import NotDelivered, Refused

Address = IPv4Address | IPv6Address
Allowed = Iterable[IPv4Network | IPv6Network]

SETTING = "network.allow"

# Spelt out, because `is_global` varies with the Python version and passes NAT64 and multicast.
_NOT_PUBLIC = [
    (ip_network(network), reason)
    for reason, networks in {
        "an unspecified address": "0.0.0.0/8 ::/128",
        "a loopback address": "127.0.0.0/8 ::1/128",
        "a private address": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7",
        "a link-local address": "169.254.0.0/16 fe80::/10",
        "a multicast address": "224.0.0.0/4 ff00::/8",
        "a cloud host's own address": "168.63.129.16/32",
        "an IPv4 address embedded in IPv6": (
            "::/96 ::ffff:0:0/96 ::ffff:0:0:0/96 64:ff9b::/96 64:ff9b:1::/48 2001::/32 2002::/16"
        ),
        "a reserved address": (
            "192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 "
            "203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 3fff::/20 ::/3 4000::/2 8000::/1"
        ),
    }.items()
    for network in networks.split()
]
_ISATAP = (0x00005EFE, 0x02005EFE)


def objection(address: Address, allow: Allowed = ()) -> str | None:
    """Why this address must not be dialled, or None if it may be."""
    if any(address in network for network in allow):
        return None
    for network, reason in _NOT_PUBLIC:
        if address in network:
            return reason
    if address.version == 6 and (int(address) >> 32) & 0xFFFFFFFF in _ISATAP:
        return "an IPv4 address embedded in IPv6"
    return None


def permitted(host: str, found: Iterable[str], allow: Allowed, setting: str = SETTING) -> list[str]:
    """Those of a host's addresses that may be dialled. Raises Refused if there is none."""
    allow = list(allow)
    verdicts = {address: objection(address, allow) for address in map(ip_address, found)}
    if passed := [str(address) for address, reason in verdicts.items() if reason is None]:
        return passed
    if not verdicts:
        raise NotDelivered(f"{host} has no address.")
    address, reason = next(iter(verdicts.items()))
    subject = f"{host} is" if host == str(address) else f"{host} resolves to {address}, which is"
    remedy = f" To permit it, add {address}/{address.max_prefixlen} to {setting}."
    raise Refused(f"{subject} {reason}.{remedy if setting else ''}")


def lookup(host: str, port: int) -> list[str]:
    """The system's resolver. It blocks."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:
        raise NotDelivered(f"Cannot resolve {host}: {error}") from None
    return [str(entry[4][0]) for entry in found]


def resolve(host: str, port: int, allow: Allowed = (), setting: str = SETTING) -> list[str]:
    """Checked addresses for a host. Dial one of these, never the name again. It blocks."""
    return permitted(host, lookup(host, port), allow, setting)


def dial(
    host: str, port: int, *, timeout: float, allow: Allowed = (), setting: str = SETTING
) -> socket.socket:
    """A connected socket, for protocols other than HTTP. It blocks."""
    failure = None
    for address in resolve(host, port, allow, setting):
        try:
            return socket.create_connection((address, port), timeout)
        except OSError as error:
            failure = error
    raise NotDelivered(f"Cannot connect to {host}:{port}: {failure}")
