"""Writes the servers that `inputs.toml` pins to BUILD/servers, if every hash is right."""

import argparse
import hashlib
import json
import shutil
import sys
import tomllib
from pathlib import Path
from typing import Any

from .commits import Commit, GitError
from .registries import READERS, Servers


class Refused(Exception):
    pass


def digest(servers: Servers) -> str:
    text = json.dumps(servers, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def extract(name: str, pin: dict[str, Any], stores: Path, clones: Path | None) -> Servers:
    repository = pin["repository"]
    source = str(clones.resolve() / repository) if clones else f"https://github.com/{repository}"
    commit = Commit(stores / name, pin["commit"])
    try:
        commit.fetch(source)
        listed = READERS[name](commit)
    except GitError as error:
        raise Refused(f"Commit {commit.sha} of {source} could not be read:\n{error}") from None
    left_out = pin.get("left_out", [])
    servers = {key: tools for key, tools in listed.items() if tools and key not in left_out}
    if (found := digest(servers)) != pin["sha256"]:
        raise Refused(
            f"The definitions in {repository} at {commit.sha} are not the pinned ones.\n"
            f"  pinned SHA-256: {pin['sha256']}\n"
            f"  found SHA-256:  {found}\n"
            f"If the change is meant, set `sha256` under [{name}] to the one found."
        )
    return servers


def write(servers: Servers, folder: Path) -> None:
    folder.mkdir(parents=True)
    for server, tools in servers.items():
        text = json.dumps({"tools": tools}, sort_keys=True)
        (folder / f"{server}.json").write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--pins", type=Path, default=Path(__file__).with_name("inputs.toml"))
    parser.add_argument("--clones", type=Path, help="holds OWNER/NAME, to use instead of GitHub")
    options = parser.parse_args()
    pins = tomllib.loads(options.pins.read_text("utf-8"))
    target = options.build / "servers"
    if target.exists():  # or an earlier run's files would be learnt from, unchecked
        shutil.rmtree(target)
    stores = options.build / "repositories"
    try:
        inputs = {name: extract(name, pin, stores, options.clones) for name, pin in pins.items()}
    except Refused as refusal:
        sys.exit(str(refusal))
    for name, servers in inputs.items():
        write(servers, target / name)
        print(f"{name}: {sum(map(len, servers.values()))} tools of {len(servers)} servers")


if __name__ == "__main__":
    main()
