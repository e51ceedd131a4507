"""A child process that a test can stop, kill and start again."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from .waiting import wait_for


class Process:
    def __init__(self, command, log, *, ready=None, **options):
        self.command = [str(part) for part in command]
        self.log = Path(log)
        self.ready = ready
        self.options = options
        self.child = None

    @property
    def running(self):
        return self.child is not None and self.child.poll() is None

    def output(self):
        return self.log.read_text(errors="replace")

    def start(self, *, wait=True):
        assert not self.running, f"{self.command} already runs"
        with self.log.open("ab") as log:
            # A group of its own, so that `kill` takes its children too, as a power cut would.
            self.child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self):
        if self.ready:
            try:
                wait_for(lambda: not self.running or self.ready(), timeout=180, what=self.command)
                assert self.running, f"{self.command} ended:\n{self.output()[-4000:]}"
            except BaseException:
                self.kill()
                raise
        return self

    def stop(self, how=signal.SIGTERM, timeout=90):
        """Ask it to end, and return its exit status."""
        if self.child is None:
            return None
        self.child.send_signal(how)
        try:
            return self.child.wait(timeout)
        finally:
            self.kill()

    def kill(self):
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()
