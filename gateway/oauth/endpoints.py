"""What clients call without a browser: metadata, registration, tokens and sign-out."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.core import ratelimit
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from oauth2_provider.oauth2_backends import get_oauthlib_core

from gateway.config.fields import CLASSES

from . import clients, resource, scopes
from .clients import AUTH_METHODS

View = Callable[..., HttpResponse]


def endpoint(method: str) -> Callable[[View], View]:
    """None of these reads a cookie, so any origin may call them: some clients are web pages."""

    def decorate(view: View) -> View:
        @csrf_exempt
        @wraps(view)
        def respond(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if request.method == "OPTIONS":
                response = HttpResponse(status=204)
                response["Access-Control-Allow-Headers"] = "Authorization, *"
            elif request.method == method:
                response = view(request, **kwargs)
            else:
                response = HttpResponseNotAllowed([method, "OPTIONS"])
            response["Access-Control-Allow-Origin"] = "*"
            response["Cache-Control"] = "no-store"
            return response

        return respond

    return decorate


@endpoint("GET")
def protected_resource(request: HttpRequest, slash: str = "") -> HttpResponse:
    """RFC 9728. Clients insist that `resource` is the very address they were given."""
    servers = [settings.PUBLIC_URL]
    if settings.OAUTH.jwt_issuer:
        servers.insert(0 if settings.OAUTH.jwt_preferred else 1, settings.OAUTH.jwt_issuer)
    return JsonResponse(
        {
            "resource": resource.canonical() + slash,
            "resource_name": "Counterseal",
            "authorization_servers": servers,
            "scopes_supported": scopes.advertised(),
            "bearer_methods_supported": ["header"],
        }
    )


@endpoint("GET")
def authorization_server(request: HttpRequest) -> HttpResponse:
    """RFC 8414."""
    names = ["authorization", "token", "revocation"]
    names += ["registration"] if settings.OAUTH.oauth_registration else []
    return JsonResponse(
        {
            "issuer": settings.PUBLIC_URL,
            **{f"{n}_endpoint": settings.PUBLIC_URL + reverse(f"oauth_{n}") for n in names},
            "scopes_supported": CLASSES,
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": settings.OAUTH.oauth_client_documents,
        }
    )


@endpoint("POST")
def registration(request: HttpRequest) -> HttpResponse:
    if not settings.OAUTH.oauth_registration:
        return _error("access_denied", "Dynamic client registration is turned off.", 403)
    if not ratelimit.consume(request, action="register_client"):
        refusal = _error("too_many_requests", "Too many registrations from this address.", 429)
        refusal["Retry-After"] = "60"
        return refusal
    body = request.read(clients.MAX_BYTES + 1)
    if len(body) > clients.MAX_BYTES:
        return _error("invalid_client_metadata", f"The body is over {clients.MAX_BYTES} bytes.")
    try:
        return JsonResponse(clients.register(json.loads(body)), status=201)
    except (ValueError, RecursionError):
        return _error("invalid_client_metadata", "The body is not JSON.")
    except clients.InvalidMetadata as error:
        return _error(error.code, str(error))


@endpoint("POST")
def token(request: HttpRequest) -> HttpResponse:
    if refusal := _malformed(request, "grant_type"):
        return refusal
    if request.POST["grant_type"] not in ("authorization_code", "refresh_token"):
        return _error("unsupported_grant_type", "Use authorization_code or refresh_token.")
    if not all(map(resource.is_ours, request.POST.getlist("resource"))):
        return _error("invalid_target", f"The only resource is {resource.canonical()}.")
    try:
        _, headers, body, status = get_oauthlib_core().create_token_response(request)
    except ObjectDoesNotExist:
        # The toolkit reads a code several times, and a revocation can remove it in between.
        return _error("invalid_grant", "The code is no longer valid.")
    return HttpResponse(
        body, status=status, headers={"Content-Type": "application/json", **headers}
    )


@endpoint("POST")
def revocation(request: HttpRequest) -> HttpResponse:
    if refusal := _malformed(request, "token"):
        return refusal
    _, headers, body, status = get_oauthlib_core().create_revocation_response(request)
    return HttpResponse(body, status=status, headers=headers)


def _malformed(request: HttpRequest, required: str) -> HttpResponse | None:
    if request.META.get("QUERY_STRING") or required not in request.POST:
        return _error("invalid_request", f"Send a form with {required}, and no query string.")
    if not request.headers.get("Authorization", "").isascii():
        return _error("invalid_request", "The Authorization header is not ASCII.")
    for name, values in request.POST.lists():
        repeated = len(values) > 1 and name != "resource"
        if repeated or not all(value.isprintable() and len(value) <= 2000 for value in values):
            return _error("invalid_request", "A parameter is repeated, too long or not text.")
    return None


def _error(code: str, description: str, status: int = 400) -> HttpResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status)
