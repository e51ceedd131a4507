"""A whole installation as real processes: `python -m gateway web|worker|scheduler|serve`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2

from . import programs
from .processes import Process
from .remote import RemoteAgent, RemotePerson, http_client
from .waiting import free_port, wait_for

COUNTERSEAL = [sys.executable, "-m", "gateway"]
PASSWORD = "correct horse battery staple"
EVERY_CLASS = [f"--class={name}" for name in ("read", "write", "operate", "destructive")]


def status_of(url):
    """The HTTP status, or None when nothing answers."""
    try:
        with http_client() as http:
            return http.get(url).status_code
    except httpx2.TransportError:
        return None


class Stack:
    """Shares nothing with the test's own Django. Keywords become COUNTERSEAL_* variables:

    Stack(folder, database_url=postgresql.create_database(), redis_url=redis_server.url)
    """

    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        variables = {"data_dir": self.folder / "data", "public_url": self.url, **variables}
        self.environment = {
            name: value
            for name, value in programs.environment().items()
            if not name.startswith(("COUNTERSEAL_", "DJANGO_"))
        }
        self.environment |= {
            f"COUNTERSEAL_{name.upper()}": str(value) for name, value in variables.items() if value
        }
        self.environment |= {"PYTHONPATH": str(programs.ROOT), "PYTHONUNBUFFERED": "1"}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        for process in self.processes:
            process.kill()

    def logs(self):
        return "\n".join(f"--- {each.log.name}\n{each.output()}" for each in self.processes)

    # Commands

    def cli(self, *arguments, input="", check=True):
        return self._run([*COUNTERSEAL, *map(str, arguments)], input, check)

    def batch(self, *commands):
        """Each is a list of arguments, or that and an input. Returns what each printed."""
        pairs = [each if isinstance(each, tuple) else (each, "") for each in commands]
        command = [sys.executable, "-m", "tests.support.batch"]
        return json.loads(self._run(command, json.dumps(pairs, default=os.fspath), True).stdout)

    def _run(self, command, text, check):
        done = subprocess.run(
            command,
            input=text,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert not check or done.returncode == 0, f"{command}:\n{done.stdout}\n{done.stderr}"
        return done

    def install(self, configuration, secrets=None):
        """Adds `operator` (group staff) and `approver` (group finance; also admin and auditor),
        applies the configuration, pins every target and issues `token`, with every class."""
        path = self.folder / "counterseal.yaml"
        path.write_text(json.dumps(configuration, indent=1))
        add = ["user", "add", "--password-stdin"]
        roles = ["--role=approver", "--role=admin", "--role=auditor"]
        self.token = self.batch(
            ([*add, "operator", "--role=operator", "--group=staff"], PASSWORD),
            ([*add, "approver", *roles, "--group=finance"], PASSWORD),
            *[(["secret", "set", name], value) for name, value in (secrets or {}).items()],
            ["config", "apply", path],
            *[["tools", "approve", name, "--yes"] for name in configuration["targets"]],
            ["token", "issue", "--operator=operator", "--agent=assistant", *EVERY_CLASS],
        )[-1].strip()
        return self

    # Processes. Each has stop(), kill(), start() and output().

    def spawn(self, *arguments, program=COUNTERSEAL, ready=None, wait=True):
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        options = {"env": self.environment, "cwd": self.folder}
        process = Process([*program, *arguments], log, ready=ready, **options)
        self.processes.append(process)
        return process.start(wait=wait)

    def web(self, *, port=None, **options):
        """On the stack's own port, unless another is given. The process has a `url`."""
        url = f"http://127.0.0.1:{port or self.port}"
        arguments = ["web", "--port", port or self.port]
        web = self.spawn(*arguments, ready=lambda: status_of(f"{url}/healthz") == 200, **options)
        web.url = url
        return web

    def worker(self, **options):
        return self.spawn("worker", **options)

    def scheduler(self, **options):
        return self.spawn("scheduler", **options)

    def serve(self, *arguments, **options):
        return self.spawn("serve", "--port", self.port, *arguments, ready=self.is_ready, **options)

    def is_ready(self):
        return status_of(f"{self.url}/readyz") == 200

    def wait_until_ready(self):
        wait_for(self.is_ready, timeout=180, every=0.2, what="/readyz")

    # Callers

    def agent(self, token=None):
        return RemoteAgent(self.url, token or self.token)

    def person(self, login="approver", password=PASSWORD):
        return RemotePerson(self.url, login, password)
