"""Every error of the API is `{"code": ..., "reason": ...}`."""

from typing import Any

from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from gateway.identity.errors import Mistake
from gateway.operations.actions import decisions
from gateway.operations.checks.signatures import Unsigned, UnsignedChange
from gateway.policy.refusals import Code, Refusal

_STATUS = {
    Code.NOT_FOUND: 404,
    Code.INVALID_ARGUMENTS: 400,
    **dict.fromkeys(decisions.CONFLICTS, 409),
}


class Problem(serializers.Serializer[Any]):
    code = serializers.CharField()
    reason = serializers.CharField()
    signing = serializers.JSONField(
        required=False, help_text="What a passkey must sign for the request to be taken."
    )


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, UnsignedChange):
        error = error.refusal
    if isinstance(error, Unsigned):
        signing = error.wanted.challenge()
        return Response({"code": error.code, "reason": error.reason, "signing": signing}, 403)
    if isinstance(error, Refusal):
        return Response({"code": error.code, "reason": error.reason}, _STATUS.get(error.code, 403))
    if isinstance(error, Mistake):
        return Response({"code": Code.INVALID_ARGUMENTS, "reason": str(error)}, 400)
    response = views.exception_handler(error, context)
    if response is not None:
        code = getattr(error, "default_code", Code.NOT_FOUND)
        if isinstance(error, exceptions.ValidationError | exceptions.ParseError):
            code = Code.INVALID_ARGUMENTS
        response.data = {"code": code, "reason": _words(response.data)}
    return response


def _words(detail: Any) -> str:
    if isinstance(detail, dict):
        plain = ("detail", "non_field_errors")
        return " ".join(_words(v) if k in plain else f"{k}: {_words(v)}" for k, v in detail.items())
    return " ".join(map(_words, detail)) if isinstance(detail, list) else str(detail)
