"""The processes under test, all on loopback."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.support import programs
from tests.support.processes import Process
from tests.support.servers import PostgreSQL, Redis
from tests.support.stack import Stack
from tests.support.waiting import free_port, is_listening, wait_for

HERE = Path(__file__).parent
PEER = ["fastmcp==4.2.10", "uvloop", "httptools"]
PEER_TOKEN = "bench"  # noqa: S105
DATABASES = {"SQLite": False, "PostgreSQL": True}
BACKLOG = 5000


def configuration(url: str, tools: int) -> dict[str, Any]:
    """Twenty rules, every one of them evaluated for every read."""
    read = {"class": "read", "resource": "${{ args.item }}"}
    contracts = dict.fromkeys(["echo", *(f"other_{n}" for n in range(tools - 3))], read)
    target = {"kind": "mcp", "url": f"{url}/mcp", "prefix": "", "network": {"allow": ["127.0.0.1"]}}
    grant = {"to": "group:staff", "target": "up", "classes": ["read", "write"]}
    rule = 'target == "up" && tool == "echo" && args.item == "blocked-{}"'
    return {
        "version": 1,
        "targets": {"up": {**target, "tools": {**contracts, "store": {**read, "class": "write"}}}},
        "grants": [{**grant, "resources": ["item-*"]}],
        "rules": [{"name": f"r{n}", "when": rule.format(n), "then": "deny"} for n in range(20)],
        "limits": {"calls_per_minute": 10**7, "pending": 10**4},
    }


class Rig(ExitStack):
    def __init__(self, database: str | None = None, backlog: int = BACKLOG) -> None:
        super().__init__()
        self.databases = {
            name: production for name, production in DATABASES.items() if database in (None, name)
        }
        self.backlog = backlog

    def folder(self) -> Path:
        # Not the system's temporary folder, which may be memory: commits must meet a disk.
        (programs.ROOT / "build").mkdir(exist_ok=True)
        return Path(self.enter_context(tempfile.TemporaryDirectory(dir=programs.ROOT / "build")))

    def upstream(self, tools: int = 3) -> str:
        port = free_port()
        self._start([sys.executable, HERE / "upstream.py", port, tools], port)
        return f"http://127.0.0.1:{port}"

    def store(self) -> str:
        port = free_port()
        self._start([sys.executable, "-P", HERE / "store.py", port], port)
        return f"http://127.0.0.1:{port}"

    def peer(self, upstream: str) -> tuple[str, Process]:
        port = free_port()
        command = [_peer_python(), "-P", HERE / "peer.py", port, f"{upstream}/mcp", PEER_TOKEN]
        return f"http://127.0.0.1:{port}", self._start(command, port)

    def gateway(self, upstream: str, *, production: bool, tools: int = 3) -> Stack:
        """Installed, with no process started yet."""
        return self.stack(production=production).install(configuration(upstream, tools))

    def stack(self, *, production: bool) -> Stack:
        variables = {}
        if production:
            variables["database_url"] = self.enter_context(
                PostgreSQL(durable=True)
            ).create_database()
            variables["redis_url"] = self.enter_context(Redis()).url
        stack = self.enter_context(Stack(self.folder(), **variables))
        stack.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return stack

    def _start(self, command: list[Any], port: int) -> Process:
        process = Process(command, self.folder() / "log", ready=lambda: is_listening(port))
        self.callback(process.kill)
        return process.start()


def seconds_to_start(process: Process, listening: Callable[[], bool]) -> float:
    process.stop()
    began = time.perf_counter()
    process.start(wait=False)
    wait_for(listening, every=0.01)
    return time.perf_counter() - began


def status(process: Process, field: str) -> int:
    """From Linux's /proc: VmRSS in kB, or Threads."""
    lines = Path(f"/proc/{process.child.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def forget_peak(process: Process) -> None:
    """VmHWM starts again from the present VmRSS."""
    Path(f"/proc/{process.child.pid}/clear_refs").write_text("5")


def _peer_python() -> Path:
    """In an environment of its own, so that neither carries the other's libraries."""
    folder = programs.ROOT / "build/peer"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)  # noqa: S603
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PEER], check=True)  # noqa: S603
        (folder / "ready").touch()
    return folder / "bin/python"
