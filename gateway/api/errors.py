"""Every error of the API is `{"code": ..., "reason": ...}`."""

from typing import Any

from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from gateway.identity.errors import Mistake
from gateway.operations import decisions
from gateway.policy.refusals import Refusal

_STATUS = {"not_found": 404, "invalid_arguments": 400, **dict.fromkeys(decisions.CONFLICTS, 409)}


class Problem(serializers.Serializer[Any]):
    code = serializers.CharField()
    reason = serializers.CharField()


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response({"code": error.code, "reason": error.reason}, _STATUS.get(error.code, 403))
    if isinstance(error, Mistake):
        return Response({"code": "invalid_arguments", "reason": str(error)}, 400)
    response = views.exception_handler(error, context)
    if response is not None:
        code = getattr(error, "default_code", "not_found")
        if isinstance(error, exceptions.ValidationError | exceptions.ParseError):
            code = "invalid_arguments"
        response.data = {"code": code, "reason": _words(response.data)}
    return response


def _words(detail: Any) -> str:
    if isinstance(detail, dict):
        plain = ("detail", "non_field_errors")
        return " ".join(_words(v) if k in plain else f"{k}: {_words(v)}" for k, v in detail.items())
    return " ".join(map(_words, detail)) if isinstance(detail, list) else str(detail)
