"""Where a person's mail goes. The account spans workspaces, and so does its address."""

from django.core.exceptions import ValidationError
from django.db import transaction

from gateway.identity.errors import Mistake
from gateway.identity.models import User

from . import account_events


def change(user: User, email: str, *, actor: str) -> None:
    """An empty address removes it. The audit says that it changed, and never holds it."""
    try:
        email = User._meta.get_field("email").clean(email.strip().lower(), user)
    except ValidationError as error:
        raise Mistake(f"email: {error.messages[0]}") from None
    if email != user.email:
        with transaction.atomic():
            account_events.record(user.id, "email.changed", actor=actor)
            user.email = email
            user.save(update_fields=["email"])
