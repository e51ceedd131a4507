"""The source of a released commit, from this repository's history."""

import io
import subprocess
import tarfile

from . import programs

# By the version of the stored formats: the commit that released it.
RELEASES = {1: "1952ef6"}


def check_out(commit, folder):
    """Without git or that history a test is skipped, but in CI it fails."""
    command = [
        programs.find("git") or programs.missing("git"),
        "-C",
        programs.ROOT,
        "archive",
        commit,
    ]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        programs.unavailable(f"the commit {commit} is not in this copy; clone the whole history")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder
