"""A person's own devices. `subscribe` and `check` answer push.js."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.notifications.models import Device, Message
from gateway.notifications.push import devices, notes, payloads, subscriptions
from gateway.oauth import account_events

from . import naming


@dataclass(frozen=True)
class Row:
    device: Device
    here: bool
    until: datetime | None
    # Its error is for admins: it can say what a name resolves to inside the network.
    latest: Message | None


@require_safe
@member()
def listing(request: HttpRequest, caller: Caller) -> HttpResponse:
    rows = [
        Row(
            device,
            here=device.session_key == request.session.session_key,
            until=devices.signed_in_until(device),
            latest=devices.latest_push(device),
        )
        for device in devices.of(caller.user_id)
    ]
    return render(request, "devices/list.html", {"rows": rows, "most": devices.MOST})


@require_POST
@member()
def subscribe(request: HttpRequest, caller: Caller) -> HttpResponse:
    given = (request.POST.get(name, "") for name in ("endpoint", "p256dh", "auth"))
    label = naming.label(request.headers.get("User-Agent", ""))
    try:
        subscription = subscriptions.checked(*given)
        device, is_new = devices.add(caller.user_id, _sign_in(request), subscription, label)
    except Mistake as mistake:
        return JsonResponse({"reason": str(mistake)}, status=400)
    if is_new:
        account_events.record(caller.user_id, "push.enabled", name=device.id)
    return JsonResponse({"device": device.id}, status=201 if is_new else 200)


@require_POST
def check(request: HttpRequest) -> HttpResponse:
    """It needs no role, since whoever signs in ends the last person's push in this browser."""
    if not isinstance(user := request.user, User):
        return JsonResponse({"reason": _("Sign in first.")}, status=403)
    device = devices.resume(user.pk, _sign_in(request), request.POST.get("endpoint", ""))
    return JsonResponse({"device": device and device.id, "waiting": payloads.waiting(user.pk)})


@require_POST
@member()
def send_test(request: HttpRequest, caller: Caller, device_id: str) -> HttpResponse:
    device = devices.of(caller.user_id).filter(pk=device_id).first()
    if device and devices.signed_in_until(device):
        notes.tell(caller.user_id, "push_test", device_id=device.id)
        messages.success(request, _("A test is on its way."))
    else:
        messages.error(request, _("That device no longer takes push."))
    return redirect("devices")


@require_POST
@member()
def remove(request: HttpRequest, caller: Caller, device_id: str) -> HttpResponse:
    removed, _by_model = devices.of(caller.user_id).filter(pk=device_id).delete()
    if removed:
        account_events.record(caller.user_id, "push.disabled", name=device_id)
        messages.success(request, _("That device gets no more pushes."))
    else:
        messages.info(request, _("That device is not among yours any more."))
    return redirect("devices")


def _sign_in(request: HttpRequest) -> str:
    assert request.session.session_key
    return request.session.session_key
