"""The address, the parser's limits and the configuration."""

import json
import socket
import time
from ipaddress import ip_network

import pytest
from psycopg.conninfo import conninfo_to_dict

from gateway.catalog import pins
from gateway.config import loading
from gateway.connectors.base import NotSent
from gateway.connectors.postgresql import addresses, statements
from gateway.connectors.postgresql.definitions import TOOLS
from gateway.connectors.postgresql.session import Session
from gateway.connectors.rehearsals import TooMuch
from gateway.outbound import guard

HOSTS = {"db.test": ["93.184.216.34", "10.0.0.5"], "inner.test": ["10.0.0.5"]}


@pytest.fixture(autouse=True)
def _fake_resolver(monkeypatch):
    monkeypatch.setattr(guard, "lookup", lambda host, _: HOSTS.get(host, [host]))


def dialled(dsn, *allow):
    return conninfo_to_dict(addresses.parse(dsn, "s").guarded(map(ip_network, allow), "allow"))


def test_only_checked_addresses_are_dialled_and_the_name_stays_for_tls():
    found = dialled("\ufeff postgresql://u:p@inner.test,db.test:6432/shop?sslmode=verify-full\r\n")

    assert (found["host"], found["hostaddr"], found["port"]) == ("db.test", "93.184.216.34", "6432")
    assert (found["sslmode"], found["password"]) == ("verify-full", "p")
    assert dialled("host=inner.test user=u", "10.0.0.0/8")["hostaddr"] == "10.0.0.5"
    assert dialled("host=db.test user=u")["password"] == ""


@pytest.mark.parametrize(
    ("dsn", "words"),
    [
        ("postgresql://u:hunter2@inner.test/d", "a private address"),
        ("postgresql://u:hunter2@db.test/d?hostaddr=10.0.0.5", "a private address"),
        ("postgresql://u:hunter2@[::1]/d", "a loopback address"),
        ("host=/run/postgresql user=u password=hunter2", "Unix socket"),
        ("postgresql:///d?user=u&password=hunter2", "must name a host"),
        ("host=db.test user=u service=own", "sets service"),
        ("host=db.test user=u passfile=/etc/shadow", "sets passfile"),
        ("postgresql://u:pa@hunter2@db.test/d", "%40"),
        ("postgresql://u:hunter2/x@db.test/d", "host"),
        ("mysql://u:hunter2@db.test/d", "not a PostgreSQL address"),
    ],
)
def test_an_address_is_refused_without_being_quoted(dsn, words):
    with pytest.raises(NotSent) as refusal:
        dialled(dsn)

    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_server_that_says_nothing_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NotSent, match="timeout"):
        where = f"host=127.0.0.1 port={silent.getsockname()[1]} user=u"
        Session(where, deadline=time.monotonic(), seconds=1, max_bytes=1)


@pytest.mark.parametrize(
    "link", ["+1", "::int", " UNION SELECT 1, 2", " IS NULL", " JOIN t ON true"]
)
def test_a_chain_that_would_overflow_the_parser_is_refused(link):
    start = "SELECT FROM t" if "JOIN" in link else "SELECT 1"
    for length in (200, 50_000):
        with pytest.raises(TooMuch, match="nested too deeply"):
            statements.parse(start + link * length)


def test_long_lists_are_no_chains():
    [found] = statements.parse("INSERT INTO t VALUES " + ", ".join(["(1 + 1, 'ü')"] * 5000))

    assert len(found.changes) == 1


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({}, "needs dsn"),
        ({"dsn": "postgresql://u:hunter2@h/d"}, "dsn"),
        ({"dsn": {"secret": "s"}, "url": "https://example.com"}, "url has no meaning"),
        ({"dsn": {"secret": "s"}, "tools": {"execute": {"class": "read"}}}, "class of execute"),
        ({"dsn": {"secret": "s"}, "tools": {"query": {"resource": "x"}}}, "the database tells"),
        ({"kind": "mcp", "url": "https://example.com", "max_rows": 5}, "max_rows has no meaning"),
    ],
)
def test_settings_that_make_no_sense_are_refused(target, words):
    document = {"version": 1, "targets": {"db": {"kind": "postgresql", **target}}}

    with pytest.raises(loading.Invalid) as invalid:
        loading.parse(json.dumps(document).encode())

    assert words in str(invalid.value)
    assert "hunter2" not in str(invalid.value)


def test_the_tools_keep_their_pin():
    """Another word in a definition would suspend every database on an upgrade."""
    assert pins.hash_of(TOOLS)[:16] == "ae49ee09f06f4469"
