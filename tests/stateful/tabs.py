"""The configuration for the tab server, and what it and its processes have done."""

import os
import signal
import subprocess
import sys
import threading

from tests.support import tab_server
from tests.support.waiting import wait_for


class Tabs:
    """The target `web`. A page whose name starts with `held` needs an approval."""

    def __init__(self, folder):
        self.folder, self.sessions, self.server, self.port = folder, {}, None, 0

    def configuration(self, *, over="stdio", **settings):
        go = {
            "class": "write",
            "resource": "none",
            "observe": {"tool": "look", "state": {"page": "${{ result.json.page }}"}},
            "expect": {"page": "${{ args.url }}"},
            "undo": {"tool": "go", "args": {"url": "${{ before.page }}"}},
            "editable": ["url"],
        }
        tools = {"go": go, "buy": {**go, "class": "operate"}}
        tools |= {"click": {"class": "write"}, "look": {"class": "read", "resource": "none"}}
        where = {"command": [sys.executable, "-S", tab_server.__file__, str(self.folder)]}
        if over == "http":
            self.start()
            where = {
                "url": f"http://127.0.0.1:{self.port}/mcp",
                "network": {"allow": ["127.0.0.1"]},
            }
        target = {"kind": "mcp", "stateful": True, "tools": tools, **where, **settings}
        classes = ["read", "write", "operate"]
        held = "has(args.url) && args.url.startsWith('held')"
        return {
            "version": 1,
            "targets": {"web": target},
            "grants": [
                {"to": "group:staff", "target": "web", "classes": classes, "resources": ["*"]}
            ],
            "rules": [
                {"name": "held", "when": held, "then": "approve"},
                {"name": "free", "when": f"!({held})", "then": "allow"},
            ],
        }

    def start(self):
        if self.server is None:
            self.server = tab_server.over_http(self.folder, self.port, self.sessions)
            self.port = self.server.server_port
            threading.Thread(target=self.server.serve_forever, args=(0.02,)).start()

    def stop(self):
        if self.server:
            self.server.shutdown()
            self.server.server_close()
            self.server = None

    @property
    def visits(self):
        path = self.folder / "visits"
        return path.read_text().split() if path.exists() else []

    def hold(self):
        (self.folder / "hold").touch()

    def release(self):
        (self.folder / "hold").unlink(missing_ok=True)

    @staticmethod
    def descendants(pid):
        table = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, text=True).stdout
        pairs, found = [tuple(map(int, line.split())) for line in table.splitlines()], [pid]
        for parent in found:
            found += [child for child, its in pairs if its == parent]
        return found

    @staticmethod
    def runs(*pids):
        """Whether any of them does. One that nobody has waited for yet does not."""
        listed = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
        states = subprocess.run(listed, capture_output=True, text=True).stdout.split()
        return any(not state.startswith("Z") for state in states)


def look(agent):
    seen = agent.call("web_look")
    assert not seen.is_error, seen
    return seen.data


def lose(tabs, seen):
    """As the server would: it crashes, or forgets the session."""
    if tabs.sessions.pop(seen["tab"], None) is None:
        os.kill(seen["pid"], signal.SIGKILL)
        wait_for(lambda: not tabs.runs(seen["pid"], seen["helper"]))
