from dataclasses import asdict

from django.http import HttpRequest, JsonResponse
from django.urls import path

from . import metrics, readiness


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    """Public, so it names no path and no workspace."""
    report = readiness.examine()
    return JsonResponse(asdict(report), status=503 if report.problems else 200)


urlpatterns = [path("healthz", alive), path("readyz", ready), path("metrics", metrics.view)]
