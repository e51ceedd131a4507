from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from gateway.identity.errors import Mistake
from gateway.operations.upstream import pinning
from tests.support.waiting import wait_for

from .hosted import Hosted

PAGE = "/connections/notes/"


def configuration(target, **more):
    grant = {"to": "group:staff", "target": "notes", "classes": ["read", "write"]}
    rule = {"name": "writes", "when": "class == 'write'", "then": "approve"}
    return {
        "version": 1,
        "targets": {"notes": target},
        "grants": [grant | {"resources": ["*"]}],
        "rules": [rule],
        **more,
    }


def consent(http, address, user):
    """Signs in at the provider. Gives the path on the gateway to which it sends the browser."""
    asked = http.get(address)
    assert asked.status_code == 302, asked.text
    back = http.get(f"{asked.headers['Location']}&user={user}").headers["Location"]
    return "{0.path}?{0.query}".format(urlsplit(back))


class Scene:
    """The gateway in front of the hosted service, with people in Django's test client."""

    def __init__(self, gateway, hosted):
        self.gateway, self.hosted = gateway, hosted
        self._tabs = {}

    def tab(self, person="operator"):
        if person not in self._tabs:
            self._tabs[person] = self.gateway.client(person)
        return self._tabs[person]

    def configure(self, target=None, **more):
        self.gateway.apply(configuration(target or self.hosted.target(), **more))

    def install(self, target=None, *, person="operator", user="north", **more):
        self.configure(target, **more)
        self.connect(person, user)
        state = pinning.refresh("default", "notes", under=self.gateway.caller(person).user_id)
        assert not state.error, state.error
        pinning.approve("default", "notes", state.seen_hash, actor="host")
        return self

    def leave(self, person="operator", user="north", **form):
        """The provider's answer, not yet followed."""
        started = self.tab(person).post(PAGE, form)
        assert started["Location"].startswith("http"), self.page(person)
        return consent(self.gateway.http, started["Location"], user)

    def connect(self, person="operator", user="north", **form):
        back = self.tab(person).get(self.leave(person, user, **form))
        assert back.status_code == 302, back.text

    def refusal(self, person="operator"):
        """The page, after a start that does not lead to the provider."""
        assert self.tab(person).post(PAGE)["Location"] == PAGE
        return self.page(person)

    def disconnect(self, person="operator"):
        assert self.tab(person).post(f"{PAGE}end/").status_code == 302

    def page(self, person="operator"):
        return self.tab(person).get(PAGE).text

    def call(self, tool, person="operator", **arguments):
        return self.gateway.agent(person).call(f"notes_{tool}", **arguments)

    def whoami(self, person="operator"):
        reply = self.call("whoami", person)
        return reply.code or reply.data["user"]

    def hold(self, person="operator", text="new"):
        held = self.call("set_note", person, name="plan", text=text)
        assert held.status == "pending", held
        return held.id

    def write(self, person="operator", text="new"):
        self.gateway.approve(held := self.hold(person, text))
        return self.gateway.settled(held)

    def waiting(self, operation_id, words):
        """Its envelope, once its reason holds these words."""

        def told():
            found = self.gateway.settled(operation_id, "queued")
            return words in (found["reason"] or "") and found

        return wait_for(told, what=words)

    def cli(self, *words):
        from gateway.site.cli import counterseal

        try:
            return CliRunner().invoke(counterseal, words, catch_exceptions=False)
        except Mistake as error:
            return SimpleNamespace(exit_code=1, output=str(error))


@pytest.fixture
def hosted():
    with Hosted() as running:
        yield running


@pytest.fixture
def scene(hosted, gateway):
    return Scene(gateway, hosted)
