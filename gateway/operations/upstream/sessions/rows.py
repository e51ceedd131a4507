"""Sessions in the database: opening, claiming and ending them."""

import logging
import secrets
from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import states
from approvals.models import Operation
from approvals.states import Status
from audit import chain, events
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.connectors.base import Endpoint
from gateway.identity import callers
from gateway.identity.models import Token
from gateway.operations.checks import accounts, lost_sessions, revalidation
from gateway.operations.checks.lost_sessions import End
from gateway.operations.models import TargetSession
from gateway.policy.refusals import Code, Refusal

logger = logging.getLogger(__name__)

# Asked for each call, so plain SQL.
_WHOSE = """
    SELECT * FROM operations_targetsession WHERE workspace = %(workspace)s AND target = %(target)s
    AND operator = %(operator)s AND agent = %(agent)s
"""


def live() -> QuerySet[TargetSession]:
    return TargetSession.objects.filter(ended="")


def find(session: str) -> TargetSession | None:
    return TargetSession.objects.filter(pk=session).first()


def find_or_open(book: Rulebook, target: str, operator: str, agent: str) -> TargetSession | None:
    """It may have ended. None without a needed account. Raises Refusal if there is no room."""
    workspace = book.workspace
    if (account := _account(book.targets[target].endpoint, operator)) is None:
        return None
    whose = {"workspace": workspace, "target": target, "operator": operator, "agent": agent}
    row = next(iter(TargetSession.objects.raw(_WHOSE, whose)), None)
    if row and (row.ended or not _unfit(row, book)):
        return row
    with chain.writing(workspace):
        book = rulebook.current(workspace)  # The caller's may be older than the row.
        row = TargetSession.objects.filter(**whose).first()
        if row and (why := _unfit(row, book)):
            end(row, why)
            row = find(row.pk)
        if row:
            return row
        if target not in book.targets:
            raise Refusal(Code.UNKNOWN_TOOL, "There is no such tool.")
        endpoint = book.targets[target].endpoint
        limit = endpoint.settings.max_sessions
        if live().filter(workspace=workspace, target=target).count() >= limit:
            reason = (
                f"This target keeps a session for each operator and agent, and all {limit} are "
                "taken. Try again when one has ended, or ask an admin to raise max_sessions."
            )
            raise Refusal(Code.LIMIT_EXCEEDED, reason)
        made_for = lost_sessions.made_for(endpoint)
        return TargetSession.objects.create(
            id=secrets.token_hex(16), account=account, made_for=made_for, **whose
        )


def _account(endpoint: Endpoint, operator: str) -> str | None:
    """Empty for a target that needs none."""
    if not endpoint.oauth:
        return ""
    connection = accounts.serving(endpoint, operator)
    return connection.account if connection else None


def _unfit(row: TargetSession, book: Rulebook) -> End | None:
    if why := lost_sessions.outdated(row, book):
        return why
    same = row.account == _account(book.targets[row.target].endpoint, row.operator)
    return None if same else End.ACCOUNT


def claim(row: TargetSession, holder: bytes) -> bool:
    """Only one process ever succeeds. A session is never taken over."""
    unheld = live().filter(pk=row.pk, holder=None)
    return bool(unheld.update(holder=holder, lease_until=_until()))


def renew(sessions: Collection[str]) -> None:
    live().filter(pk__in=sessions).update(lease_until=_until())


def is_overdue(row: TargetSession) -> bool:
    return row.lease_until is not None and row.lease_until < timezone.now()


def end(row: TargetSession, why: End) -> str:
    """Also stops what waits to run in it. Gives the reason that stands, which is the first."""
    with chain.writing(row.workspace):
        this = live().filter(pk=row.pk)
        # Where the target was never called there is no state, and so no loss to report.
        unused = this.filter(holder=None).delete()[0]
        if used := this.update(ended=why):
            whose = {"target": row.target, "operator": row.operator, "agent": row.agent}
            events.record(row.workspace, "session.ended", actor="system", code=why, **whose)
        if unused or used:
            logger.info("A session with %s has ended (%s)", row.target, why)
            if operations(row, states.WAITING | {Status.PLANNED}).exists():
                revalidation.stop_all_void(row.workspace)
        now = find(row.pk)
    return now.ended if now else why


def forget(session: str) -> None:
    """The agent is being told of its end. Its next call opens another."""
    TargetSession.objects.filter(pk=session).exclude(ended="").delete()


def operations(row: TargetSession, statuses: Collection[Status]) -> QuerySet[Operation]:
    """With the operator's own undos, which run in the session of what they undo."""
    whose = Q(agent=row.agent) | Q(agent=callers.BROWSER, undo_of__isnull=False)
    return Operation.objects.filter(
        whose,
        operator=row.operator,
        status__in=statuses,
        workspace=row.workspace,
        target=row.target,
    )


def is_awaited(row: TargetSession) -> bool:
    return operations(row, states.OPEN | {Status.PLANNED}).exists()


def reason_to_end(row: TargetSession, idle_for: timedelta) -> End | None:
    book = rulebook.current(row.workspace)
    if why := _unfit(row, book):
        return why
    if not _has_access(row):
        return End.REVOKED
    longest = book.targets[row.target].endpoint.settings.session_idle
    return End.IDLE if idle_for >= longest and not is_awaited(row) else None


def _has_access(row: TargetSession) -> bool:
    member = callers.members(row.workspace).filter(user=row.operator)
    if row.agent == callers.BROWSER:
        return member.exists()
    # Not by its expiry: an agent that renews its token keeps its session.
    return Token.objects.filter(
        membership__in=member, agent__name=row.agent, agent__revoked_at=None, revoked_at=None
    ).exists()


def _until() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)
