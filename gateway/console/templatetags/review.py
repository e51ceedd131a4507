"""{% load review %}: parts of a review that its own page and a batch both show."""

from typing import Any

from django import template

from approvals.models import Operation
from approvals.preview import Comparison, parts
from gateway.console.inbox import sections
from gateway.operations.reports.review import Review

register = template.Library()


@register.inclusion_tag("inbox/review/compared.html")
def compared(comparison: Comparison, operation: Operation, section: str) -> dict[str, Any]:
    """A comparison whose sides say where they come from."""
    return {"comparison": comparison, **sections.sides(operation, section)}


@register.simple_tag
def edited_values(operation: Operation, seen: Review, revealed: object) -> Any:
    section = sections.of_review("edits", operation, seen, revealed=bool(revealed))
    return section.first(parts.ROOM // 4)
