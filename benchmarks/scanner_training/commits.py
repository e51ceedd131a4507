"""Reads the files of one commit with git. Nothing is checked out, so nothing of it can run."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Commit:
    store: Path  # a bare repository, which keeps the commit for the next run
    sha: str

    def fetch(self, source: str) -> None:
        self.store.mkdir(parents=True, exist_ok=True)
        self._git("init", "--quiet", "--bare")
        kept = f"refs/pinned/{self.sha}"
        if not self._git("for-each-ref", kept):
            self._git("fetch", "--quiet", "--depth=1", "--", source, f"{self.sha}:{kept}")

    def paths(self, folder: str) -> list[str]:
        listing = self._git("ls-tree", "-r", "-z", "--name-only", self.sha, "--", folder)
        return listing.decode().split("\0")[:-1]

    def read(self, path: str) -> bytes:
        return self._git("cat-file", "blob", f"{self.sha}:{path}")

    def _git(self, *arguments: str) -> bytes:
        command = ["git", f"--git-dir={self.store}", *arguments]
        try:
            done = subprocess.run(command, capture_output=True, check=False)  # noqa: S603
        except FileNotFoundError:
            raise GitError("git is not installed") from None
        if done.returncode:
            raise GitError(done.stderr.decode(errors="replace").strip())
        return done.stdout
