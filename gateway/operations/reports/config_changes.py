"""What one version of the configuration changed, for someone who may not read its text."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from approvals.preview import values
from approvals.types import Json
from audit import digests, export
from audit.search import Search
from gateway.catalog import pins
from gateway.catalog.models import PolicyVersion

_PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)[^/\s]*(?=@)")
_NAMED_CREDENTIAL = r"(?:key|token|secret|passw(?:or)?d|credential)s?"
_ASSIGNED = re.compile(rf"({_NAMED_CREDENTIAL}=)([^\s&;]+)", re.IGNORECASE)
_OPTION = re.compile(rf"--?[\w-]*{_NAMED_CREDENTIAL}", re.IGNORECASE)


@dataclass(frozen=True)
class Change:
    thing: str  # in words, and without a person's name
    before: Json | None
    after: Json | None

    @property
    def title(self) -> str:
        if self.before is None:
            return _("%(thing)s added") % {"thing": self.thing}
        words = _("%(thing)s removed") if self.after is None else _("%(thing)s changed")
        return words % {"thing": self.thing}


def of(workspace: str, number: int) -> list[Change] | None:
    """Against the version before. None if there is no such version."""
    stored = _documents(workspace, number)
    if number not in stored:
        return None
    before, after = (
        _without_credentials(workspace, json.loads(stored.get(each, "{}")))
        for each in (number - 1, number)
    )
    return [
        change for change in _pairs(before, after) if not values.same(change.before, change.after)
    ]


def match_the_audit(workspace: str, number: int) -> bool:
    """Versions are kept outside the chain, which holds only their hashes."""
    lines = Search(kind="config.applied").events(workspace).values_list("line", flat=True)
    recorded = {e.get("policy_version"): e.get("content_hash") for e in map(export.readable, lines)}
    stored = _documents(workspace, number)
    return all(
        each in stored and recorded.get(each) == pins.hash_of(stored[each])
        for each in (number - 1, number)
        if each
    )


def _documents(workspace: str, number: int) -> dict[int, str]:
    versions = PolicyVersion.objects.filter(workspace=workspace, number__in=(number - 1, number))
    return dict(versions.values_list("number", "document"))


def _pairs(before: Json, after: Json) -> Iterator[Change]:
    named = {
        "targets": _("Target %(name)s"),
        "rules": _("Rule %(name)s"),
        "budgets": _("Budget %(name)s"),
        "notifications": _("Channel %(name)s"),
    }
    for section, words in named.items():
        old, new = _by_name(before.get(section, {})), _by_name(after.get(section, {}))
        for name in {**old, **new}:
            yield Change(words % {"name": name}, old.get(name), new.get(name))
    yield from _grants(before.get("grants", []), after.get("grants", []))
    listed = {*named, "grants", "version"}
    old, new = ({k: v for k, v in side.items() if k not in listed} for side in (before, after))
    yield Change(_("Settings"), old, new)


def _by_name(section: Json | list[Json]) -> dict[str, Json]:
    return section if isinstance(section, dict) else {item["name"]: item for item in section}


def _grants(before: list[Json], after: list[Json]) -> Iterator[Change]:
    """A grant has no name. One that differs is paired with one for the same people and target."""

    def missing_from(others: list[Json], grants: list[Json]) -> dict[tuple[str, str, int], Json]:
        found, seen = {}, Counter[tuple[str, str]]()
        for grant in grants:
            if grant not in others:
                seen[key := (grant["target"], grant["to"])] += 1
                found[(*key, seen[key])] = grant
        return found

    old, new = missing_from(after, before), missing_from(before, after)
    for key in {**old, **new}:
        yield Change(_("Grant on %(target)s") % {"target": key[0]}, old.get(key), new.get(key))


def _without_credentials(workspace: str, document: Json) -> Json:
    """Secrets belong in the vault, but these places take any text. A change of one still shows."""

    def hidden(text: Any) -> Any:
        if not isinstance(text, str):
            return text  # it names a secret
        return _("[hidden %(mark)s]") % {"mark": digests.keyed(workspace, "setting", text)[:6]}

    def scrubbed(text: str) -> str:
        text = _PASSWORD_IN_ADDRESS.sub(lambda found: hidden(found[0]), text)
        return _ASSIGNED.sub(lambda found: found[1] + hidden(found[2]), text)

    for target in document.get("targets", {}).values():
        for key in {"env", "headers"} & target.keys():
            target[key] = {name: hidden(value) for name, value in target[key].items()}
        for key in ("url", "openapi"):
            if target.get(key):
                target[key] = scrubbed(target[key])
        if words := target.get("command"):
            target["command"] = [
                hidden(word) if _OPTION.fullmatch(previous) else scrubbed(word)
                for previous, word in zip(["", *words], words, strict=False)
            ]
    audit = document.get("audit", {})
    receivers = [audit.get("siem"), audit.get("checkpoints", {}).get("webhook")]
    for receiver in filter(None, [*receivers, *document.get("notifications", {}).values()]):
        if isinstance(url := receiver.get("url"), str):
            # A webhook's path is often its credential.
            parts = urlsplit(url)
            origin = f"{parts.scheme}://{parts.netloc}"
            rest = url[len(origin) :].lstrip("/")
            receiver["url"] = f"{scrubbed(origin)}/{rest and hidden(rest)}"
    return document
