"""A person hears of each passkey that is added to their account, whatever the channels take."""

from typing import Any

from allauth.mfa.models import Authenticator

from approvals.models import SigningKey

from . import personal_mail
from .push import notes


def tell_by_push(authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.WEBAUTHN:
        notes.tell(authenticator.user_id, "passkey_added")


def tell_by_mail(key: SigningKey, **_: Any) -> None:
    personal_mail.tell(key.workspace, key.person_id, "passkey", str(key.pk))
