from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import include, path

API = "api/v1/"

urlpatterns = [
    path("", include("gateway.console.urls")),
    path("", include("gateway.console.signin.urls")),
    path("", include("gateway.oauth.urls")),
    path("", include("gateway.site.health")),
]


def add_api(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(f"/{API}"):
            request.urlconf = "gateway.site.api_urls"
        return get_response(request)

    return middleware
