from datetime import UTC, datetime

import pytest
from django.template import Context, Template
from django.utils import timezone

from approvals.preview import compare

HTML = '<img src=x onerror="alert(1)">'


def render(source, **context):
    return Template("{% load counterseal %}" + source).render(Context(context))


@pytest.mark.parametrize("name", ["visible", "untrusted", "plain", "pretty"])
@pytest.mark.parametrize("repeats", [1, 2000])
def test_markup_is_escaped_and_a_direction_override_is_named(name, repeats):
    html = render("{{ text|" + name + " }}", text=HTML + "\u202e" * repeats)
    assert "<img" not in html and "&lt;img" in html
    assert "\u202e" not in html and html.count("U+202E") == repeats


def test_markup_stays_text_in_every_part_of_a_comparison():
    before = {HTML: HTML, "same": HTML, "other": HTML, "text": f"{HTML}\n" * 20 + "a"}
    after = {HTML: HTML + " x", "same": HTML, "text": f"{HTML}\n" * 20 + HTML}
    comparison = compare(before, after, partial=True)
    html = render('{% include "shared/comparison.html" %}', comparison=comparison)
    assert "<img" not in html and html.count("&lt;img") == 26


@pytest.mark.parametrize(
    ("minor", "currency", "shown"),
    [
        (123456, "EUR", "€1,234.56"),
        (123456, "JPY", "¥123,456"),
        (123456, "KWD", "KWD123.456"),
        (2**53 - 1, "USD", "$90,071,992,547,409.91"),
        (0, "EUR", "€0.00"),
        (None, "", ""),
    ],
)
def test_an_amount_has_the_minor_units_of_its_currency(minor, currency, shown):
    assert render("{{ minor|money:currency }}", minor=minor, currency=currency) == shown


def test_a_time_is_in_the_readers_zone_and_names_it():
    with timezone.override("Asia/Tokyo"):
        html = render("{{ at|when }}", at=datetime(2030, 1, 1, 20, 5, tzinfo=UTC))
    assert "2 Jan 2030, 05:05 JST" in html
