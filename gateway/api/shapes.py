"""The shapes of operations in the API, for checking input and for its OpenAPI document."""

from typing import Any

from rest_framework import serializers

from approvals.states import Status
from gateway.operations.actions.decisions import MAX_COMMENT


class Strict(serializers.Serializer[Any]):
    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := set(self.initial_data) - set(self.fields):
            raise serializers.ValidationError(f"{min(unknown)[:80]!a} is not a field.")
        return attrs


def close_requests(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Say in the OpenAPI document what Strict enforces."""
    for name, schema in result["components"]["schemas"].items():
        if name.endswith("Request"):
            schema["additionalProperties"] = False
    return result


class Decision(Strict):
    decision = serializers.ChoiceField(["approve", "reject"])
    digest = serializers.CharField()
    comment = serializers.CharField(required=False, allow_blank=True, max_length=MAX_COMMENT)
    step = serializers.CharField(
        required=False, max_length=64, help_text="The step of a plan that a rejection is about."
    )
    signature = serializers.JSONField(
        required=False, help_text="`{ticket, credential}`: the answer to a refusal's `signing`."
    )


class Envelope(serializers.Serializer[Any]):
    operation_id = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    executed = serializers.ChoiceField(["yes", "no", "unknown", "partly"])
    approval_url = serializers.CharField(allow_null=True)
    expires_at = serializers.DateTimeField(allow_null=True)
    handle = serializers.CharField(allow_null=True)
    replayed = serializers.BooleanField()
    code = serializers.CharField(allow_null=True)
    reason = serializers.CharField(allow_null=True)
    result = serializers.DictField(allow_null=True)
    observed = serializers.DictField(allow_null=True)
    next = serializers.CharField()
    undone = serializers.DictField(required=False, help_text="By whom and when it was undone.")
    steps = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="How each step of a plan stands."
    )
    waiting_on = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="What holds it up."
    )


class Operation(Envelope):
    digest = serializers.CharField()
    preview = serializers.DictField(help_text="The review page's fields.")


class Page(serializers.Serializer[Any]):
    operations = Envelope(many=True)
    next_cursor = serializers.CharField(allow_null=True)


class Filter(serializers.Serializer[Any]):
    status = serializers.ChoiceField(Status.values, required=False)
    cursor = serializers.CharField(required=False)
    workspace = serializers.CharField(
        default="default", help_text="For people; a token has its own."
    )
