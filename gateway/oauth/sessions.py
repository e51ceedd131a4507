"""How the person in a browser proved who they are, and how lately."""

import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from allauth.account.authentication import get_authentication_records
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from gateway.identity.callers import Authentication

from .models import BrowserSession

SECOND_FACTORS = {"totp": "totp", "webauthn": "passkey", "recovery_codes": "recovery_code"}


def authentication(request: HttpRequest) -> Authentication:
    steps = get_authentication_records(request, request.user)
    if is_mfa_enabled(request.user):
        # Someone who has a second factor is not vouched for by their password alone.
        proofs = [step for step in steps if step["method"] == "mfa"]
        second_factor = bool(proofs)
    else:
        proofs = [step for step in steps if step["method"] != "mfa"][-1:]
        second_factor = any(step.get("with_second_factor") for step in proofs)
    return Authentication(
        methods=tuple(dict.fromkeys(_methods(steps))),
        second_factor=second_factor,
        recent=any(time.time() - step["at"] < settings.RECENT_SIGN_IN_SECONDS for step in proofs),
    )


def step_up_url(request: HttpRequest, next: str) -> str:
    """The page that makes this sign-in recent again, and then returns to `next`."""
    return f"{reverse('account_reauthenticate')}?{urlencode({'next': next})}"


def end_all(user_id: str) -> None:
    BrowserSession.objects.filter(user_id=user_id).delete()


def _methods(steps: list[dict[str, Any]]) -> Iterator[str]:
    for step in steps:
        yield SECOND_FACTORS[step["type"]] if step["method"] == "mfa" else step["method"]
        if step.get("with_second_factor"):
            yield "provider_second_factor"
