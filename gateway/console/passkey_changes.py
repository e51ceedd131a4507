"""Around django-allauth's pages that add and remove a passkey."""

from functools import wraps
from hashlib import sha256
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _

from gateway.operations.control import enrolment

from . import signing
from .access import View


def signed(view: View) -> View:
    """Someone who signs always must sign the change. `pk` is the passkey that is removed."""

    @wraps(view)
    def guarded(request: HttpRequest, **path: Any) -> HttpResponseBase:
        def change() -> HttpResponseBase:
            # Not only POST: Django's DeleteView also answers DELETE, and its FormView PUT.
            if request.method not in ("GET", "HEAD") and (person := request.user.pk):
                if "pk" in path:
                    subject, about = {"remove_passkey": str(path["pk"])}, _("Remove a passkey.")
                else:
                    new = sha256(request.POST.get("credential", "").encode()).hexdigest()
                    subject, about = {"add_passkey": new}, _("Add the new passkey.")
                enrolment.require_consent(person, subject, about)
            return view(request, **path)

        return signing.answer(request, change)

    return guarded
