"""What keeps work from running in a workspace, as far as one person may know."""

from dataclasses import dataclass

from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.policy import grants


@dataclass(frozen=True)
class Stoppages:
    writes_paused: bool
    suspended: list[str]  # targets
    revoked: list[str]


def of(caller: Caller) -> Stoppages:
    book = rulebook.current(caller.workspace)
    closed = {
        name: served.state
        for name, served in book.targets.items()
        if not served.open and _may_know_of(caller, book, name)
    }
    return Stoppages(
        writes_paused=book.writes_paused and bool(caller.roles),
        suspended=[name for name, state in closed.items() if not state.revoked_at],
        revoked=[name for name, state in closed.items() if state.revoked_at],
    )


def _may_know_of(caller: Caller, book: Rulebook, target: str) -> bool:
    """Any approver may be asked about any target. An operator knows those that are granted."""
    if caller.roles & {*visibility.SEE_ALL, "approver"}:
        return True
    through_any_agent = [each.model_copy(update={"agents": None}) for each in book.document.grants]
    return bool(grants.held(through_any_agent, caller, target, None))
