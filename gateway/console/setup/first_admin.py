"""Where the link that `serve` prints leads."""

from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from gateway.console.signin.forms import NewAccount
from gateway.identity.errors import Mistake
from gateway.oauth import first_admin


@never_cache
@sensitive_post_parameters("password")
@require_http_methods(["GET", "POST"])
def create(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link changes nothing: terminals and chat programs open links to preview them."""
    if not ratelimit.consume(request, action="signup"):
        return render(request, "429.html", status=429)
    if not first_admin.is_open(secret):
        return _closed(request)
    form = NewAccount(request.POST if request.method == "POST" else None)
    if form.is_valid():
        user = form.user()
        try:
            first_admin.create(secret, user)
        except Mistake as error:
            if not first_admin.is_open(secret):
                return _closed(request)
            form.add_error("login", str(error))
        except IntegrityError:
            form.add_error("login", _("That name was taken just now."))
        else:
            record_authentication(request, user, "password")
            response: HttpResponse = perform_login(request, user, redirect_url=reverse("setup"))
            return response
    status = 400 if form.errors else 200
    return render(request, "setup/first_admin.html", {"form": form}, status=status)


def _closed(request: HttpRequest) -> HttpResponse:
    needed = first_admin.is_needed()
    # Back, or a reload, in the browser that made the admin.
    if request.user.is_authenticated and not needed and request.method == "GET":
        return redirect("/")
    return render(request, "setup/link_closed.html", {"needed": needed}, status=404)
