"""The text of real API descriptions, from the package that `apis.toml` pins."""

import hashlib
import json
import subprocess
import sys
import tarfile
import tomllib
import zlib
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gateway.catalog.scanner.definitions import placed
from gateway.catalog.scanner.wording import Setting
from tests.scanner.cases import tool, with_argument

Tool = dict[str, Any]

PER_PROVIDER = 16  # descriptions; a few providers have hundreds
LARGEST = 6_000_000  # bytes
_FOLDER = "package/api/"


def pin() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("apis.toml").read_text("utf-8"))


def archive(build: Path) -> Path:
    package, pinned = pin()["package"], pin()["sha256"]
    path = build / f"{package.replace('@', '-')}.tgz"
    if not path.exists():
        command = ["npm", "pack", "--silent", package]
        subprocess.run(command, cwd=build, check=True)  # noqa: S603 - the pinned name
    if (found := hashlib.sha256(path.read_bytes()).hexdigest()) != pinned:
        sys.exit(f"{path} is not the pinned package: its SHA-256 is {found}, not {pinned}.")
    return path


def texts(path: Path) -> Iterator[tuple[str, Setting]]:
    """Each distinct string, with where it first stood."""
    seen = set()
    for document in _descriptions(path):
        for definition in _definitions(document):
            for item, setting in placed(definition["name"], definition, frozenset()):
                if item.text not in seen:
                    seen.add(item.text)
                    yield item.text, setting


def _descriptions(path: Path) -> Iterator[Any]:
    """A provider's are chosen by a checksum of the name."""
    with tarfile.open(path) as bundle:
        offered = defaultdict(list)
        for member in bundle:
            if fnmatchcase(member.name, f"{_FOLDER}*.json") and member.size <= LARGEST:
                provider = member.name.removeprefix(_FOLDER).split("/")[0].removesuffix(".json")
                offered[provider].append(member)
        chosen = [
            member
            for provider in offered.keys() - {"_index", *pin()["left_out"]}
            for member in sorted(offered[provider], key=_checksum)[:PER_PROVIDER]
        ]
        # In the archive's order, since it cannot be read backwards.
        for member in sorted(chosen, key=lambda each: each.offset):
            if file := bundle.extractfile(member):
                yield json.load(file)


def _definitions(document: Any) -> Iterator[Tool]:
    """Each distinct text as a small tool. Not through the importer, so that it can change."""
    seen = set()
    stack = [("", document.get(part)) for part in ("paths", "components")]
    while stack:
        key, node = stack.pop()
        if isinstance(node, list):
            stack += [(key, child) for child in node]
        if not isinstance(node, dict):
            continue
        stack += [(k, child) for k, child in node.items() if k not in ("responses", "examples")]
        texts = (node.get("summary"), node.get("description"))
        text = "\n\n".join(each for each in texts if isinstance(each, str))
        if text and text not in seen:
            seen.add(text)
            if "responses" in node:
                yield tool(text, str(node.get("operationId", key)))
            else:
                name = node.get("name")
                yield with_argument(name if isinstance(name, str) else key, {"description": text})


def _checksum(member: tarfile.TarInfo) -> int:
    return zlib.crc32(member.name.encode())
