from django.http import HttpRequest, JsonResponse
from django.urls import path

from gateway.operations.process import database, heartbeats

from . import metrics


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    try:
        parts = {"database": True, "worker": bool(heartbeats.alive("worker"))}
    except database.UNAVAILABLE:
        parts = {"database": False, "worker": False}
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)


urlpatterns = [path("healthz", alive), path("readyz", ready), path("metrics", metrics.view)]
