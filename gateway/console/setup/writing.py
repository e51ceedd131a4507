"""Asking for a write in the browser, where no agent is at hand."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.tools import Tool
from gateway.console.admin import pages
from gateway.console.admin.forms import AS_TYPED
from gateway.console.templatetags.counterseal import plain
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import first_write
from gateway.policy.refusals import Refusal

MOST_FIELDS = 100


class Arguments(forms.Form):
    """A field for each argument that an agent would be asked for."""

    def __init__(self, data: Any, tool: Tool) -> None:
        super().__init__(data)
        schema = tool.asked_checker.schema
        required, described = schema.get("required", ()), schema.get("properties", {})
        # Numbered, since an argument can have any name, such as that of the form's own fields.
        self.names = sorted(described, key=lambda name: name not in required)[:MOST_FIELDS]
        for number, name in enumerate(self.names):
            field = _field(described[name], label=plain(name), required=name in required)
            self.fields[f"argument-{number}"] = field

    def given(self) -> Json:
        values = zip(self.names, self.cleaned_data.values(), strict=True)
        return {name: value for name, value in values if value not in (None, "")}


@pages.page(pages.FORM)
def ask(request: HttpRequest, caller: Caller) -> HttpResponse:
    tools = first_write.offered(caller, rulebook.current(caller.workspace))
    named = request.GET.get("tool")
    # Only a page that is opened falls back on the first: a form is sent for the tool it showed.
    tool = next((each for each in tools if each.published_name == named), None)
    if tool is None and request.method != "POST":
        tool = next(iter(tools), None)
    form = tool and Arguments(pages.posted(request), tool)
    if tool and form and form.is_valid():
        try:
            return redirect(first_write.file(caller, tool, form.given()))
        except (Mistake, Refusal) as error:
            form.add_error(None, str(error))
    context = {"caller": caller, "tools": tools, "tool": tool, "form": form}
    status = 400 if request.method == "POST" else 200
    return render(request, "setup/first_write.html", context, status=status)


def _field(schema: Any, **options: Any) -> forms.Field:
    kind = schema.get("type") if isinstance(schema, dict) else None
    if kind == "string":
        return Text(strip=False, widget=forms.Textarea({**AS_TYPED, "rows": 1}), **options)
    if kind == "integer":
        return forms.IntegerField(**options)
    if kind == "number":
        return forms.FloatField(**options)
    if kind == "boolean":
        choices = [("", ""), ("true", "true"), ("false", "false")]
        return forms.TypedChoiceField(choices=choices, coerce="true".__eq__, **options)
    widget = forms.Textarea({**AS_TYPED, "rows": 3, "class": "mono"})
    return forms.JSONField(help_text="JSON", widget=widget, **options)


class Text(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser sends every line break as CRLF.
        return str(super().to_python(value)).replace("\r\n", "\n")
