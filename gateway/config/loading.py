"""From a configuration file to a Document, or to problems that name their lines."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway import packs

from . import consistency, own_packs, safeyaml
from .document import Document
from .fields import names_a_url
from .importing import client_files
from .yaml_files import MAX_BYTES as MAX_BYTES
from .yaml_files import MAX_PROBLEMS as MAX_PROBLEMS
from .yaml_files import Invalid as Invalid
from .yaml_files import Lines as Lines
from .yaml_files import Model as Model
from .yaml_files import Problem as Problem
from .yaml_files import mapping as mapping
from .yaml_files import problem_at
from .yaml_files import validated as validated


@dataclass(frozen=True)
class Parsed:
    document: Document
    source: str
    filename: str
    lines: Lines

    def problem(self, path: safeyaml.Path, message: str) -> Problem:
        return problem_at(self.filename, self.lines, path, message)


def read(path: Path) -> Parsed:
    with path.open("rb") as file:
        return parse(file.read(MAX_BYTES + 1), str(path), folder=path.absolute().parent)


def parse(
    data: bytes,
    filename: str = "configuration",
    *,
    folder: Path | None = None,
    in_force: Document | None = None,
) -> Parsed:
    """`folder` is what files are relative to. A pack that is `in_force` is not read again."""
    try:
        return _parse(data, filename, folder, in_force)
    except Invalid:
        if not client_files.is_one(data):
            raise
    file = shlex.quote(filename) if folder else "FILE"
    message = (
        "this is an MCP client's configuration. To make Counterseal's from it, run "
        f"`counterseal config import {file} > counterseal.yaml`"
    )
    raise Invalid([Problem(filename, 1, message)])


def _parse(data: bytes, filename: str, folder: Path | None, in_force: Document | None) -> Parsed:
    source, raw, lines = mapping(data, filename, "a mapping that begins with `version: 1`")
    # `rules:` with everything under it commented out means no rules.
    raw = {k: v for k, v in raw.items() if v is not None or k not in Document.model_fields}
    if folder:
        _anchor_files(raw, folder)
    used = _resolve_packs(raw, folder, in_force, filename, lines)
    document = validated(Document, raw, filename, lines, own_packs.offered(used))
    parsed = Parsed(document, source, filename, lines)
    if problems := [parsed.problem(*found) for found in consistency.problems(document)]:
        raise Invalid(problems)
    return parsed


def _anchor_files(raw: dict[str, Any], folder: Path) -> None:
    targets = raw.get("targets")
    for target in targets.values() if isinstance(targets, dict) else ():
        name = target.get("openapi") if isinstance(target, dict) else None
        if isinstance(name, str) and not names_a_url(name):
            target["openapi"] = str(folder / name)


def _resolve_packs(
    raw: dict[str, Any], folder: Path | None, in_force: Document | None, filename: str, lines: Lines
) -> list[packs.Named]:
    """Puts each pack in the place of its name, and gives them all."""
    targets, known = raw.get("targets"), in_force.targets if in_force else {}
    found, problems = [], []
    for name, target in targets.items() if isinstance(targets, dict) else ():
        if not isinstance(target, dict) or target.get("pack") is None:
            continue
        try:
            kept = known[name].pack if name in known else None
            target["pack"] = own_packs.resolve(target["pack"], folder, kept)
            found.append(target["pack"])
        except own_packs.Unavailable as error:
            problems.append(problem_at(filename, lines, ("targets", name, "pack"), str(error)))
    if problems:
        raise Invalid(problems)
    return found
