"""An operation's receipt, to print and to download. For anyone who may open the operation."""

import json
from collections.abc import Callable
from datetime import datetime

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET

from audit.errors import Invalid
from gateway.console.access import caller_in, member
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.reports import receipts
from gateway.operations.reports.receipts import Receipt
from gateway.policy.refusals import Refusal

from . import entries

Present = Callable[[HttpRequest, Caller, Receipt], HttpResponseBase]


@require_GET
@member()
def page(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponseBase:
    return _issue(request, caller, operation_id, "page", _printable)


@require_GET
@member()
def download(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponseBase:
    return _issue(request, caller, operation_id, "file", _attachment)


def _issue(
    request: HttpRequest, caller: Caller, operation_id: str, form: str, present: Present
) -> HttpResponseBase:
    # A link may lead into another of the person's workspaces.
    caller = caller_in(request, visibility.workspace_of(operation_id) or "") or caller
    try:
        receipt = receipts.issue(caller, operation_id, form=form)
    except Refusal:
        raise Http404 from None
    except Invalid as error:
        return render(request, "audit/no_receipt.html", {"why": str(error)}, status=409)
    return present(request, caller, receipt)


def _attachment(request: HttpRequest, caller: Caller, receipt: Receipt) -> HttpResponseBase:
    disposition = f'attachment; filename="{receipt.operation.id}.receipt.json"'
    return HttpResponse(
        receipt.text, "application/json", headers={"Content-Disposition": disposition}
    )


def _printable(request: HttpRequest, caller: Caller, receipt: Receipt) -> HttpResponseBase:
    shown, content = receipt.review, receipt.content
    states = {"before": shown.before, "expected": shown.expected, "observed": shown.observed}
    fields = dict.fromkeys(name for state in states.values() for name in state or ())
    context = {
        "operation": receipt.operation,
        "review": shown,
        "told": receipt.envelope,
        "content": content,
        "reader": caller.name,
        "issued_at": datetime.fromisoformat(content["issued_at"]),
        "arguments": [(argument, _text(argument.value)) for argument in shown.arguments],
        "state": [
            (name, [_text(s[name]) if s and name in s else None for s in states.values()])
            for name in fields
        ],
        "entries": entries.describe(caller, [entry["event"] for entry in content["events"]]),
    }
    return render(request, "audit/receipt.html", context)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
