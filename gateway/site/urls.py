from django.urls import include, path

API = "api/v1/"

handler500 = "gateway.site.error_pages.server_error"

urlpatterns = [
    path("", include("gateway.console.urls")),
    path("", include("gateway.console.signin.urls")),
    path("", include("gateway.console.devices.urls")),
    path("", include("gateway.oauth.urls")),
    path("", include("gateway.site.health")),
    path("", include("gateway.site.attestation_keys")),
    path(API, include("gateway.api.urls")),
]
