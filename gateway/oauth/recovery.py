"""Letting a locked-out person back in. The actor must be in charge of all their workspaces."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.operations.checks import passkeys
from gateway.operations.control.administration import HOST

from . import account_events, company_accounts, sessions


def password_link(user: User, *, actor: str) -> str:
    """Ends the present password and sign-ins. The link works once, and only the newest does."""
    if company_accounts.is_linked(user):
        raise Mistake(f"{user.username} signs in through the provider, and has no password here.")
    with transaction.atomic():
        account_events.record(user.id, "password.reset", actor=actor)
        user.set_unusable_password()
        user.save(update_fields=["password"])
        sessions.end_all(user.id)
    arguments = [urlsafe_base64_encode(user.id.encode()), default_token_generator.make_token(user)]
    return settings.PUBLIC_URL + reverse("recover", args=arguments)


def remove_second_factors(user: User, *, actor: str) -> None:
    if actor != HOST and passkeys.signs_always(user.id):
        raise Mistake(
            f"{user.username} signs every approval, which no sign-in may undo. "
            "Run `counterseal recover second-factor` on the host."
        )
    with transaction.atomic():
        factors = Authenticator.objects.filter(user=user)
        if not factors.exists():
            raise Mistake(f"{user.username} has no second factor.")
        for factor in factors:
            what = sessions.SECOND_FACTORS[factor.type]
            account_events.record(user.id, "second_factor.removed", actor=actor, what=what)
        factors.delete()
        sessions.end_all(user.id)
