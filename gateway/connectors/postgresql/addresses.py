"""From a DSN to what libpq may be given: checked addresses, and nothing of the gateway's host."""

import os
from dataclasses import dataclass, field

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from gateway.outbound import guard
from gateway.outbound.errors import NotDelivered

from ..base import NotSent

# The others would send files of the gateway's host, or its identity, wherever an admin points.
_ACCEPTED = {
    *("host", "hostaddr", "port", "dbname", "user", "password", "options", "application_name"),
    *("sslmode", "sslrootcert", "sslnegotiation", "channel_binding", "target_session_attrs"),
    "connect_timeout",
}
_FIXED = {
    "passfile": os.path.join(os.devnull, "none"),
    "sslcertmode": "disable",
    "gssencmode": "disable",
    "require_auth": "!gss,!sspi",
    "client_encoding": "UTF8",
}
_FORM = "Write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE"


@dataclass(frozen=True)
class Dsn:
    settings: dict[str, str] = field(repr=False)
    # For each server: its name for TLS, what is resolved, and its port.
    servers: list[tuple[str, str, int]]

    @property
    def address(self) -> str:
        """Which database it is, without the credential."""
        servers = ",".join(f"{place}:{port}" for _, place, port in self.servers)
        return f"{servers}/{self.settings.get('dbname') or self.settings['user']}"

    def guarded(self, allow: guard.Allowed, setting: str) -> str:
        """A connection string with which libpq resolves no name. It blocks."""
        passed, refusal = [], None
        for name, place, port in self.servers:
            try:
                passed += [
                    (name, at, str(port)) for at in guard.resolve(place, port, allow, setting)
                ]
            except NotDelivered as error:
                refusal = error
        if not passed:
            raise NotSent(str(refusal))
        host, hostaddr, ports = map(",".join, zip(*passed, strict=True))
        # Where the DSN is silent, libpq would take these from the gateway's environment.
        unset = {"password": "", "options": "", "dbname": self.settings["user"]}
        given = {"application_name": "counterseal", **unset, **self.settings, **_FIXED}
        return make_conninfo(**{**given, "host": host, "hostaddr": hostaddr, "port": ports})


def parse(text: str, secret: str) -> Dsn:
    """Raises NotSent. No message quotes the text: a slip may put the password anywhere in it."""

    def unusable(why: str) -> NotSent:
        return NotSent(f"The secret {secret} {why}")

    try:
        settings = {
            key: str(value)
            for key, value in conninfo_to_dict(text.lstrip("\ufeff").strip()).items()
        }
    except (psycopg.Error, UnicodeError):
        raise unusable(f"is not a PostgreSQL address. {_FORM}") from None
    if refused := sorted(settings.keys() - _ACCEPTED):
        raise unusable(f"sets {refused[0]}, which is not supported.")
    names = settings.get("host", settings.get("hostaddr", "")).split(",")
    places = settings["hostaddr"].split(",") if "hostaddr" in settings else names
    ports = settings.get("port", "").split(",")
    ports = [port or "5432" for port in (ports * len(names) if len(ports) == 1 else ports)]
    if any(name.startswith(("/", "@")) for name in names):
        raise unusable("names a Unix socket. Give a host and a port.")
    if not (all(names) and all(places) and settings.get("user")):
        raise unusable(f"must name a host and a user. {_FORM}")
    well_formed = all(port.isdecimal() and 0 < int(port) < 65536 for port in ports)
    if "@" in "".join(names) or not well_formed or not len(names) == len(places) == len(ports):
        raise unusable("has a wrong host or port. In a password, write @ as %40 and / as %2F.")
    return Dsn(settings, list(zip(names, places, map(int, ports), strict=True)))
