from django.urls import path

from . import consent, endpoints

RESOURCE = ".well-known/oauth-protected-resource"
SERVER = ".well-known/oauth-authorization-server"

urlpatterns = [
    path(RESOURCE, endpoints.protected_resource),
    path(f"{RESOURCE}/", endpoints.protected_resource),
    path(f"{RESOURCE}/mcp", endpoints.protected_resource),
    path(f"{RESOURCE}/mcp/", endpoints.protected_resource, {"slash": "/"}),
    path(SERVER, endpoints.authorization_server),
    # A URL parser gives a bare issuer the path "/", and some clients then append it.
    path(f"{SERVER}/", endpoints.authorization_server),
    path("oauth/authorize", consent.authorize, name="oauth_authorization"),
    path("oauth/token", endpoints.token, name="oauth_token"),
    path("oauth/register", endpoints.registration, name="oauth_registration"),
    path("oauth/revoke", endpoints.revocation, name="oauth_revocation"),
    # The defaults of MCP 2025-03-26, which some hosted clients use whatever the metadata says.
    path("authorize", consent.authorize),
    path("token", endpoints.token),
    path("register", endpoints.registration),
]
