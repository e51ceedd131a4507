"""An operation's receipt, to print and to download. For anyone who may open the operation."""

import json
from collections.abc import Callable
from datetime import datetime

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from approvals import bounds
from approvals.preview import values
from approvals.states import Status
from approvals.types import Json
from audit.errors import Invalid
from gateway.console.access import caller_in, member
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.reports import plans, receipts
from gateway.operations.reports.receipts import Receipt
from gateway.operations.reports.review import Review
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
    states = _states(receipt)
    fields = dict.fromkeys(name for state in states.values() for name in state)
    context = {
        "operation": receipt.operation,
        "review": shown,
        "told": receipt.envelope,
        "content": content,
        "reader": caller.name,
        "issued_at": datetime.fromisoformat(content["issued_at"]),
        "arguments": [(argument, _text(argument.value)) for argument in shown.arguments],
        "edited": _edited(shown),
        "steps": plans.steps(caller, receipt.operation) if receipt.operation.is_plan else [],
        "state": [
            (name, [(label, _text(s[name]) if name in s else None) for label, s in states.items()])
            for name in fields
        ],
        "entries": entries.describe(caller, [entry["event"] for entry in content["events"]]),
    }
    return render(request, "audit/receipt.html", context)


def _states(receipt: Receipt) -> dict[str, Json]:
    """Those that there are, under headings that tell a reading from a prediction."""
    shown, stale = receipt.review, receipt.operation.status == Status.STALE
    states = {
        _("Read before"): shown.before,
        _("Expected (a prediction)"): shown.expected,
        _("Read later, without running") if stale else _("Read back"): shown.observed,
    }
    return {label: state for label, state in states.items() if state}


def _edited(shown: Review) -> list[tuple[str, str | None, str | None]]:
    """Each field that an edit changed, as it was first asked and as it is."""
    sides = [bounds.fields(side or {}) for side in (shown.first_asked, shown.now_asked)]
    first, now = ({name: values.text(value) for name, value in side.items()} for side in sides)
    rows = [(name, first.get(name), now.get(name)) for name in sorted({*first, *now})]
    return [(name, old, new) for name, old, new in rows if old != new]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
