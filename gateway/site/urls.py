from django.urls import include, path

API = "api/v1/"

urlpatterns = [
    path("", include("gateway.console.urls")),
    path("", include("gateway.console.signin.urls")),
    path("", include("gateway.oauth.urls")),
    path("", include("gateway.site.health")),
    path(API, include("gateway.api.urls")),
]
