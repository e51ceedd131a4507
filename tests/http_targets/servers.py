"""The real Gitea and Mailpit, on loopback and with every outward call of theirs turned off."""

import json
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.support import programs
from tests.support.processes import Process
from tests.support.waiting import free_port, is_listening

_GITEA = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Server:
    """Direct access, for setting things up and for looking at what really happened."""

    def __init__(self, port, token=None):
        self.port, self.token = port, token

    def api(self, method, path, body=None):
        """The reply's JSON, or None for a 404."""
        headers = {"content-type": "application/json"}
        headers |= {"authorization": f"Bearer {self.token}"} if self.token else {}
        data = None if body is None else json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.port}/api/v1{path}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(
                urllib.request.Request(url, data, headers, method=method), timeout=60
            ) as reply:
                is_json = "json" in reply.headers.get("content-type", "")
                return json.loads(reply.read() or "{}") if is_json else {}
        except urllib.error.HTTPError as error:
            with error:
                assert error.code == 404, error.read()
            return None


@contextmanager
def gitea():
    program, port = programs.require("gitea"), free_port()
    # Not under pytest's own folder, which another user cannot enter.
    folder = Path(tempfile.mkdtemp(prefix="gitea-"))
    options = programs.unprivileged(folder)
    settings = folder / "app.ini"
    settings.write_text(_GITEA.format(user=folder.owner(), folder=folder, port=port))
    shutil.chown(settings, folder.stat().st_uid)
    options |= {"env": programs.environment(HOME=str(folder), USER=folder.owner()), "cwd": folder}
    command = [program, "--config", settings]

    def run(line):
        done = subprocess.run([*command, *line.split()], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    server = Process(
        [*command, "web"], folder / "web.log", ready=lambda: is_listening(port), **options
    )
    try:
        run("migrate")
        for name in ("service", "guest"):
            user = f"--username {name} --email {name}@example.com --random-password"
            run(f"admin user create {user} --must-change-password=false")
        scopes = "write:issue,write:repository,write:organization,write:user"
        token = run(f"admin user generate-access-token --username service --raw --scopes {scopes}")
        server.start()
        yield Server(port, token.split()[-1])
    finally:
        server.kill()
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def mailpit(folder):
    port = free_port()
    command = [programs.require("mailpit"), "--disable-version-check", "--smtp-disable-rdns"]
    command += ["--listen", f"127.0.0.1:{port}", "--smtp", f"127.0.0.1:{free_port()}"]
    command += ["--database", folder / "mail.db"]
    server = Process(command, folder / "mailpit.log", ready=lambda: is_listening(port)).start()
    try:
        yield Server(port)
    finally:
        server.kill()
