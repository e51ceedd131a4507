"""A configuration that an admin has typed. Checking it starts, calls and opens nothing."""

from dataclasses import dataclass, replace
from functools import partial

from approvals.models import Operation
from gateway.catalog import rulebook
from gateway.config.loading import Parsed, Problem
from gateway.identity.callers import Caller
from gateway.operations.control import administration

from . import config_warnings, configuration, consequences
from .consequences import Consequences


@dataclass(frozen=True)
class Trial:
    parsed: Parsed
    warnings: list[Problem]
    stopped: list[Operation]  # that wait now, and could no longer run
    consequences: Consequences | None = None


def trial(admin: Caller, text: str) -> Trial:
    """It is applied, and rolled back. Raises Invalid or Mistake."""
    workspace = admin.workspace
    parsed = _parse(workspace, text)
    applying = partial(configuration.apply, workspace, parsed, actor=admin.user_id)
    found = consequences.preview(admin, applying)
    warnings = config_warnings.about(workspace, parsed, connect=False, on_page=True)
    return Trial(parsed, warnings, found.stopped, found)


def apply(admin: Caller, text: str, *, based_on: int) -> int:
    parsed = _parse(admin.workspace, text)
    with administration.as_a("admin", admin, "config.applied"):
        return configuration.apply(admin.workspace, parsed, actor=admin.user_id, based_on=based_on)


def _parse(workspace: str, text: str) -> Parsed:
    """The host resolved relative `openapi` files when it applied them. Left as written, they
    still mean the same file."""
    parsed = configuration.parse_edited(workspace, text)
    targets = dict(parsed.document.targets)
    in_force = rulebook.current(workspace).document.targets
    moved = [n for n in targets if n in in_force and targets[n].openapi != in_force[n].openapi]
    if not moved:
        return parsed
    written = configuration.parse_edited(
        workspace, configuration.source(workspace)
    ).document.targets
    for name in moved:
        if name in written and written[name].openapi == targets[name].openapi:
            targets[name] = targets[name].model_copy(update={"openapi": in_force[name].openapi})
    return replace(parsed, document=parsed.document.model_copy(update={"targets": targets}))
