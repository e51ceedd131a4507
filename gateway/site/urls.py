from django.urls import include, path

urlpatterns = [
    path("", include("gateway.console.urls")),
    path("", include("gateway.console.signin.urls")),
    path("", include("gateway.oauth.urls")),
    path("", include("gateway.site.health")),
    path("api/v1/", include("gateway.api.urls")),
]
