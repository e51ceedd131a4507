"""What the console's views have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.console import access
from gateway.console.access import MemberView, View
from gateway.identity import tokens
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, Token
from gateway.policy.refusals import Refusal

READ, CHANGE = ("GET", "HEAD"), ("POST",)
FORM = READ + CHANGE


def page(
    methods: tuple[str, ...], roles: tuple[str, ...] = ("admin",)
) -> Callable[[MemberView], View]:
    def decorate(view: MemberView) -> View:
        @access.member(*roles)
        @require_http_methods(list(methods))
        @wraps(view)
        def checked(request: HttpRequest, caller: Caller, **path: Any) -> HttpResponseBase:
            if not all(str(part).isprintable() for part in path.values()):
                raise Http404
            try:
                return view(request, caller, **path)
            except Refusal as refusal:
                raise PermissionDenied(refusal.reason) from None

        return checked

    return decorate


def show(
    request: HttpRequest, caller: Caller, template: str, *, status: int = 200, **context: Any
) -> HttpResponse:
    if (form := context.get("form")) and form.errors:
        status = 400
    context["caller"] = caller
    return render(request, f"admin_pages/{template}.html", context, status=status)


def signed_in_lately(caller: Caller) -> bool:
    return bool(caller.authentication and caller.authentication.recent)


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


@contextmanager
def mistakes_on(form: forms.Form) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        form.add_error(None, str(mistake))


@contextmanager
def mistakes_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        messages.error(request, _("Nothing was changed. %(why)s") % {"why": mistake})


def everyone(caller: Caller) -> QuerySet[Membership]:
    """Revoked people too."""
    found = Membership.objects.filter(workspace=caller.workspace)
    return found.select_related("user", "workspace").order_by("user__username")


def names(caller: Caller) -> dict[str, str]:
    """By id."""
    return dict(everyone(caller).values_list("user", "user__username"))


def live_tokens(caller: Caller) -> QuerySet[Token]:
    return tokens.in_force(caller.workspace).order_by("agent__name", "created_at")
