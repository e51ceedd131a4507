"""Mailing one person about their own account, whatever events the channels take."""

from gateway.catalog import rulebook

from .models import Notice


def tell(workspace: str, user_id: str, event: str, subject: str) -> None:
    """Through the first e-mail channel, if there is one. It only writes an outbox row."""
    channels = rulebook.current(workspace).document.notifications
    if mail := next((name for name, each in channels.items() if each.kind == "email"), None):
        Notice.objects.create(
            workspace=workspace, channel=mail, recipient=user_id, event=event, subject=subject
        )
