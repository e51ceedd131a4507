"""The audit's events, by cursor."""

from typing import Any

from django.urls import path
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audit import chain, events, export
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.operations.checks import visibility
from gateway.operations.records import recording
from gateway.operations.reports.audit_filters import Filters
from gateway.policy.refusals import Code, Refusal

from .authentication import caller_in
from .errors import Problem


class AuditPosition(serializers.Serializer[Any]):
    workspace = serializers.CharField(default="default", help_text="A token has its own.")
    cursor = serializers.IntegerField(default=0, min_value=0, max_value=2**53)
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class AuditPage(serializers.Serializer[Any]):
    events = serializers.ListField(child=serializers.DictField())
    next_cursor = serializers.IntegerField()
    more = serializers.BooleanField()


def _may_read(caller: Caller) -> bool:
    if caller.in_browser:
        return bool(caller.roles & visibility.SEE_ALL)
    # A token is lent to an agent, which must not read the audit because its operator may.
    return caller.roles == {"auditor"} and "read" in caller.classes and not caller.scoped


class Events(APIView):
    @extend_schema(
        operation_id="list_audit_events",
        parameters=[AuditPosition, *map(OpenApiParameter, Filters.base_fields)],
        responses={200: AuditPage, **dict.fromkeys((400, 401, 403, 404, 429), Problem)},
    )
    def get(self, request: Request) -> Response:
        """Events after the cursor, oldest first."""
        (position := AuditPosition(data=request.query_params)).is_valid(raise_exception=True)
        cursor, limit = position.validated_data["cursor"], position.validated_data["limit"]
        caller = caller_in(request, position.validated_data["workspace"])
        workspace = caller.workspace
        with recording.acting(caller, "audit") as caller:
            if not _may_read(caller):
                raise Refusal(
                    Code.FORBIDDEN,
                    "This needs a signed-in auditor or admin, "
                    "or the token of an account whose only role is auditor.",
                )
        # A misspelt filter would pass for "these are all that match".
        if unknown := {*request.query_params} - {*position.fields, *Filters.base_fields}:
            raise exceptions.ValidationError({min(unknown): "is not a filter."})
        if not (filters := Filters(workspace, request.query_params)).is_valid():
            raise exceptions.ValidationError({k: str(v[0]) for k, v in filters.errors.items()})

        size, _ = chain.head(workspace)
        found = filters.search().events(workspace).filter(seq__gt=cursor, seq__lte=size)
        rows = list(found.order_by("seq").values_list("seq", "line")[: limit + 1])
        more, rows = len(rows) > limit, rows[:limit]
        events.record(workspace, "audit.exported", what="api", count=len(rows), **asked_by(caller))
        return Response(
            {
                "events": [export.readable(line) for _, line in rows],
                "next_cursor": rows[-1][0] if more else max(size, cursor),
                "more": more,
            }
        )


urlpatterns = [path("events/", never_cache(Events.as_view()), name="api-audit-events")]
