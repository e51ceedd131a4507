"""{% load counterseal %}

text|visible        someone else's text, escaped, with invisible characters shown; an Excerpt
                    ends with the way to its rest
text|untrusted      the same in a box of its own that keeps line breaks and direction
text|plain          the same without markup, for <title> and attributes
value|pretty        any JSON value, indented, as `visible` text
minor|money:"EUR"   an amount in minor units
moment|when         in the reader's zone; also |exactly (with seconds) and |relative
status|status_badge, class|class_badge, reversibility|reversibility_badge
"""

import json
from datetime import datetime
from typing import Any

from babel import Locale, UnknownLocaleError, dates
from django import template
from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import timezone, translation
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from approvals.preview import invisible, money, parts
from approvals.preview.lines import Line, Piece
from approvals.states import Status
from gateway.console.inbox.sections import Link
from gateway.console.navigation import menu

register = template.Library()

_STATUS_TONES = {
    **dict.fromkeys(["pending", "approved", "queued", "executing", "verifying"], "info"),
    **dict.fromkeys(["unknown", "stale", "unverified", "stopped"], "warn"),
    **dict.fromkeys(["mismatch", "failed", "denied", "rejected"], "danger"),
    "verified": "ok",
}
_MOST_GLYPHS = 500  # more are spelled out as text: a browser stalls on a million elements
_SIGNS = {"same": ("", ""), "removed": ("\N{MINUS SIGN}", "del"), "added": ("+", "ins")}
_NO_NEWLINE = _("(no newline at end)")
_CLASSES = {
    "read": (_("Read"), ""),
    "write": (_("Write"), ""),
    "operate": (_("Operate"), "warn"),
    "destructive": (_("Destructive"), "danger"),
}
_REVERSIBILITY = {
    "reversible": (_("Reversible"), "ok"),
    "partial": (_("Partly reversible"), "warn"),
    "irreversible": (_("Irreversible"), "danger"),
}


def _locale() -> Locale:
    try:
        return Locale.parse(translation.to_locale(translation.get_language() or "en"))
    except (UnknownLocaleError, ValueError):
        return Locale("en")


@register.filter
def visible(text: object) -> SafeString:
    if isinstance(text, parts.Excerpt):
        said = ngettext("%(n)s more character.", "%(n)s more characters.", text.left)
        return format_html(
            "{}{}", visible(text.text), _rest(said % {"n": intcomma(text.left)}, text.link)
        )
    text = "" if text is None else str(text)
    labels = invisible.labels(text)
    if len(labels) > _MOST_GLYPHS or sum(map(text.count, labels)) > _MOST_GLYPHS:
        return escape(invisible.spelled_out(text))
    glyphs = {ord(key): f'<span class="glyph">{label}</span>' for key, label in labels.items()}
    return mark_safe(escape(text).translate(glyphs))  # noqa: S308 - the labels are ours


@register.filter
def untrusted(text: object) -> SafeString:
    return format_html('<span class="untrusted">{}</span>', visible(text))


@register.filter
def plain(text: object) -> str:
    return invisible.spelled_out("" if text is None else str(text))


@register.filter
def pretty(value: Any) -> SafeString:
    return visible(json.dumps(value, indent=2, ensure_ascii=False, default=str))


@register.filter
def line_count(text: str | parts.Excerpt) -> int:
    return text.lines if isinstance(text, parts.Excerpt) else parts.line_count(text)


@register.filter
def characters(text: str | parts.Excerpt) -> int:
    return text.characters if isinstance(text, parts.Excerpt) else len(text)


@register.filter
def rest_of_diff(diff: parts.DiffPart) -> str:
    said = ngettext(
        "%(n)s more line, %(changed)s changed.",
        "%(n)s more lines, %(changed)s of them changed.",
        diff.left,
    )
    return _rest(
        said % {"n": intcomma(diff.left), "changed": intcomma(diff.changed_left)}, diff.link
    )


