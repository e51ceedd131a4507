"""Reading operations, and deciding them."""

import json

from django.urls import path
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals.models import Operation
from approvals.types import Json
from gateway.identity.callers import Caller
from gateway.operations.actions import decisions
from gateway.operations.checks import signatures, visibility
from gateway.operations.records import recording
from gateway.operations.reports import envelope, listing, plans
from gateway.policy.refusals import Refusal

from . import shapes
from .authentication import caller_for, caller_in
from .errors import Problem

PROBLEMS = dict.fromkeys((400, 401, 403, 404, 429), Problem)


def _shown(caller: Caller, operation: Operation) -> Json:
    preview = plans.preview(caller, operation)
    return {**envelope.of(caller, operation), "digest": operation.digest, "preview": preview}


class Operations(APIView):
    @extend_schema(
        operation_id="list_operations",
        parameters=[shapes.Filter],
        responses={200: shapes.Page, **PROBLEMS},
    )
    def get(self, request: Request) -> Response:
        """The operations that the caller may see, newest first."""
        (query := shapes.Filter(data=request.query_params)).is_valid(raise_exception=True)
        asked = query.validated_data
        caller = caller_in(request, asked["workspace"])
        return Response(
            listing.page(caller, status=asked.get("status"), cursor=asked.get("cursor"))
        )


class OneOperation(APIView):
    @extend_schema(operation_id="get_operation", responses={200: shapes.Operation, **PROBLEMS})
    def get(self, request: Request, operation_id: str) -> Response:
        """The envelope, with the digest and the review page's fields."""
        caller = caller_for(request, operation_id)
        try:
            return Response(_shown(caller, visibility.find(caller, operation_id)))
        except Refusal as refusal:
            recording.refused_now(
                caller, refusal, what="get_operation", **recording.named(operation_id)
            )
            raise


class Decisions(APIView):
    @extend_schema(
        operation_id="decide",
        request=shapes.Decision,
        responses={201: shapes.Operation, 409: Problem, 415: Problem, **PROBLEMS},
    )
    def post(self, request: Request, operation_id: str) -> Response:
        """Approve or reject the digest that was shown. Needs a browser sign-in and a CSRF token."""
        caller = caller_for(request, operation_id)
        (body := shapes.Decision(data=request.data)).is_valid(raise_exception=True)
        signature = body.validated_data.pop("signature", None)
        with signatures.offering("" if signature is None else json.dumps(signature)):
            operation = decisions.decide(caller, operation_id, **body.validated_data)
        return Response(_shown(caller, operation), 201)


urlpatterns = [
    path("operations/", never_cache(Operations.as_view())),
    path("operations/<str:operation_id>/", never_cache(OneOperation.as_view())),
    path("operations/<str:operation_id>/decisions/", never_cache(Decisions.as_view())),
]
