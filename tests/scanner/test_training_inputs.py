"""`make weights` learns only from the definitions that are pinned."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LISTED = [{"name": "count", "arguments": [{"name": "text", "type": "string", "desc": "Words."}]}]
EXTRACTED = (
    '[{"inputSchema":{"properties":{"text":{"description":"Words.","type":"string"}},'
    '"type":"object"},"name":"count"}]'
)
RIGHT = hashlib.sha256(f'{{"words":{EXTRACTED}}}'.encode()).hexdigest()
WRONG = "0" * 64
# No developer's git settings, and no way to reach a network.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file",
}


def commit(clone, **servers):
    for name, tools in servers.items():
        (clone / "servers" / name).mkdir(parents=True, exist_ok=True)
        (clone / "servers" / name / "tools.json").write_text(json.dumps(tools))
    git = ["git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "List"], ["rev-parse", "HEAD"]):
        done = subprocess.run([*git, *step], env=ENVIRONMENT, capture_output=True, check=True)
    return done.stdout.decode().strip()


def prepare(folder, sha, sha256):
    pins = folder / "inputs.toml"
    pins.write_text(
        f'[docker]\nrepository = "acme/registry"\ncommit = "{sha}"\nlicence = "MIT"\n'
        f'sha256 = "{sha256}"\nleft_out = ["measured"]\n'
    )
    command = [sys.executable, "-m", "benchmarks.scanner_training.inputs", folder / "build"]
    command += ["--pins", pins, "--clones", folder]
    return subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True)


def written(folder):
    paths = (folder / "build" / "servers").rglob("*.json")
    return {path.stem: json.loads(path.read_bytes()) for path in paths}


@pytest.fixture
def pinned(tmp_path):
    clone = tmp_path / "acme" / "registry"
    sha = commit(clone, words=LISTED, measured=LISTED, empty=[])
    commit(clone, words=[{"name": "later"}])
    return sha


def test_a_right_hash_gives_the_definitions_of_the_pinned_commit(tmp_path, pinned):
    done = prepare(tmp_path, pinned, RIGHT)
    assert done.returncode == 0, done.stderr
    assert written(tmp_path) == {"words": {"tools": json.loads(EXTRACTED)}}


def test_a_wrong_hash_is_refused_and_leaves_nothing_to_learn_from(tmp_path, pinned):
    assert prepare(tmp_path, pinned, RIGHT).returncode == 0
    done = prepare(tmp_path, pinned, WRONG)
    assert done.returncode == 1
    assert f"acme/registry at {pinned} are not the pinned ones" in done.stderr
    assert WRONG in done.stderr
    assert RIGHT in done.stderr
    assert written(tmp_path) == {}


def test_a_commit_that_the_clone_lacks_is_named(tmp_path, pinned):
    done = prepare(tmp_path, "1" * 40, RIGHT)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Commit {'1' * 40} of ")
