"""Every form acts once, and every link and form stays in its workspace."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from django.urls import resolve

from audit.models import Event
from gateway.identity.models import ROLES
from tests.support.pages import Page

from . import routes

CHANGING = {
    pattern: route
    for section in routes.SECTIONS.values()
    for pattern, route in section.items()
    if route.changes and not pattern.startswith("api/")
}
# These only look, and are answered afresh.
LOOKING = r"/(audit/|configuration/|configuration/versions/\d+/review/|operations/\w+/reveal/)"


def test_a_form_that_is_sent_twice_acts_once_and_answers_alike(world):
    for pattern, route in CHANGING.items():
        thing, browser = getattr(world, route.about)(), world.browsers[min(route.post)]
        address = f"/{pattern.replace('<', '{').replace('>', '}')}?{route.query}".format(**thing)
        form = {name: value.format(**thing) for name, value in route.form.items()} | {"once": "x"}
        before = world.state()

        first = browser.post(address, form)
        after = world.state(), Event.objects.count()
        second = browser.post(address, form)

        assert after[0] != before, pattern
        assert (world.state(), Event.objects.count()) == after, pattern
        assert answer(second) == answer(first), pattern


@pytest.mark.timeout(900)
def test_every_link_and_form_on_every_page_carries_its_workspace_and_its_mark(world):
    world.pending(), world.pending(), world.approved(), world.channel(), world.revoked_token()
    world.gateway.add("chief", ROLES, workspace="elsewhere")
    browser = world.gateway.client("chief")
    browser.post("/workspace/", {"workspace": "elsewhere"})
    waiting, seen, marks = ["/?workspace=default"], set(), []

    while waiting:
        address = waiting.pop()
        # Each route once, and each operation's page: their forms differ.
        kind = resolve(urlsplit(address).path)
        visit = kind.route, kind.kwargs.get("operation_id") if kind.route.endswith(">/") else None
        if visit in seen:
            continue
        seen.add(visit)
        response = browser.get(address, follow=True)
        # 409: there is no receipt for a faked status.
        assert response.status_code in (200, 204, 409), address
        if not response.get("Content-Type", "").startswith("text/html"):
            continue
        page = Page(response)
        if 'id="rail"' in response.text:
            assert "Workspace: <strong>default</strong>" in response.text, address
        elif address.startswith("/accounts/"):
            continue  # the account is one for all workspaces
        for link in page.links:
            assert parse_qs(urlsplit(link).query).get("workspace") == ["default"], (address, link)
        for form in page.forms:
            assert form.fields.get("workspace") == ["default"], (address, form.action)
            if "data-looks" in form.attributes:
                assert re.fullmatch(LOOKING, urlsplit(form.action).path), (address, form.action)
            elif form.posts:
                marks += form.fields["once"]
        waiting += page.links

    assert len(seen) > 40
    assert len(set(marks)) == len(marks) > 60


def answer(response):
    shown = re.sub(rb' data-note="[^"]*" hidden', b" hidden", response.content)
    return response.status_code, response.get("Location"), shown
