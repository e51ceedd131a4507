"""Code on the real Gitea. Each test has a repository of its own."""

import base64
import itertools

from tests.support.waiting import wait_for

from .loopback import Relay
from .steps import encoded

FILES = {"README.md": "# Site\n\nOpen from 9 to 5.\n", "docs/old.md": "Old\nnews\n"}
_names = (f"code-{number}" for number in itertools.count())


class Repository:
    """Direct access, as someone else who can push."""

    def __init__(self, server):
        self.server, self.name = server, next(_names)
        server.api("POST", "/orgs/acme/repos", {"name": self.name, "private": True})
        self.push("main", FILES, "Begin")

    def api(self, method, path, body=None):
        return self.server.api(method, f"/repos/acme/{self.name}{path}", body)

    def push(self, branch, files, message="Someone else's", **more):
        changes = [
            {"operation": "upload", "path": p, "content": encoded(c)} for p, c in files.items()
        ]
        body = {"branch": branch, "message": message, "files": changes, **more}
        return self.api("POST", "/contents", body)["commit"]["sha"]

    def merge(self, number):
        wait_for(lambda: self.api("GET", f"/pulls/{number}")["mergeable"])
        self.api("POST", f"/pulls/{number}/merge", {"Do": "merge"})

    def head(self, branch):
        found = self.api("GET", f"/branches/{branch}")
        return found and found["commit"]["id"]

    def sha(self, path, branch="main"):
        return self.api("GET", f"/contents/{path}?ref={branch}")["sha"]

    def files(self, branch="main"):
        tree = self.api("GET", f"/git/trees/{self.head(branch)}?recursive=true")["tree"] or ()
        blobs = {
            e["path"]: self.api("GET", f"/git/blobs/{e['sha']}")
            for e in tree
            if e["type"] == "blob"
        }
        return {p: base64.b64decode(b["content"] or "").decode("latin-1") for p, b in blobs.items()}


class Interfering(Relay):
    """`before(seen)` runs as a request arrives, and may answer in Gitea's place."""

    def before(self, seen):
        return None

    def answer(self, seen):
        own = self.before(seen)
        return own if isinstance(own, tuple) else super().answer(seen)
