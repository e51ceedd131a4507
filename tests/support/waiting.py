"""Waiting for a condition, and for a server to listen."""

import socket
import time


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
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex(("127.0.0.1", port)) == 0
