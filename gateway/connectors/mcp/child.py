"""A target's process: started with little of our environment, and never left behind."""

import asyncio
import logging
import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from gateway.config import placeholders

from ..access import Access
from ..base import NotSent

INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER")
GRACE_SECONDS = 2.0
MAX_UNREAD_BYTES = 32 * 1024 * 1024
MAX_STDERR_LINE = 64 * 1024
LOGGED_LINES_A_MINUTE = 100

# Its input is a pipe that only we hold, so `read` returns when we die, even by SIGKILL.
_WATCHDOG = 'read _; sleep 1; kill -s TERM -- "-$1" && sleep 2 && kill -s KILL -- "-$1"'

log = logging.getLogger(__name__)


class Child(asyncio.SubprocessProtocol):
    def __init__(
        self, access: Access, on_output: Callable[[bytes], None], on_end: Callable[[], None]
    ) -> None:
        self._access = access
        self._on_output = on_output
        self._on_end = on_end
        self._stderr = _Stderr(access)
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._process: asyncio.SubprocessTransport | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._stopping: asyncio.Task[None] | None = None

    async def start(self, *, read_only: bool = False) -> None:
        settings = self._access.endpoint.settings
        assert settings.command
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}

        def filled(text: str) -> str:
            return placeholders.fill(text, settings.placeholders, self._access.reveal)

        for name, value in (settings.env | (settings.read_env if read_only else {})).items():
            environment[name] = (
                filled(value) if isinstance(value, str) else self._access.reveal(value)
            )
        command = [filled(word) for word in settings.command]
        try:
            self._process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *command, env=environment, cwd=settings.cwd, start_new_session=True
            )
            self._watchdog = _watch(self._process.get_pid())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            where = f" in {settings.cwd}" if settings.cwd else ""
            message = f"Cannot start {settings.command[0]}{where}: {reason}."
            raise NotSent(self._access.mask.message(message)) from None

    def write(self, line: bytes) -> None:
        """Raises NotSent unless the line may reach the child."""
        pipe = self._process.get_pipe_transport(0) if self._process else None
        if pipe is not None and not pipe.is_closing() and not self._exited.is_set():
            stdin: asyncio.WriteTransport = pipe  # type: ignore[assignment]
            if stdin.get_write_buffer_size() > MAX_UNREAD_BYTES:
                raise NotSent("The target's process has stopped reading its input.")
            stdin.write(line + b"\n")
            if not stdin.is_closing():  # as it is at once after a broken pipe
                return
        self.stop()
        raise NotSent(self.obituary())

    def obituary(self) -> str:
        code = self._process.get_returncode() if self._process else None
        how = "" if code is None else f" by signal {-code}" if code < 0 else f" with status {code}"
        last_words = self._stderr.tail()
        return f"The target's process ended{how}." + (last_words and f" It said: {last_words}")

    @property
    def running(self) -> bool:
        return not (self._stopping or self._exited.is_set())

    def stop(self) -> asyncio.Task[None]:
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        return self._stopping

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        (self._on_output if fd == 1 else self._stderr.feed)(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd != 2:
            self._gone()

    def process_exited(self) -> None:
        self._exited.set()
        self._gone()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    def _gone(self) -> None:
        if not self._stopping:
            name = self._access.endpoint.name
            self.stop().add_done_callback(lambda _: log.warning("%s: %s", name, self.obituary()))

    async def _stop(self) -> None:
        """End its input; then ask its whole group to end; then insist."""
        await asyncio.sleep(0)  # a child can end before `start` has resumed
        if process := self._process:
            if stdin := process.get_pipe_transport(0):
                stdin.close()
            for number in (signal.SIGTERM, signal.SIGKILL):
                await _wait(self._exited, GRACE_SECONDS)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.get_pid(), number)
            await _wait(self._drained, GRACE_SECONDS)
            with suppress(PermissionError):
                process.close()
        if self._watchdog:
            with self._watchdog as watchdog:
                watchdog.kill()
        self._on_end()


def _watch(group: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(  # noqa: S603
        ["/bin/sh", "-c", _WATCHDOG, "counterseal-watchdog", str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)


class _Stderr:
    """Logs whole lines only, since half of a secret would not be recognised."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._partial = b""
        self._overlong = False
        self._last: deque[bytes] = deque(maxlen=3)
        self._minute = 0
        self._logged = 0

    def feed(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        if self._overlong and lines:
            lines[0], self._overlong = b"(an overlong line was dropped)", False
        if self._overlong or len(self._partial) > MAX_STDERR_LINE:
            self._partial, self._overlong = b"", True
        lines = [line for line in lines if line.strip()]
        self._last.extend(lines)
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._logged = minute, 0
        for line in lines[: LOGGED_LINES_A_MINUTE - self._logged]:
            self._logged += 1
            log.debug("%s: %s", self._access.endpoint.name, self._safe(line))

    def tail(self) -> str:
        return " | ".join(self._safe(line)[:300] for line in self._last)

    def _safe(self, line: bytes) -> str:
        return self._access.mask.message(line.decode(errors="replace").rstrip())
