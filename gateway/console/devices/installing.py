"""What a browser needs to put the site on a home screen. Neither holds anything private."""

from pathlib import Path

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.templatetags.static import static
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control

_WORKER = Path(__file__).with_name("service-worker.js")
_PAPER = "#f6f4ef"


@cache_control(no_cache=True)
def manifest(request: HttpRequest) -> HttpResponse:
    icons = [
        {
            "src": static(f"counterseal/icons/{size}.png"),
            "sizes": f"{size}x{size}",
            "type": "image/png",
            "purpose": purpose,
        }
        for size in (192, 512)
        for purpose in ("any", "maskable")
    ]
    described = {
        "id": "/",
        "name": "Counterseal",
        "short_name": "Counterseal",
        "description": _("Review and decide what your agents ask to do."),
        "start_url": "/",
        "scope": "/",
        "display": "standalone",
        "background_color": _PAPER,
        "theme_color": _PAPER,
        "icons": icons,
    }
    return JsonResponse(described, content_type="application/manifest+json")


@cache_control(no_cache=True)
def service_worker(request: HttpRequest) -> HttpResponse:
    """Not a static file, since a worker's scope is the folder that it is served from."""
    return HttpResponse(_WORKER.read_bytes(), content_type="text/javascript; charset=utf-8")
