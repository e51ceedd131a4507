"""{% load setup %}{% guide %}: the next step of the checklist, for an admin who follows it."""

from typing import Any

from django import template

from gateway.console.setup.guide import checklist_to_show

register = template.Library()


@register.inclusion_tag("setup/guide.html", takes_context=True)
def guide(context: template.Context) -> dict[str, Any]:
    request = context.get("request")
    return {"checklist": request and checklist_to_show(request)}
