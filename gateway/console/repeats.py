"""Middleware by which a form acts once: a double tap or a reload gets the first answer.

An answer can hold a new token. It is kept encrypted under a key made from the form as it was
sent, with its random mark, which only the browser keeps.
"""

import base64
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.base import BaseStorage
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.html import escape
from django.utils.translation import gettext as _

from gateway.oauth.session_store import SessionStore

Handler = Callable[[HttpRequest], HttpResponseBase]

FIELD = "once"
# A repeat within this time is a double tap, whose browser may have dropped the first answer.
TAP_SECONDS = 10
# How long a repeat waits for the first answer.
PATIENCE_SECONDS = 60
_UNANSWERED = b""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    page: str
    messages: list[tuple[int, str]]
    user: str | None
    # The sign-in's cookie before and after: signing in changes it.
    cookies: tuple[str | None, str | None]
    at: float


def middleware(get_response: Handler) -> Handler:
    def once(request: HttpRequest) -> HttpResponseBase:
        if not request.POST.get(FIELD):
            return get_response(request)
        key, cipher = _identify(request)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not cache.add(key, _UNANSWERED, settings.SESSION_COOKIE_AGE):
            if sealed := cache.get(key):
                return _repeat(request, Answer(**json.loads(cipher.decrypt(sealed))))
            if time.monotonic() > deadline:
                return _cannot_repeat(request)
            time.sleep(0.1)
        response = get_response(request)
        if isinstance(response, HttpResponse) and _may_have_acted(response):
            answer = json.dumps(asdict(_answer(request, response)))
            cache.set(key, cipher.encrypt(answer.encode()), settings.SESSION_COOKIE_AGE)
        else:
            cache.delete(key)
        return response

    return once


def _identify(request: HttpRequest) -> tuple[str, Fernet]:
    """The same form with other values, or by another button, is no repeat."""
    files = [(file.name, file.size) for file in request.FILES.dict().values()]  # type: ignore[union-attr]
    sent = json.dumps([request.path, sorted(request.POST.lists()), files])
    name, key = (salted_hmac(f"form {use}", sent, algorithm="sha256") for use in ("name", "key"))
    return f"form:{name.hexdigest()}", Fernet(base64.urlsafe_b64encode(key.digest()))


def _may_have_acted(response: HttpResponse) -> bool:
    """One that was refused, or that waits for proof of who is there, can be sent again."""
    proofs = reverse("account_reauthenticate"), reverse("mfa_reauthenticate")
    refused = 400 <= response.status_code < 500 or response.get("Location", "").startswith(proofs)
    return not refused and "Content-Disposition" not in response


def _answer(request: HttpRequest, response: HttpResponse) -> Answer:
    before, after = _cookie(request), request.session.session_key
    if after and after != before:
        request.session.save()  # before a repeat can take it up
    return Answer(
        status=response.status_code,
        headers=dict(response.items()),
        page=response.content.decode(),
        messages=_waiting_messages(request) if "Location" in response else [],
        user=request.user.pk,
        cookies=(before, after),
        at=time.time(),
    )


def _repeat(request: HttpRequest, first: Answer) -> HttpResponse:
    tapped_twice = time.time() - first.at < TAP_SECONDS
    before, after = first.cookies
    if tapped_twice and _cookie(request) == before != after and _is_open(after):
        request.session = SessionStore(after)
        request.session.modified = True
        rotate_token(request)
    elif request.user.pk != first.user or _cookie(request) not in first.cookies:
        return _cannot_repeat(request)
    said, page = list(first.messages), first.page
    note = _("This form was sent before. Nothing was done again, and this is the old answer.")
    if tapped_twice:
        # Only the browser can tell a quick reload from a double tap. base.js then shows the note.
        page = page.replace('id="repeated" ', f'id="repeated" data-note="{escape(note)}" ', 1)
    else:
        if "Location" in first.headers:
            said.insert(0, (messages.INFO, note))
        page = page.replace('id="repeated" hidden>', f'id="repeated">{escape(note)}', 1)
    waiting = _waiting_messages(request)
    for level, text in said:
        if (level, text) not in waiting:
            messages.add_message(request, level, text)
    if first.headers.get("Location", "").startswith("/"):
        return HttpResponseRedirect(first.headers["Location"], headers=first.headers)
    return HttpResponse(page, status=first.status, headers=first.headers)


def _cannot_repeat(request: HttpRequest) -> HttpResponse:
    return render(request, "shared/sent_before.html", status=409)


def _cookie(request: HttpRequest) -> str | None:
    return request.COOKIES.get(settings.SESSION_COOKIE_NAME)


def _is_open(session_key: str | None) -> bool:
    return bool(session_key and SessionStore().exists(session_key))


def _waiting_messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage = messages.get_messages(request)
    assert isinstance(storage, BaseStorage)
    waiting = [(message.level, str(message)) for message in storage]
    storage.used = False
    return waiting
