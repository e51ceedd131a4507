"""The audit's scheduled work. Each job is apart, so that a dead webhook delays no other."""

import logging
from collections.abc import Callable

from gateway.identity.models import Workspace
from gateway.notifications import audit_delivery
from gateway.operations import database, retention
from gateway.operations.periodic import every

logger = logging.getLogger(__name__)


@every(5)
def sign_checkpoints() -> None:
    _in_each_workspace(audit_delivery.sign)
    _in_each_workspace(audit_delivery.send_checkpoint)


@every(5)
def send_audit_events() -> None:
    _in_each_workspace(audit_delivery.send_events)


@every(60)
def erase_old_content() -> None:
    _in_each_workspace(retention.sweep)


def _in_each_workspace(job: Callable[[str], object]) -> None:
    for workspace in Workspace.objects.values_list("name", flat=True):
        try:
            job(workspace)
        except database.UNAVAILABLE:
            raise
        except Exception:
            logger.exception("%s failed in the workspace %s", job.__name__, workspace)
