"""A person hears of each passkey that is added to their account, whatever the channels take."""

from typing import Any

from allauth.mfa.models import Authenticator

from approvals.models import SigningKey
from gateway.catalog import rulebook

from .models import Notice
from .push import notes


def tell_by_push(authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.WEBAUTHN:
        notes.tell(authenticator.user_id, "passkey_added")


def tell_by_mail(key: SigningKey, **_: Any) -> None:
    channels = rulebook.current(key.workspace).document.notifications
    if mail := next((name for name, each in channels.items() if each.kind == "email"), None):
        Notice.objects.create(
            workspace=key.workspace,
            channel=mail,
            recipient=key.person_id,
            event="passkey",
            subject=str(key.pk),
        )
