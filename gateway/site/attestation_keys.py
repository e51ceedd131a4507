"""The public key with which a target checks that a write was approved."""

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_safe

from gateway.connectors import attestation


@require_safe
def key_set(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"keys": [attestation.signer().public_key]})


urlpatterns = [path(".well-known/jwks.json", key_set)]
