"""What the company's provider says of a person, where providers differ."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from gateway.identity.errors import Mistake

Claims = dict[str, Any]


def groups_left_out(claims: Claims) -> bool:
    """Entra ID sends a pointer in place of a long list. That is not the same as no groups."""
    name, elsewhere = settings.SIGNIN.oidc_groups_claim, claims.get("_claim_names")
    if not settings.SIGNIN.oidc_groups or claims.get(name):
        return False
    pointed_to = isinstance(elsewhere, dict) and name in elsewhere
    return pointed_to or (name == "groups" and claims.get("hasgroups") in (True, "true"))


def require_groups(claims: Claims) -> None:
    if groups_left_out(claims):
        raise Mistake(
            "The provider left out the list of groups because there are too many: Entra ID does "
            "so above 200. No role was changed. An admin of the provider can have it send only "
            "the groups assigned to the application, or send app roles, to be read with "
            "COUNTERSEAL_OIDC_GROUPS_CLAIM=roles."
        )


def address(claims: Claims) -> str:
    """Only for mail. Entra ID never says whether it is verified, so only a "no" counts."""
    unverified = claims.get("email_verified") in (False, "false")
    return "" if unverified else _as_address(claims.get("email"))


def likely_address(claims: Claims) -> str:
    """Entra ID may send no `email`. Its sign-in names are usually mailboxes too."""
    if "tid" not in claims or "email" in claims:
        return ""
    return _as_address(claims.get("preferred_username") or claims.get("upn"))


def text(claims: Claims, *names: str) -> str:
    """The first of these claims that is there, if it is printable text."""
    value = next((claims[name] for name in names if claims.get(name)), "")
    return value if isinstance(value, str) and value.isprintable() else ""


def _as_address(value: object) -> str:
    if not isinstance(value, str) or len(value) > 254:
        return ""
    try:
        validate_email(value)
    except ValidationError:
        return ""
    return value.lower()
