"""How approving is going, over the operations that the reader may see."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility

from . import figures
from .charts import Chart, Row, Series
from .figures import Counts, Violations

PERIODS = ("1", "7", "30", "90")
_SPANS = {
    timedelta(minutes=1): gettext_lazy("Under a minute"),
    timedelta(minutes=5): gettext_lazy("1 to 5 minutes"),
    timedelta(minutes=30): gettext_lazy("5 to 30 minutes"),
    timedelta(hours=2): gettext_lazy("30 minutes to 2 hours"),
    timedelta(hours=8): gettext_lazy("2 to 8 hours"),
}
_ANSWERS = {
    "approved": Series(gettext_lazy("Approved"), "good"),
    "edited": Series(gettext_lazy("Edited"), "other"),
    "rejected": Series(gettext_lazy("Rejected"), "bad"),
    "expired": Series(gettext_lazy("Expired"), "none"),
}
_TONES = ("good", "other", "none", "doubt", "bad")


@member("approver", "admin", "auditor")
@require_safe
def insights(request: HttpRequest, caller: Caller) -> HttpResponse:
    days = request.GET["days"] if request.GET.get("days") in PERIODS else "30"
    since = timezone.now() - timedelta(days=int(days))
    operations = visibility.visible(caller).filter(created_at__gte=since)
    spans, median = figures.waits(operations, list(_SPANS))
    # People answer plans, and targets are sent their steps.
    calls = visibility.with_steps(caller).filter(created_at__gte=since).exclude(target="")
    answered, sent = figures.answer_totals(operations), figures.outcome_totals(calls)
    sees_all = bool(caller.roles & visibility.SEE_ALL)
    charts = [
        _answers(
            "tools", _("Answers by tool"), _("Tool"), figures.answers(operations, "target", "tool")
        ),
        _answers("agents", _("Answers by agent"), _("Agent"), figures.answers(operations, "agent")),
        _waits(spans),
        _outcomes(figures.outcomes(calls)),
    ]
    if sees_all:
        charts.append(_violations(figures.violations(caller.workspace, since)))
    approved = answered["approved"] + answered["edited"]
    approval_rate = _("Approved, counting expired") if answered["expired"] else _("Approved")
    stats = [
        (_("Decided by people"), f"{sum(spans):,}"),
        (_("Median time to decision"), _duration(median)),
        (approval_rate, _share(approved, sum(answered.values()))),
        (_("Writes verified"), _share(sent["verified"], sum(sent.values()))),
    ]
    context = {
        "days": days,
        "periods": PERIODS,
        "sees_all": sees_all,
        "stats": stats,
        "answered": {**answered, "approved": approved, "total": sum(answered.values())},
        "sent": {**sent, "total": sum(sent.values())},
        "charts": charts,
        "candidates": figures.always_approved(operations.exclude(target="")),
        "enough": figures.ENOUGH,
    }
    return render(request, "insights/page.html", context)


def _waits(spans: list[int]) -> Chart:
    labels = [*map(str, _SPANS.values()), _("8 hours or more")]
    rows = [
        Row(label, [count], _share(count, sum(spans)))
        for label, count in zip(labels, spans, strict=True)
    ]
    return Chart("waits", _("Time to decision"), _("Wait"), [Series(_("Requests"), "good")], rows)


def _answers(name: str, title: str, heading: str, groups: list[Counts]) -> Chart:
    def note(group: Counts) -> str:
        words = _("%(approved)s approved, %(edited)s edited")
        if group["expired"]:
            words = _("%(approved)s approved, %(edited)s edited, %(expired)s expired")
        return words % {
            "expired": _share(group["expired"], group["total"]),
            "approved": _share(group["approved"] + group["edited"], group["total"]),
            "edited": _share(group["edited"], group["total"]),
        }

    rows = [Row(_label(group), [group[key] for key in _ANSWERS], note(group)) for group in groups]
    return Chart(name, title, heading, list(_ANSWERS.values()), rows, _top(rows))


def _outcomes(groups: list[Counts]) -> Chart:
    series = [Series(s.label, tone) for s, tone in zip(figures.OUTCOMES, _TONES, strict=True)]
    rows = [
        Row(
            _label(group),
            [group[status] for status in figures.OUTCOMES],
            _("%(share)s verified") % {"share": _share(group["verified"], group["total"])},
        )
        for group in groups
    ]
    return Chart("outcomes", _("Verification outcomes"), _("Tool"), series, rows, _top(rows))


def _violations(found: Violations) -> Chart:
    total = found.counts.total()
    rows = [
        Row(f"{agent}: {tool}", [count], _share(count, total))
        for (agent, tool), count in found.counts.most_common(figures.TOP)
    ]
    caption = _("Calls outside an operator\u2019s grants or a token\u2019s scope: %(count)s.")
    caption %= {"count": f"{total:,}"}
    if not found.complete:
        caption += " " + _("The period is too busy to count in full; these are the latest.")
    series = [Series(_("Refused"), "bad")]
    title = _("Refused scope violations")
    return Chart("violations", title, _("Agent and tool"), series, rows, caption)


def _label(group: Counts) -> str:
    return str(group.get("agent") or f"{group['target']} {group['tool']}")


def _top(rows: list[Row]) -> str:
    return _("The first %(count)d.") % {"count": figures.TOP} if len(rows) == figures.TOP else ""


def _share(part: int, whole: int) -> str:
    """0% and 100% are kept for none and all."""
    if not whole:
        return "\u2013"
    percent = round(100 * part / whole)
    return f"{min(max(percent, 1), 99) if 0 < part < whole else percent}%"


def _duration(wait: timedelta | None) -> str:
    if wait is None:
        return "\u2013"
    seconds = wait.total_seconds()
    if seconds < 90:
        return _("%d s") % round(seconds)
    return _("%d min") % round(seconds / 60) if seconds < 5400 else _("%.1f h") % (seconds / 3600)
