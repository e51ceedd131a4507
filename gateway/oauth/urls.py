from django.urls import path

from . import consent, endpoints

RESOURCE = ".well-known/oauth-protected-resource"

urlpatterns = [
    path(RESOURCE, endpoints.protected_resource),
    path(f"{RESOURCE}/mcp", endpoints.protected_resource),
    path(f"{RESOURCE}/mcp/", endpoints.protected_resource, {"slash": "/"}),
    path(".well-known/oauth-authorization-server", endpoints.authorization_server),
    path("oauth/authorize", consent.authorize, name="oauth_authorization"),
    path("oauth/token", endpoints.token, name="oauth_token"),
    path("oauth/register", endpoints.registration, name="oauth_registration"),
    path("oauth/revoke", endpoints.revocation, name="oauth_revocation"),
]
