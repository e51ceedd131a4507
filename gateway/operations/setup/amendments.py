"""A change that a form makes to the configuration, with the secrets that go with it."""

from collections.abc import Mapping
from dataclasses import dataclass

from gateway.catalog import rulebook
from gateway.config.safeyaml import Path
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.control import administration

from . import config_warnings, configuration, consequences, secrets, yaml_edits
from .consequences import Consequences


@dataclass(frozen=True)
class Amendment:
    changes: yaml_edits.Changes
    # Where in the configuration the thing that the form is about will stand, if anywhere.
    subject: Path = ()
    secrets: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Preview:
    before: str
    after: str
    warnings: list[tuple[Path, str]]  # those about its subject, and any others that it brings
    consequences: Consequences


def preview(admin: Caller, amendment: Amendment, *, based_on: int) -> Preview:
    """It is applied, and rolled back. Raises Mistake or Refusal."""
    workspace, subject = admin.workspace, amendment.subject
    before = configuration.source(workspace)
    known = {text for _, text in config_warnings.in_(rulebook.current(workspace), on_page=True)}
    outcome = []

    def change() -> None:
        apply(admin, amendment, based_on=based_on)
        found = config_warnings.in_(rulebook.current(workspace), on_page=True)
        outcome.append((configuration.source(workspace), found))

    stopping = consequences.preview(admin, change)
    [(after, found)] = outcome
    warnings = [
        (path, text)
        for path, text in found
        if text not in known or (subject and path[: len(subject)] == subject)
    ]
    return Preview(before, after, warnings, stopping)


def apply(admin: Caller, amendment: Amendment, *, based_on: int) -> None:
    """Whole or not at all. Raises Mistake or Refusal."""
    with administration.as_a("admin", admin, "config.applied"):
        book = rulebook.current(admin.workspace)
        if book.document.locked or book.version != based_on:
            raise Mistake("The configuration was changed or locked just now. Look at it again.")
        for name, value in (amendment.secrets or {}).items():
            secrets.store(admin.workspace, name, value, actor=admin.user_id)
        if amendment.changes:
            yaml_edits.apply(admin, amendment.changes, based_on=based_on)
