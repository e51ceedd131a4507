"""Waiting for a condition, and for a server to listen."""

import itertools
import os
import secrets
import socket
import time
from contextlib import suppress

# The system hands out ports from 32768 up, and could give one away before its server has started.
# So these are lower, and each of pytest's eight workers has its own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 8
_PORTS = range(16000 + _WORKER * 2000, 18000 + _WORKER * 2000)
_turns = itertools.count(secrets.randbelow(len(_PORTS)))


def wait_for(condition, *, timeout=60, every=0.05, what=None):
    """Call `condition` until it gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = getattr(condition, "__code__", None)
            place = f"{code.co_filename}:{code.co_firstlineno}" if code else repr(condition)
            raise AssertionError(f"Waited {timeout} s in vain for {what or place}")
        time.sleep(every)
    return value


def free_port():
    for _ in _PORTS:
        port = _PORTS[next(_turns) % len(_PORTS)]
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError(f"No port is free in {_PORTS}")


def is_listening(port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex(("127.0.0.1", port)) == 0
