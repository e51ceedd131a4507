"""A refresh token came twice. Its client may be careless, or a thief may hold a copy.

Every access and refresh token of the consent ends, so nobody can call with it again. The consent's
own row stays in force only to carry the requests that a person has yet to decide, with a warning.
Revoking it, its agent or its operator ends those as it ends any others.
"""

from django.utils import timezone

from approvals import states
from approvals.models import Operation
from approvals.states import Status
from audit import chain, events
from gateway.operations.checks import revalidation
from gateway.operations.control import revocation

from . import connections
from .models import Connection


def end_tokens(consent: Connection) -> None:
    """Call it with the write lock held."""
    events.record(consent.workspace_id, "oauth.refresh_reused", token=consent.token_id)
    Connection.objects.filter(pk=consent.pk).update(reused_at=timezone.now())
    filed = Operation.objects.filter(workspace=consent.workspace_id, token_id=consent.token_id)
    if not filed.filter(status=Status.PENDING).exists():
        revocation.revoke(consent.workspace_id, "token", consent.token_id, actor="system")
        return
    connections.delete_tokens([consent.token_id])
    revalidation.stop_all_void(consent.workspace_id)


def revoke_finished() -> None:
    """The rows that have no request left to carry."""
    for consent in Connection.objects.filter(reused_at__isnull=False, token__revoked_at=None):
        workspace = consent.workspace_id
        filed = Operation.objects.filter(workspace=workspace, token_id=consent.token_id)
        with chain.writing(workspace):
            if not filed.filter(status__in=states.OPEN | {Status.UNKNOWN}).exists():
                revocation.revoke(workspace, "token", consent.token_id, actor="system")
