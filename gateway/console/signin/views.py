"""The pages that django-allauth lacks, or that need more than a template."""

from typing import Any

from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from allauth.mfa.base.views import IndexView
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import PasswordResetConfirmView
from django.db import DataError, IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from gateway.console import workspaces
from gateway.identity.credentials import hashed
from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.oauth import account_events, company_accounts, invitations, mail_address, sessions

from .forms import Email, NewAccount


class Security(IndexView):  # type: ignore[misc]
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        linked = company_accounts.is_linked(self.request.user)
        return {**super().get_context_data(**kwargs), "linked": linked}


@never_cache
@require_http_methods(["GET", "POST"])
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link changes nothing: mail scanners open links."""
    if not ratelimit.consume(request, action="signup"):
        return render(request, "429.html", status=429)
    found = invitations.find(hashed(secret))
    if found is None:
        return render(request, "account/invitation.html", status=404)
    posted = request.method == "POST"
    form = NewAccount(request.POST if posted and request.user.is_anonymous else None)
    problem = ""
    if posted and (request.user.is_authenticated or form.is_valid()):
        user = request.user if isinstance(request.user, User) else form.user()
        try:
            invitations.accept(found, user)
        except Mistake as error:
            problem = str(error)
        except IntegrityError:
            problem = _("That name was taken just now.")
        else:
            workspaces.enter(request, found.workspace_id)
            if request.user.is_authenticated:
                return redirect("/")
            record_authentication(request, user, "password")
            response: HttpResponse = perform_login(request, user)
            return response
    context = {"invitation": found, "form": form, "problem": problem, "secret": secret}
    return render(request, "account/invitation.html", context, status=400 if posted else 200)


@never_cache
@login_required
@require_http_methods(["GET", "POST"])
def email(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    # Mail says what waits for approval, so a stolen cookie must not redirect it.
    if not sessions.authentication(request).recent:
        return redirect(sessions.step_up_url(request, request.path))
    form = Email(request.POST if request.method == "POST" else None, initial={"email": user.email})
    if form.is_valid():
        mail_address.change(user, form.cleaned_data["email"], actor=user.id)
        messages.success(request, _("Your e-mail address is saved."))
        return redirect("mfa_index")
    context = {"form": form, "linked": company_accounts.is_linked(user)}
    return render(request, "account/email.html", context, status=400 if form.errors else 200)


class Recover(PasswordResetConfirmView):
    template_name = "account/recover.html"
    success_url = reverse_lazy("account_login")

    def get_user(self, uidb64: str) -> Any:
        try:
            return super().get_user(uidb64)
        except DataError:  # PostgreSQL, on a NUL
            return None

    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        account_events.record(form.user.id, "password.changed")
        messages.success(self.request, _("Your password is set. Sign in with it."))
        return super().form_valid(form)
