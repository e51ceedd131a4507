"""A client's request for consent: checked, then answered with a code or a refusal."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.http import QueryDict
from oauth2_provider.models import Application
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauth2_provider.settings import oauth2_settings
from oauthlib.common import add_params_to_uri

from audit import chain, events
from gateway.identity import tokens
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership

from . import clients, resource, scopes


@dataclass(frozen=True)
class Ask:
    """A known client and one of its own redirect addresses. Only these can be answered."""

    application: Application
    redirect_uri: str
    query: QueryDict

    @property
    def classes(self) -> list[str]:
        return scopes.asked_for(self.query.get("scope", ""))

    @property
    def redirect_host(self) -> str:
        parts = urlsplit(self.redirect_uri)
        return parts.netloc if parts.scheme in ("http", "https") else self.redirect_uri

    def fault(self) -> tuple[str, str] | None:
        """An OAuth error code and its description."""
        if self.query.get("response_type") != "code":
            return "unsupported_response_type", "The response_type must be code."
        challenge = re.fullmatch(r"[A-Za-z0-9_-]{43}", self.query.get("code_challenge", ""))
        if not challenge or self.query.get("code_challenge_method") != "S256":
            return "invalid_request", "A PKCE code_challenge with the method S256 is required."
        # Clients of revision 2025-03-26 name no resource. Their tokens are bound to ours anyway.
        if not all(map(resource.is_ours, self.query.getlist("resource"))):
            return "invalid_target", f"The only resource is {resource.canonical()}."
        return None

    def refusal(self, code: str, description: str) -> str:
        answer = {"error": code, "error_description": description, **self._state()}
        return _from_us(add_params_to_uri(self.redirect_uri, answer.items()))

    def grant(
        self, member: Membership, agent: str, classes: Iterable[str], *, lasting: bool = False
    ) -> str:
        """Lend the operator's authority, and return the address that carries the code.

        With `lasting`, a refresh that only repeats this request's scope keeps all these classes.
        """
        query = {
            "response_type": "code",
            "client_id": self.application.client_id,
            "redirect_uri": self.redirect_uri,
            "code_challenge": self.query["code_challenge"],
            "code_challenge_method": "S256",
            **self._state(),
        }
        with chain.writing(member.workspace_id):
            token = tokens.lend(
                member,
                agent,
                classes=classes,
                name=self.application.name,
                # It lapses with the code, unless the client comes for its tokens.
                lifetime=timedelta(seconds=oauth2_settings.AUTHORIZATION_CODE_EXPIRE_SECONDS),
                kind="oauth",
                actor=member.user_id,
            )
            events.record(
                member.workspace_id,
                "oauth.consented",
                actor=member.user_id,
                operator=member.user_id,
                agent=agent,
                token=token.id,
                classes=token.classes,
                name=self.application.client_id,
                what=self.redirect_host,
            )
            headers, _, _ = get_oauthlib_core().server.create_authorization_response(
                f"/?{urlencode(query)}",
                scopes=token.classes,
                credentials={
                    "user": member.user,
                    "lent": token,
                    "known_scopes": [" ".join(self.classes)] if lasting else [],
                    "resource": [resource.canonical()],
                },
            )
        return _from_us(headers["Location"])

    def _state(self) -> dict[str, str]:
        return {"state": state} if (state := self.query.get("state")) else {}


def client_id(query: QueryDict) -> str:
    for name, values in query.lists():
        repeated = len(values) > 1 and name != "resource"
        if repeated or not all(value.isprintable() and len(value) <= 4000 for value in values):
            raise Mistake("A parameter of the request is repeated, too long or not text.")
    if not 0 < len(named := query.get("client_id", "")) <= 255:
        raise Mistake("The request needs a client_id of at most 255 characters.")
    if named.startswith("https://") and not settings.OAUTH.oauth_client_documents:
        raise Mistake("Client metadata documents are turned off here; the client must register.")
    return named


def read(query: QueryDict) -> Ask:
    application = Application.objects.filter(client_id=client_id(query)).first()
    if application is None:
        raise Mistake("This client is not registered. Clear its saved sign-in and connect again.")
    registered = application.redirect_uris.split()
    uri = query.get("redirect_uri", registered[0] if len(registered) == 1 else "")
    if not (clients.may_redirect_to(uri) and application.redirect_uri_allowed(uri)):
        raise Mistake("The redirect_uri is not one that this client registered.")
    return Ask(application, uri, query)


def _from_us(location: str) -> str:
    """RFC 9207: every answer names its issuer."""
    return str(add_params_to_uri(location, [("iss", settings.PUBLIC_URL)]))