def _rest(said: str, link: Link | None) -> str:
    """The next part takes its place. In Python, as it stands where white space would show."""
    if link is None:
        return ""
    swap = mark_safe('hx-target="closest .rest" hx-swap="outerHTML"')
    if link.reveals:
        control = format_html(
            '<button class="small" form="revealing" formaction="{0}" hx-post="{0}" '
            'hx-include="#revealing" {1}>{2}</button>',
            link.url,
            swap,
            _("Reveal the next part (recorded)"),
        )
    else:
        html = '<a class="button small" href="{0}" hx-get="{0}" {1}>{2}</a>'
        control = format_html(html, link.url, swap, _("Show the next part"))
    return format_html('<span class="rest">{} {}</span>', said, control)


@register.filter
def marked(pieces: list[Piece], tag: str) -> SafeString:
    element = "ins" if tag == "ins" else "del"
    html = "".join(
        f"<{element}>{visible(text)}</{element}>" if changed else visible(text)
        for text, changed in pieces
    )
    return mark_safe(f'<span class="untrusted">{html}</span>')  # noqa: S308 - `visible` escapes


@register.filter
def diff_lines(lines: list[Line]) -> SafeString:
    """In Python, because a template takes several times as long over thousands of lines."""
    html = []
    for line in lines:
        sign, tag = _SIGNS[line.kind]
        note = format_html(' <i class="muted">{}</i>', _NO_NEWLINE) if line.unterminated else ""
        html.append(
            f'<div class="line {line.kind}"><span>{line.old or ""}</span>'
            f"<span>{line.new or ''}</span><span>{sign}</span>"
            f"<div>{marked(line.pieces, tag)}{note}</div></div>"
        )
    first, *rest = ["".join(html[at : at + 100]) for at in range(0, len(html), 100)] or [""]
    later = "".join(f'<div class="later">{chunk}</div>' for chunk in rest)
    return mark_safe(first + later)  # noqa: S308 - only `marked` holds others' text


@register.filter("money")
def amount(minor: int | None, currency: str) -> str:
    return money.text(minor, currency, _locale()) if minor is not None and currency else ""


def _time(moment: datetime | None, show: str, pattern: str) -> str:
    if not moment:
        return ""
    if show == "relative":
        text = dates.format_timedelta(
            moment - timezone.now(), add_direction=True, format="short", locale=_locale()
        )
    else:
        local = timezone.localtime(moment)
        text = f"{dates.format_datetime(local, pattern, locale=_locale())} {local:%Z}"
    iso = moment.isoformat(timespec="seconds")
    return format_html('<time datetime="{}" data-show="{}">{}</time>', iso, show, text)


@register.filter
def when(moment: datetime | str | None) -> str:
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment) if moment else None
    return _time(moment, "brief", "d MMM y, HH:mm")


@register.filter
def exactly(moment: datetime | None) -> str:
    return _time(moment, "exact", "d MMM y, HH:mm:ss")


@register.filter
def relative(moment: datetime | None) -> str:
    return _time(moment, "relative", "")


def _badge(label: object, tone: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', tone, label)


@register.filter
def status_tone(status: str) -> str:
    return _STATUS_TONES.get(status, "")


@register.filter
def status_badge(status: str) -> SafeString:
    return _badge(dict(Status.choices).get(status, status), status_tone(status))


@register.filter
def class_badge(klass: str) -> str:
    return _badge(*_CLASSES.get(klass, (klass, ""))) if klass else ""


@register.filter
def reversibility_badge(reversibility: str) -> SafeString:
    return _badge(*_REVERSIBILITY.get(reversibility, (_("Reversibility not stated"), "warn")))


@register.inclusion_tag("shared/navigation.html", takes_context=True)
def navigation(context: template.Context) -> dict[str, Any]:
    request = context.get("request")
    return menu(request) if request is not None and hasattr(request, "user") else {}
