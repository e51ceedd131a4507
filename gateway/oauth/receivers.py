"""Revocation ends sign-ins and refresh tokens; what people do to their accounts is audited."""

from collections.abc import Iterable
from typing import Any

from allauth.account.internal.flows.login import record_authentication
from django.http import HttpRequest

from gateway.identity.models import Membership, User

from . import account_events, connections, first_admin, invitations, sessions


def end_access(token_ids: Iterable[str], user_id: str | None = None, **kwargs: Any) -> None:
    connections.delete_tokens(token_ids)
    if user_id:
        sessions.end_all(user_id)
        invitations.withdraw_from_revoked(user_id)


def membership_saved(instance: Membership, **kwargs: Any) -> None:
    if "admin" in instance.roles:
        first_admin.end_links()


def end_invitations(member: Membership, **kwargs: Any) -> None:
    invitations.withdraw_from(member)


def signed_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    methods = sessions.authentication(request).methods
    account_events.record(user.id, "signin.succeeded", authentication=methods)


def confirmed(user: User, method: str, reauthenticated: bool = False, **step: Any) -> None:
    if reauthenticated:
        how = sessions.SECOND_FACTORS[step["type"]] if method == "mfa" else method
        account_events.record(user.id, "signin.confirmed", authentication=[how])


def password_changed(user: User, **kwargs: Any) -> None:
    account_events.record(user.id, "password.changed")


def wrong_code(user: User, **kwargs: Any) -> None:
    account_events.failed(user.id)


def factor_added(request: HttpRequest, user: User, authenticator: Any, **kwargs: Any) -> None:
    what = sessions.SECOND_FACTORS[authenticator.type]
    account_events.record(user.id, "second_factor.added", what=what)
    if authenticator.type != "recovery_codes":
        # Adding a factor proves having it.
        record_authentication(request, user, "mfa", id=authenticator.pk, type=authenticator.type)


def factor_removed(user: User, authenticator: Any, **kwargs: Any) -> None:
    what = sessions.SECOND_FACTORS[authenticator.type]
    account_events.record(user.id, "second_factor.removed", what=what)
