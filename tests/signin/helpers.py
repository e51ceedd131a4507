import base64
import hashlib
import json
import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from allauth.account.authentication import AUTHENTICATION_METHODS_SESSION_KEY as STEPS
from allauth.mfa.totp.internal import auth as totp
from django.conf import settings
from django.test import Client, RequestFactory

from audit.models import Event
from gateway.identity import people
from gateway.identity.models import User
from gateway.oauth import sessions

PASSWORD = "correct horse battery staple"
CALLBACK = "http://127.0.0.1:7777/callback"


def person(name, *roles, workspace="default", groups=()):
    return people.add(workspace, name, password=PASSWORD, roles=roles, groups=groups, actor="test")


def attempt(name, password=PASSWORD, browser=None, **extra):
    return (browser or Client()).post(
        "/accounts/login/", {"login": name, "password": password}, **extra
    )


def signed_in(name):
    browser = Client()
    assert attempt(name, browser=browser).status_code == 302
    return browser


def who(browser):
    user = User.objects.filter(id=browser.session.get("_auth_user_id")).first()
    return user and user.username


def authentication(browser):
    request = RequestFactory().get("/")
    request.session, request.user = browser.session, User.objects.get(username=who(browser))
    return sessions.authentication(request)


def age(browser):
    """Moves each step of the sign-in an hour into the past."""
    session = browser.session
    session[STEPS] = [{**step, "at": step["at"] - 3600} for step in session[STEPS]]
    session.save()


def code_for(secret, steps_ahead=0):
    return totp.format_hotp_value(totp.hotp_value(secret, int(time.time()) // 30 + steps_ahead))


def audited(kind, workspace="default"):
    rows = Event.objects.filter(workspace=workspace, kind=kind).order_by("seq")
    return [json.loads(line) for line in rows.values_list("line", flat=True)]


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def register(**metadata):
    defaults = {
        "client_name": "Desk client",
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "none",
    }
    return Client().post("/oauth/register", defaults | metadata, content_type="application/json")


class OAuthClient:
    """Speaks the protocol by hand, so that a test can bend any parameter. None leaves one out."""

    def __init__(self, client_id=None):
        self.id = client_id or register().json()["client_id"]
        self.verifier = secrets.token_urlsafe(48)

    def url(self, **changes):
        digest = hashlib.sha256(self.verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "s 1&2",
            "scope": "read",
            "resource": f"{settings.PUBLIC_URL}/mcp",
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        return "/oauth/authorize?" + urlencode(_given(query | changes), doseq=True)

    def consent(self, browser, classes=("read",), agent="desk", form=None, **changes):
        fields = {"agent": agent, "classes": classes, "allow": "1", **(form or {})}
        return browser.post(self.url(**changes), fields)

    def code(self, browser, **options):
        return query_of(self.consent(browser, **options)["Location"])["code"]

    def exchange(self, code, **changes):
        fields = {"code": code, "code_verifier": self.verifier, "redirect_uri": CALLBACK}
        return self.post("/oauth/token", **{"grant_type": "authorization_code"} | fields | changes)

    def connect(self, browser, **options):
        return self.exchange(self.code(browser, **options)).json()

    def refresh(self, tokens, **changes):
        fields = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.post("/oauth/token", **fields | changes)

    def post(self, path, headers=None, **fields):
        body = urlencode(_given({"client_id": self.id} | fields), doseq=True)
        return Client(enforce_csrf_checks=True).post(
            path, body, content_type="application/x-www-form-urlencoded", headers=headers
        )


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}
