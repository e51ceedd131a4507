"""A person's signing keys, and their choice to sign always."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from approvals.models import SigningKey
from audit import assertions
from gateway.console import signing
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.checks import passkeys
from gateway.operations.control import enrolment


@require_http_methods(["GET", "HEAD", "POST"])
@member()
def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.method == "POST":
        return _choose(request, caller)
    keys = SigningKey.objects.filter(workspace=caller.workspace, person=caller.user_id)
    page = {
        "keys": [(key, assertions.fingerprint(key.public_key)) for key in keys.order_by("pk")],
        "can_sign": any(key.removed_at is None for key in keys),
        "always": passkeys.signs_always(caller.user_id),
        "elsewhere": signing.elsewhere(request, request.path),
    }
    return render(request, "signing/keys.html", page)


@require_safe
@member()
def download(request: HttpRequest, caller: Caller) -> HttpResponse:
    keys = enrolment.public_keys(caller.workspace, caller.user_id) or "# No passkey yet.\n"
    saved_as = {"Content-Disposition": 'attachment; filename="approver-keys.txt"'}
    return HttpResponse(keys, content_type="text/plain; charset=utf-8", headers=saved_as)


def _choose(request: HttpRequest, caller: Caller) -> HttpResponse:
    on = request.POST.get("always") == "on"
    try:
        enrolment.set_always(caller, on)
    except Mistake as mistake:
        messages.error(request, str(mistake))
    else:
        said = _("You sign every approval.") if on else _("You sign where a rule demands it.")
        messages.success(request, said)
    return redirect("signing")
