"""Every route, by GET and POST, as everyone, on real things. routes.py says who may."""

import re

import pytest
from asgiref.sync import async_to_sync
from django.urls import URLResolver, get_resolver

from . import routes
from .world import VISITORS

STRANGERS = {"anonymous", "outsider", "newcomer", "chief's agent"}


def patterns(resolver, prefix=""):
    for each in resolver.url_patterns:
        pattern = prefix + re.sub(r"<\w+:", "<", str(each.pattern))
        yield from patterns(each, pattern) if isinstance(each, URLResolver) else [pattern]


def test_every_route_is_in_the_table():
    listed = {pattern for section in routes.SECTIONS.values() for pattern in section}
    served = set(patterns(get_resolver()))
    assert served == listed, "Say in tests/access/routes.py who may use it."


@pytest.mark.timeout(900)
@pytest.mark.parametrize("section", routes.SECTIONS)
def test_each_route_admits_exactly_those_whom_the_table_names(world, section):
    faults = [
        f"{method} /{pattern}: {fault}"
        for pattern, route in routes.SECTIONS[section].items()
        for method in ("GET", "POST")
        for fault in walk(world, method, pattern, route)
    ]
    assert not faults, "\n".join(faults)


def walk(world, method, pattern, route):
    admitted = route.get if method == "GET" else route.post
    make = getattr(world, route.about)
    thing, before = make(), world.state()
    changing = method == "POST" and route.changes
    for who in VISITORS:
        if who in admitted and changing:
            continue
        answer = Answer(world, who, method, pattern, route, thing)
        if who in admitted:
            yield from answer.faults_if_admitted()
        else:
            yield from answer.faults_if_refused()
    if (after := world.state()) != before:
        changed = [table for table in after if after[table] != before[table]]
        yield f"someone who may not, or who only looked, changed {changed}"
    for who in sorted(admitted) if changing else ():
        thing, before = make(), world.state()
        yield from Answer(world, who, method, pattern, route, thing).faults_if_admitted()
        if world.state() == before:
            yield f"{who} changed nothing"


class Answer:
    def __init__(self, world, who, method, pattern, route, thing):
        self.world, self.who, self.route, self.thing = world, who, route, thing
        path = "/" + pattern.replace("<", "{").replace(">", "}")
        url = f"{path}?{route.query}".format(**thing)
        form = {name: value.format(**thing) for name, value in route.form.items()}
        browser = world.browser(who) if pattern == "accounts/logout/" else world.browsers[who]
        browser.raise_request_exception = False
        browser.cookies.pop("messages", None)
        if method == "GET":
            response = browser.get(url)
        elif pattern.startswith("api/"):
            response = browser.post(url, form, "application/json")
        else:
            response = browser.post(url, form)
        self.status, self.location = response.status_code, response.get("Location", "")
        self.text = body(response) + self.location
        self.asked = url + str(form)
        self.names_a_thing = "<" in pattern
        # Without a worker, "not ready" is the right answer.
        self.broke = self.status >= 500 and (pattern, self.status) != ("readyz", 503)

    @property
    def refused(self):
        return self.status in (401, 403, 404, 405) or self.location.startswith("/accounts/login/")

    def faults_if_admitted(self):
        if self.broke or (self.refused and not self.route.may_be_empty):
            yield f"{self.who} may, and got {self.status}"
        yield from self._leaks()

    def faults_if_refused(self):
        told_why = self.route.explains and self.status == 302
        # An outsider gets their own workspace's page, with nothing of ours in it.
        at_home = self.who == "outsider" and (not self.names_a_thing or self.status == 302)
        if self.broke or not (self.refused or told_why or at_home):
            yield f"{self.who} may not, and got {self.status}"
        yield from self._leaks()

    def _leaks(self):
        learnt = self.world.telltales(self.text) - self.world.telltales(self.asked)
        if self.who == "teammate":
            learnt = {each for each in learnt if each.startswith("op_")}
        if learnt and self.who in STRANGERS | {"teammate"}:
            yield f"{self.who} learnt {sorted(learnt)}"


def body(response):
    async def collected():
        return b"".join([chunk async for chunk in response.streaming_content])

    if response.streaming and response.is_async:
        return async_to_sync(collected)().decode()
    return response.getvalue().decode()
