"""A client's servers, added to the text of the configuration in force. Only secrets are stored."""

import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from audit import chain
from gateway.catalog import rulebook
from gateway.config import placeholders
from gateway.config.document import Document
from gateway.config.fields import CLASSES
from gateway.config.importing import drafts, programs
from gateway.config.importing.client_files import ClientFile, Entry
from gateway.config.importing.drafts import Draft
from gateway.config.importing.servers import LeftOut
from gateway.config.importing.values import Hidden, Sources
from gateway.config.secret_use import secret_references
from gateway.config.targets import Target
from gateway.identity.errors import Mistake
from gateway.operations.control.administration import HOST
from gateway.vault.models import Secret

from . import configuration, secrets, yaml_edits

_PACK_CLASSES = {
    "filesystem": ("read", "write"),
    "git": ("read", "write", "destructive"),
    "memory": ("read", "write", "destructive"),
}


@dataclass
class Outcome:
    """What became of one server."""

    entry: Entry
    target: str = ""  # none if it was left out
    is_new: bool = False
    notes: list[str] = field(default_factory=list)
    unset: list[str] = field(default_factory=list)  # secrets that a person must still give


@dataclass(frozen=True)
class Imported:
    source: str
    document: Document
    outcomes: list[Outcome]


def run(
    workspace: str,
    file: ClientFile,
    our_url: str,
    *,
    answers: Mapping[str, str],
    grant_to: Sequence[str],
    packs: bool,
) -> Imported:
    """Raises Invalid or Mistake, and has then stored nothing."""
    sources = Sources(os.environ, file.inputs, answers)
    outcomes, drafted = [Outcome(entry) for entry in file.entries], []
    for outcome in outcomes:
        try:
            drafted.append((outcome, drafts.of(outcome.entry, sources, our_url, packs=packs)))
        except LeftOut as reason:
            outcome.notes.append(str(reason))
    # Under the lock, so that a name which was found free is still free when it is written.
    with chain.writing(workspace):
        merge = _Merge(workspace)
        # Those with a pack first: their tools' names are known not to clash with each other.
        for outcome, draft in sorted(drafted, key=lambda pair: "pack" not in pair[1].marked):
            merge.add(outcome, draft)
        source = merge.source([each.target for each in outcomes if each.target], grant_to)
        parsed = configuration.parse_edited(workspace, source)
        for name, value in merge.new_secrets.items():
            secrets.store(workspace, name, value, actor=HOST)
    return Imported(source, parsed.document, outcomes)


def grant_for(name: str, target: Target, to: str) -> dict[str, Any]:
    """All that the client could ask of the server."""
    resources = ["*"]
    if target.pack == "filesystem" and target.command:
        words = target.command[programs.of(target.command).start :]
        folders = [word.rstrip("/") for word in words if word.startswith("/")]
        # A folder's name would be read as a pattern. The server keeps to its folders anyway.
        if folders and not re.search(r"[*?\[]", "".join(folders)):
            resources = [f"{folder}/*" for folder in folders]
    classes = _PACK_CLASSES.get(str(target.pack), CLASSES)
    return {"to": to, "target": name, "classes": list(classes), "resources": resources}


