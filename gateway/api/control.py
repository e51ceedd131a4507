"""Revoking and restoring. For admins, by browser sign-in and CSRF token; never by agent token."""

import json
from dataclasses import asdict
from typing import Any

from django.urls import path
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from approvals.models import Operation
from gateway.identity.callers import Caller
from gateway.operations.checks import signatures
from gateway.operations.control import administration, revocable, revocation

from .authentication import caller_in
from .errors import Problem
from .shapes import Strict

PROBLEMS = dict.fromkeys((400, 401, 403, 404), Problem)
BROWSER_ONLY: list[Any] = [{"browserSession": []}]


class InWorkspace(Strict):
    workspace = serializers.CharField(default="default")


class _Revocable(InWorkspace):
    kind = serializers.ChoiceField(revocable.KINDS)
    name = serializers.CharField(
        default="", allow_blank=True, help_text="A token's name or id. None for `writes`."
    )


class Restoration(_Revocable):
    signature = serializers.JSONField(
        required=False, help_text="`{ticket, credential}`: the answer to a refusal's `signing`."
    )


class Revocation(_Revocable):
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would be stopped.")


class Affected(serializers.Serializer[Operation]):
    operation_id = serializers.CharField(source="id")
    status = serializers.CharField()


class RevocationEffect(serializers.Serializer[revocation.Effect]):
    changed = serializers.BooleanField(help_text="False if it was revoked already.")
    tokens = serializers.SerializerMethodField(help_text="The ids of those that stop working.")
    stopped = Affected(many=True)
    votes = serializers.IntegerField(help_text="Approvals that no longer count.")
    already_sent = Affected(many=True, help_text="On their way, unknown, or run within 10 minutes.")

    def get_tokens(self, effect: revocation.Effect) -> list[str]:
        return [token.id for token in effect.tokens]


class Revoked(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(revocable.KINDS)
    name = serializers.CharField()
    at = serializers.DateTimeField(allow_null=True)


class Restored(serializers.Serializer[Any]):
    changed = serializers.BooleanField(help_text="False if it was not revoked.")


def _asked(request: Request, given: InWorkspace) -> tuple[Caller, dict[str, Any]]:
    given.is_valid(raise_exception=True)
    fields = dict(given.validated_data)
    caller = caller_in(request, fields.pop("workspace"))
    return caller, fields


class Revocations(APIView):
    @extend_schema(
        operation_id="list_revocations",
        auth=BROWSER_ONLY,
        parameters=[InWorkspace],
        responses={200: Revoked(many=True), **PROBLEMS},
    )
    def get(self, request: Request) -> Response:
        """Everything that is revoked and could be restored."""
        caller, _ = _asked(request, InWorkspace(data=request.query_params))
        with administration.as_a("admin", caller, "list_revocations"):
            revoked = [asdict(each) for each in revocation.in_force(caller.workspace)]
        return Response(Revoked(revoked, many=True).data)

    @extend_schema(
        operation_id="revoke",
        auth=BROWSER_ONLY,
        request=Revocation,
        responses={200: RevocationEffect, **PROBLEMS},
    )
    def post(self, request: Request) -> Response:
        """End access from the next call on, or pause all writes."""
        caller, fields = _asked(request, Revocation(data=request.data))
        return Response(RevocationEffect(administration.revoke(caller, **fields)).data)


class Restorations(APIView):
    @extend_schema(
        operation_id="restore",
        auth=BROWSER_ONLY,
        request=Restoration,
        responses={200: Restored, **PROBLEMS},
    )
    def post(self, request: Request) -> Response:
        """Give access back. Revoked operations stay revoked."""
        caller, fields = _asked(request, Restoration(data=request.data))
        signature = fields.pop("signature", None)
        with signatures.offering("" if signature is None else json.dumps(signature)):
            return Response({"changed": administration.restore(caller, **fields)})


urlpatterns = [
    path("revocations/", never_cache(Revocations.as_view())),
    path("restorations/", never_cache(Restorations.as_view())),
]
