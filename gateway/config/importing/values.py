"""One server's texts, with variables expanded and secrets taken out.

Until the secrets have names, each stands in a text as one private-use character, its mark.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import likely_secrets
from .servers import UNUSABLE, LeftOut

MARK = re.compile("[\U00100000-\U0010fffd]")
_BETWEEN_MARKS = re.compile("[^\U00100000-\U0010fffd]{4,}")  # not mere punctuation
_FIRST_MARK = 0x100000
_VARIABLE = re.compile(r"\$\{((?:[^{}]|\$\{[^{}]*\})+)\}")
_ENVIRONMENT = re.compile(r"(?:env:)?([A-Za-z_]\w*)(?::-(.*))?", re.DOTALL)
_PROJECT = ("workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR")
# A shorter secret, such as the password `postgres`, also occurs where it is none.
_DISTINCT_LENGTH = 12


@dataclass(frozen=True)
class Hidden:
    label: str  # what its name in the vault is made from
    value: str | None = field(repr=False)
    lacking: str = ""  # why there is no value


@dataclass(frozen=True)
class Sources:
    environment: Mapping[str, str] = field(repr=False)
    prompts: Mapping[str, Mapping[str, Any]] = field(repr=False)  # VS Code's `inputs`
    answers: Mapping[str, str] = field(repr=False)


class Values:
    def __init__(self, sources: Sources, folder: Path | None) -> None:
        self.hidden: dict[str, Hidden] = {}
        self.variables_read: list[str] = []
        self._sources, self._folder = sources, folder

    def expand(self, text: str, own: Mapping[str, str] | None = None) -> str:
        """`own` are the server's own variables, for a program that expands them itself."""
        expanded = _VARIABLE.sub(lambda found: self._variable(found[1], own or {}), text)
        return os.path.expanduser(expanded) if re.match(r"~(/|$)", expanded) else expanded

    def plain(self, text: str, what: str) -> str:
        """Insists that an expanded text holds no secret, and nothing that is not known."""
        if found := MARK.search(text):
            lacking = self.hidden[found[0]].lacking
            raise LeftOut(f"{what} is not known: {lacking}" if lacking else f"{what} is a secret")
        return text

    def hide_if_secret(self, text: str, name: str = "", label: str = "") -> str:
        if MARK.search(text):
            # The variable is the secret that its name speaks of. The rest may hold another.
            rest = re.sub(f"(Bearer|Basic|Token) (?={MARK.pattern})", "", text)
            return self.hide(text, label or name) if likely_secrets.is_secret(rest) else text
        known = (each.value or "" for each in self.hidden.values())
        repeats = any(len(value) >= _DISTINCT_LENGTH and value in text for value in known)
        if repeats or likely_secrets.is_secret(text, name):
            return self.hide(text, label or name)
        return text

    def hide(self, text: str, label: str) -> str:
        """A secret that has no value yet stays one of its own, between the other parts."""
        known = MARK.sub(lambda found: self.hidden[found[0]].value or found[0], text)
        if not MARK.search(known):
            return self._mark(Hidden(label, known))
        return _BETWEEN_MARKS.sub(lambda part: self._mark(Hidden(label, part[0])), known)

    def hide_whole(self, text: str, label: str, form: str) -> str:
        """For a place that takes one secret and no other text. `form` tells what to set."""
        if MARK.fullmatch(text):
            return text
        if reasons := [why for mark in MARK.findall(text) if (why := self.hidden[mark].lacking)]:
            return self._mark(Hidden(label, None, f"{reasons[0]}; the secret is {form}"))
        return self.hide(text, label)

    def _mark(self, hidden: Hidden) -> str:
        for mark, each in self.hidden.items():
            if each == hidden or (hidden.value and each.value == hidden.value):
                return mark
        self.hidden[mark := chr(_FIRST_MARK + len(self.hidden))] = hidden
        return mark

    def _variable(self, body: str, own: Mapping[str, str]) -> str:
        kind, _, rest = body.partition(":")
        if kind in (*_PROJECT, "workspaceFolderBasename"):
            return self._project(kind, rest)
        if body in ("pathSeparator", "/"):
            return os.sep
        if body == "userHome":
            return str(Path.home())
        if kind == "input":
            return self._input(rest)
        if not (found := _ENVIRONMENT.fullmatch(body)):
            if kind in ("command", "config"):
                raise LeftOut(f"only the editor knows its ${{{kind}:…}}; write the value instead")
            return f"${{{body}}}"
        name, default = found.groups()
        if body == name and name in own and name not in self._sources.environment:
            return own[name]
        return self._environment(name, default, own)

    def _project(self, kind: str, rest: str) -> str:
        if self._folder is None:
            raise LeftOut(f"it uses ${{{kind}}}; say which folder that is with --project")
        if rest and not rest.startswith("-") and rest != self._folder.name:
            raise LeftOut(f"it uses ${{{kind}:…}} of another folder; write the path instead")
        return self._folder.name if kind == "workspaceFolderBasename" else str(self._folder)

    def _environment(self, name: str, default: str | None, own: Mapping[str, str]) -> str:
        # A project's file may be a stranger's, and this shell may hold the gateway's keys.
        if name.startswith("COUNTERSEAL_"):
            raise LeftOut(f"it asks for {name}, and Counterseal's own variables go to no target")
        value = self._sources.environment.get(name)
        if not value and default is not None:
            return self._value(name, self.expand(default, own))
        if value is None:
            lacking = f"the variable {name} is not set here (you may set it and import again)"
            return self._mark(Hidden(name, None, lacking))
        if UNUSABLE.search(value):
            raise LeftOut(f"the variable {name} is not text in UTF-8")
        self.variables_read.append(name)
        return self._value(name, value)

    def _input(self, name: str) -> str:
        prompt = self._sources.prompts.get(name, {})
        value = self._sources.answers.get(name, prompt.get("default"))
        if not isinstance(value, str) or not value or UNUSABLE.search(value):
            how = "" if prompt.get("password") else f" (--input {name}=VALUE gives it)"
            return self._mark(Hidden(name, None, f"the editor asks for {name}{how}"))
        return self.hide(value, name) if prompt.get("password") else self._value(name, value)

    def _value(self, name: str, value: str) -> str:
        is_folder = name == "PWD"
        return value if is_folder else self.hide_if_secret(value, name)