class _Merge:
    def __init__(self, workspace: str) -> None:
        self.new_secrets: dict[str, str] = {}
        self._workspace = workspace
        self._in_force = rulebook.current(workspace).document
        self._targets = dict(self._in_force.targets)
        self._added: dict[str, dict[str, Any]] = {}
        self._matched: set[str] = set()
        self._vault = {each.name: each for each in Secret.objects.filter(workspace=workspace)}
        self._referenced = {name for _, name in secret_references(self._in_force)}

    def add(self, outcome: Outcome, draft: Draft) -> None:
        if name := self._already_there(draft):
            self._matched.add(name)
            outcome.target = name
            used = dict.fromkeys(each for _, each in secret_references(self._targets[name]))
            outcome.unset = [each for each in used if each not in self._vault]
            if not self._has_the_secrets_of(draft, name):
                outcome.notes.append("The file has another secret for it, which was not stored.")
            return
        name = next(each for each in _numbered(draft.name) if each not in self._targets)
        outcome.target, outcome.is_new, outcome.notes = name, True, list(draft.notes)
        if name != draft.name:
            outcome.notes.insert(0, f"The name {draft.name} belongs to another target.")
        names = {mark: self._secret(name, each, outcome) for mark, each in draft.secrets.items()}
        settings = draft.settings(names)
        if self._keeps_its_tool_names(draft.target):
            settings["prefix"] = ""
        elif settings["kind"] == "mcp":
            outcome.notes.append(
                f"Its tools' names begin with {name}_, since another target may have the same "
                'ones. If none has, `prefix: ""` keeps them as they were.'
            )
        self._added[name], self._targets[name] = settings, Target.model_validate(settings)

    def source(self, imported: list[str], grant_to: Sequence[str]) -> str:
        source = configuration.source(self._workspace)
        steps: list[yaml_edits.Changes] = [
            yaml_edits.anchored_files(self._workspace, source),
            {("targets", name): _styled(each) for name, each in self._added.items()},
        ]
        granted = {(grant.to, grant.target) for grant in self._in_force.grants}
        for to, name in itertools.product(dict.fromkeys(grant_to), imported):
            if (to, name) not in granted:
                grant = _styled(grant_for(name, self._targets[name], to))
                steps.append({("grants", yaml_edits.APPEND): grant})
        try:
            for step in filter(None, steps):
                source = yaml_edits.amended(source, step)
        except Mistake:
            raise Mistake(
                "The configuration in force cannot be extended without changing its meaning. "
                "Write out its YAML anchors and merges, apply it, and import again."
            ) from None
        return source

    def _already_there(self, draft: Draft) -> str:
        """Under its own name a target may have been given another credential since."""
        wanted = draft.target
        alike = [
            name
            for name, target in self._in_force.targets.items()
            if name not in self._matched
            and _server(target) == _server(wanted)
            and target.cwd in (None, wanted.cwd)
        ]
        named = [name for name in alike if re.fullmatch(rf"{draft.name}(-\d+)?", name)]
        # A secret with no value may be another account's, so then only the name tells.
        others = alike if all(each.value for each in draft.secrets.values()) else []
        equal = [name for name in named + others if self._has_the_secrets_of(draft, name)]
        return next(iter(equal + named), "")

    def _has_the_secrets_of(self, draft: Draft, target: str) -> bool:
        used = [name for _, name in secret_references(self._targets[target])]
        values = [each.value for each in draft.secrets.values() if each.value]
        return all(any(self._holds(name, value) for name in used) for value in values)

    def _secret(self, target: str, hidden: Hidden, outcome: Outcome) -> str:
        """Its name. One that the configuration uses is never taken: that target would get it."""
        label = drafts.slug(hidden.label).replace("_", "-").lower() or "secret"
        opening = f"{target.lower()}-"
        name = next(
            name
            for name in _numbered((opening + label.removeprefix(opening))[:60])
            if name not in self._referenced
            and (name not in self._vault or not hidden.value or self._holds(name, hidden.value))
        )
        self._referenced.add(name)
        if name in self._vault:
            outcome.notes.append(f"It uses the secret {name}, which is in the vault already.")
        elif hidden.value:
            self.new_secrets[name] = hidden.value
            said = f"The secret {name} is now in the vault. {secrets.warning(hidden.value)}"
            outcome.notes.append(said.strip())
        else:
            outcome.unset.append(name)
            outcome.notes.append(f"The secret {name} has no value yet: {hidden.lacking}.")
        return name

    def _holds(self, name: str, value: str) -> bool:
        try:
            return name in self._vault and self._vault[name].reveal() == value
        except ImproperlyConfigured:
            return False

    def _keeps_its_tool_names(self, target: Target) -> bool:
        """Only where no name can clash, which must be told without starting a server."""
        others = [each.pack for each in self._targets.values() if each.prefix == ""]
        if target.kind != "mcp" or not others:
            return target.kind == "mcp"
        return bool(target.pack) and all(
            isinstance(pack, str) and pack != target.pack for pack in others
        )


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def _server(target: Target) -> str:
    """What tells one server from another, whatever its secrets are called."""
    given = target.env | (target.headers if target.kind == "mcp" else {})
    plain = {name: each for name, each in given.items() if isinstance(each, str)}
    written = json.dumps([target.url, target.command, plain], sort_keys=True)
    return placeholders.fill(written, target.placeholders, lambda _: "")


def _styled(value: Any) -> Any:
    """As the manual writes it: lists and references on one line."""
    if isinstance(value, list):
        items = CommentedSeq(map(_styled, value))
        items.fa.set_flow_style()
        return items
    if isinstance(value, dict):
        mapping = CommentedMap({key: _styled(each) for key, each in value.items()})
        if list(value) == ["secret"]:
            mapping.fa.set_flow_style()
        return mapping
    is_plain = not isinstance(value, str) or (
        re.fullmatch(r"[A-Za-z/][\w./-]*|--?[A-Za-z][\w-]*", value, re.ASCII)
        and value.lower() not in ("yes", "no", "on", "off", "y", "n")
    )
    return value if is_plain else DoubleQuotedScalarString(value)
