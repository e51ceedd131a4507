"""Two ways in, never both: a request with a bearer token is an agent's, whatever its cookies."""

from django.http import HttpRequest
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.request import Request

from gateway.catalog import rulebook
from gateway.connectors import runtime
from gateway.identity import callers, credentials
from gateway.identity.callers import Caller
from gateway.identity.models import User
from gateway.oauth import sessions
from gateway.operations.call.incoming import asked_by
from gateway.operations.checks import visibility
from gateway.operations.intake import authentication
from gateway.operations.records import rate_limit, recording
from gateway.policy.refusals import Code, Refusal, not_found


class AgentToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Caller] | None:
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if (caller := credentials.authenticate(bearer.strip())) is None:
            runtime.run(authentication.turn_away(bearer.strip()))
            raise exceptions.AuthenticationFailed("The token is not valid.")
        try:
            rate_limit.count(
                caller, rulebook.current(caller.workspace).document.limits.calls_per_minute
            )
        except rate_limit.TooFast as refusal:
            runtime.run(recording.refused(caller, refusal, {}))
            raise exceptions.Throttled(refusal.retry_after) from None
        runtime.run(recording.allowed(caller, {**asked_by(caller), "what": "api"}))
        return User.objects.get(pk=caller.user_id), caller

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BrowserSession(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        try:
            found = super().authenticate(request)
        except exceptions.PermissionDenied:
            _record_refusal(request._request, Refusal(Code.CSRF, ""))
            raise
        if found is None and request.method not in ("GET", "HEAD", "OPTIONS"):
            runtime.run(authentication.turn_away(""))
        return found


def caller_in(request: Request, workspace: str) -> Caller:
    if (caller := _member(request, workspace)) is None:
        raise Refusal(Code.NOT_FOUND, "There is no such workspace.")
    return caller


def caller_for(request: Request, operation_id: str) -> Caller:
    if (caller := _member(request, visibility.workspace_of(operation_id))) is None:
        _record_refusal(request._request, refusal := not_found())
        raise refusal
    return caller


def _member(request: Request, workspace: str | None) -> Caller | None:
    """A token has its own workspace; a person is whatever they are in the one that is named."""
    if isinstance(request.auth, Caller):
        return request.auth
    signed_in = sessions.authentication(request._request)
    return callers.in_browser(request.user, workspace or "", authentication=signed_in)


def _record_refusal(request: HttpRequest, refusal: Refusal) -> None:
    """No workspace is known yet, so it goes to the person's own."""
    assert isinstance(request.user, User)
    for member in request.user.memberships.filter(revoked_at=None):
        recording.refused_now(callers.as_caller(member), refusal, what="api")


class _AgentTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = AgentToken
    name = "agentToken"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class _BrowserSessionScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BrowserSession
    name = "browserSession"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": "sessionid"}
