"""`serve`: web, worker and scheduler as children, restarted if they die and stopped together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

logger = logging.getLogger(__name__)
STOP_SECONDS = 40
LIFELINE = "COUNTERSEAL_LIFELINE"
# Dying this soon after starting is a mistake in the set-up, which restarting will not mend.
AT_ONCE_SECONDS = 10
QUICK_DEATHS = 3


class Child:
    def __init__(self, *arguments: str) -> None:
        self.arguments, self.quick_deaths = arguments, 0
        self.start()

    def start(self) -> None:
        # -P: a folder named `gateway` or `audit` where `serve` was started is not ours.
        root = str(Path(__file__).resolve().parents[2])
        path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
        self.process = subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-m", "gateway", *self.arguments],
            env={**os.environ, LIFELINE: "1", "PYTHONPATH": path},
            stdin=subprocess.PIPE,
        )
        self.started = time.monotonic()

    def keep_alive(self) -> bool:
        if (code := self.process.poll()) is None:
            return True
        quick = code > 0 and time.monotonic() - self.started < AT_ONCE_SECONDS
        self.quick_deaths = self.quick_deaths + 1 if quick else 0
        if self.quick_deaths >= QUICK_DEATHS:
            return False
        logger.warning("The %s process ended (%s); starting another", self.arguments[0], code)
        self.start()
        return True


def run(host: str, port: int, once_started: Callable[[], None]) -> bool:
    """Until SIGTERM or SIGINT. False if a child could not be kept running."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    children = [
        Child("web", "--host", host, "--port", str(port)),
        Child("worker"),
        Child("scheduler"),
    ]
    threading.Thread(target=once_started, daemon=True).start()
    try:
        while not stopping.wait(0.25):
            if not all(child.keep_alive() for child in children):
                return False
        return True
    finally:
        _stop(children)


def end_with_the_supervisor() -> None:
    """In a child: its standard input closes when the supervisor is gone, however it went."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.pop(LIFELINE, None):
        threading.Thread(target=watch, name="lifeline", daemon=True).start()


def _stop(children: list[Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.process.kill()
            child.process.wait()
