"""Any form can turn out to need a signature. A page then asks for it, and sends the form again."""

import base64
import json
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals.models import Operation
from approvals.preview import money
from approvals.types import Json
from gateway.identity import callers
from gateway.oauth import sessions
from gateway.operations.checks import passkeys, signatures
from gateway.operations.checks.signatures import Unsigned, UnsignedChange
from gateway.operations.checks.statements import Wanted
from gateway.operations.records import recording
from gateway.operations.reports import review
from gateway.policy.refusals import Code
from gateway.vault.keyring import Damaged

FIELD, HELD = "signature", "held_form"
# A signature is one way to meet these, and a fresh sign-in another.
STEP_UPS = (Code.REAUTHENTICATE, Code.SECOND_FACTOR)


def answer(request: HttpRequest, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Runs the view with the signature that came with the form, if one did."""
    offered = request.POST.get(FIELD, "")
    if HELD in request.POST:
        request.POST = _opened(request)  # type: ignore[assignment]
    try:
        with signatures.offering(offered):
            return view()
    except UnsignedChange as change:
        refusal, wanted = change.refusal, change.refusal.wanted
        if offered and (caller := callers.in_browser(wanted.person, wanted.workspace)):
            recording.refused_now(caller, refusal, what="sign")
        return ask(request, refusal, back="/", about=change.about)


def ask(
    request: HttpRequest, refusal: Unsigned, *, back: str, about: Sequence[str] = ()
) -> HttpResponse:
    """Without `about` it is for approvals, which the person has just read."""
    refused = refusal.code == Code.SIGNATURE_INVALID
    page = {
        "reason": refusal.reason,
        "refused": refused,
        "about": about or _approvals(refusal.wanted),
        "at_once": not (about or refused or "unsigned" in request.POST),
        "challenge": json.dumps(refusal.wanted.challenge()),
        "held": _sealed(request),
        "elsewhere": elsewhere(request, back),
        "step_up": refusal.code in STEP_UPS and sessions.step_up_url(request, back),
        "back": back,
    }
    return render(request, "signing/ask.html", page, status=403)


def elsewhere(request: HttpRequest, path: str) -> str:
    """The address to open instead, if nothing can be signed under this request's host name."""
    origin = passkeys.origin()
    return origin + path if origin and request.get_host() != urlsplit(origin).netloc else ""


def _approvals(wanted: Wanted) -> list[str]:
    reader = callers.in_browser(wanted.person, wanted.workspace)

    def described(subject: Json) -> str:
        operation = Operation.objects.get(pk=subject.get("operation") or subject["standing_on"])
        summary = review.summary(reader, operation) if reader else operation.tool
        if "operation" in subject:
            return summary
        most = subject["max_amount_minor"]
        total = "" if most is None else f", {money.text(most, subject['currency'])}"
        words = _("A standing approval (at most %(uses)d calls%(total)s) for calls like: %(call)s")
        return words % {"uses": subject["max_uses"], "total": total, "call": summary}

    return list(map(described, wanted.subjects))


def _sealed(request: HttpRequest) -> str:
    """Encrypted, because the form may hold a target's secret, which no page shows again."""
    form = request.POST.copy()
    form.pop(FIELD, None)
    sealed = settings.KEYRING.seal(form.urlencode().encode(), context=_context(request))
    return base64.urlsafe_b64encode(sealed).decode()


def _opened(request: HttpRequest) -> QueryDict:
    try:
        sealed = base64.urlsafe_b64decode(request.POST.get(HELD, ""))
        return QueryDict(settings.KEYRING.open(sealed, context=_context(request)))
    except (ValueError, Damaged):
        raise BadRequest("This form is not the one that was to be signed.") from None


def _context(request: HttpRequest) -> str:
    return f"a form of {request.user.pk} for {request.path}"
