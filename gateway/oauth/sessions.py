"""How the person in a browser proved who they are, and how lately."""

import time
from typing import Any
from urllib.parse import urlencode

from allauth.account.authentication import get_authentication_records
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from gateway.identity.callers import Authentication

SECOND_FACTORS = {"totp": "totp", "webauthn": "passkey", "recovery_codes": "recovery_code"}


def authentication(request: HttpRequest) -> Authentication:
    steps = get_authentication_records(request, request.user)
    second = [step for step in steps if step["method"] == "mfa"]
    # Someone who has a second factor is not vouched for by their password alone.
    proofs = second if is_mfa_enabled(request.user) else steps
    return Authentication(
        methods=tuple(dict.fromkeys(map(_method, steps))),
        second_factor=bool(second),
        recent=any(time.time() - step["at"] < settings.RECENT_SIGN_IN_SECONDS for step in proofs),
    )


def step_up_url(request: HttpRequest, next: str) -> str:
    """The page that makes this sign-in recent again, and then returns to `next`."""
    return f"{reverse('account_reauthenticate')}?{urlencode({'next': next})}"


def _method(step: dict[str, Any]) -> str:
    return SECOND_FACTORS[step["type"]] if step["method"] == "mfa" else str(step["method"])
