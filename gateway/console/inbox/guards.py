"""What the views of one operation share."""

from collections.abc import Callable
from functools import wraps

from allauth.mfa.utils import is_mfa_enabled
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals import ids
from gateway.console import signing
from gateway.console.access import View, caller_in, member
from gateway.identity.callers import Caller
from gateway.identity.models import User
from gateway.oauth import sessions
from gateway.operations.actions import decisions
from gateway.operations.checks import signatures, visibility
from gateway.operations.checks.signatures import Unsigned
from gateway.policy.refusals import Code, Refusal
from gateway.vault.keyring import Damaged

OperationView = Callable[[HttpRequest, Caller, str], HttpResponseBase]


def url(operation_id: str) -> str:
    return f"/operations/{operation_id}/"


def operation_view(view: OperationView) -> View:
    """Acts in the operation's own workspace, so that a link works from any other."""

    @member()
    @wraps(view)
    def guarded(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponseBase:
        if not ids.is_operation(operation_id):
            raise Http404
        workspace = visibility.workspace_of(operation_id)
        if workspace and workspace != caller.workspace:
            caller = caller_in(request, workspace) or caller
        try:
            return view(request, caller, operation_id)
        except Refusal as refusal:
            if refusal.code == Code.NOT_FOUND:
                raise Http404 from None
            return turned_down(request, refusal, url(operation_id))
        except Damaged:
            page = {"operation": visibility.find(caller, operation_id)}
            return render(request, "inbox/damaged.html", page, status=409)

    return guarded


def action(view: OperationView) -> View:
    """Opening its address does nothing but lead to the review page."""

    @operation_view
    @wraps(view)
    def posted(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponseBase:
        if request.method != "POST":
            return redirect(url(operation_id))
        return view(request, caller, operation_id)

    return posted


def needs_step_up(refusal: Refusal) -> bool:
    return refusal.code in signing.STEP_UPS or isinstance(refusal, Unsigned)


def turned_down(request: HttpRequest, refusal: Refusal, back: str) -> HttpResponse:
    if isinstance(refusal, Unsigned):
        return signing.ask(request, refusal, back=back)
    if refusal.code == Code.SECOND_FACTOR and _has_only_a_password(request):
        advice = _("%(why)s You have none yet: add one here, then go back to the inbox.")
        messages.warning(request, advice % {"why": refusal.reason})
        return redirect("mfa_index")
    if needs_step_up(refusal):
        messages.warning(request, refusal.reason)
        return redirect(sessions.step_up_url(request, back))
    messages.error(request, refusal.reason)
    return redirect(back)


def sign_together(
    request: HttpRequest, caller: Caller, chosen: dict[str, str]
) -> HttpResponse | None:
    """The page that asks for one signature over a batch, unless it needs none or has it."""
    wanted = None if signatures.is_offered() else decisions.signature_for_all(caller, chosen)
    if wanted is None:
        return None
    why = _("One touch signs all of these.")
    refusal = Unsigned(Code.SIGNATURE_REQUIRED, why, wanted)
    return signing.ask(request, refusal, back=request.get_full_path())


def _has_only_a_password(request: HttpRequest) -> bool:
    """Confirming it would lead back to the same refusal."""
    user = request.user
    return isinstance(user, User) and user.has_usable_password() and not is_mfa_enabled(user)


def typed(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, "").replace("\r\n", "\n").strip()
