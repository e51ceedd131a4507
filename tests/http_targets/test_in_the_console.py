"""An API in the browser: its credential is tested, and picking says first what will stop."""

import json

import pytest
from playwright.sync_api import expect

from gateway.catalog import rulebook
from gateway.operations.setup import secrets
from gateway.vault.models import Secret
from tests.pins.forms import Tab
from tests.support.browser import PHONE, assert_accessible, sign_in

from .loopback import Loopback

KEY = "key-5f0c1d7e93ab4421"
ROUTES = {
    "health": ("get", "/health"),
    "endSession": ("get", "/logout"),
    "getReset": ("get", "/all/reset"),
    "listItems": ("get", "/items"),
    "getItem": ("get", "/items/{id}"),
    "createItem": ("post", "/items"),
}


class Api(Loopback):
    """Its document and `/health` are public."""

    def __init__(self):
        super().__init__()
        self.routes, self.header = dict(ROUTES), ("authorization", f"Bearer {KEY}")

    def answer(self, seen):
        if seen.path == "/openapi.json":
            paths = {}
            for name, (method, path) in self.routes.items():
                ids = [{"name": "id", "in": "path", "required": True}] * ("{" in path)
                operation = {"operationId": name, "parameters": ids, "responses": {}}
                paths.setdefault(path, {})[method] = operation
            return 200, {"openapi": "3.0.0", "info": {"title": "", "version": ""}, "paths": paths}
        if seen.path != "/health" and seen.headers[self.header[0]] != self.header[1]:
            return 401, {}
        return (200, {}) if seen.path in ("/health", "/items") else (404, {})


@pytest.fixture
def api():
    with Api() as running:
        yield running


@pytest.fixture
def live(gateway, api):
    target = api.target(openapi=f"{api.url}/openapi.json", auth={"bearer": {"secret": "key"}})
    grant = {"to": "group:staff", "target": "api", "classes": ["read", "write"], "resources": ["*"]}
    gateway.install({"targets": {"api": target}, "grants": [grant]}, {"key": KEY})
    return api


def add(tab, api, button="Connect", **typed):
    if button == "Connect":
        tab.open("/targets/_new/")
    where = {"url": api.url, "openapi": f"{api.url}/openapi.json", "allow": "127.0.0.1/32"}
    return tab.press(button, **{"name": "api", "kind": "http", **where, **typed})


def book():
    return rulebook.current("default")


def test_a_wrong_or_missing_credential_is_said_so_and_nothing_is_written(gateway, api):
    tab = Tab(gateway)

    assert "It wants a credential: GET /items answered HTTP 401" in add(tab, api)
    assert "It refused the credential" in add(tab, api, token="wrong-0123456789")
    assert "GET /v9/items answered HTTP 404" in add(tab, api, token=KEY, url=f"{api.url}/v9")
    assert (book().targets, Secret.objects.count()) == ({}, 0)

    add(tab, api, token=KEY)
    tab.press("Save and review")
    page = tab.press("Approve")

    assert 'badge ok">Approved<' in page and "It takes the credential" in page
    assert api.writes == []
    assert not [seen.path for seen in api.seen if "logout" in seen.path or "reset" in seen.path]


def test_adding_it_all_the_same_does_not_lose_the_credential(gateway, api):
    tab = Tab(gateway)
    add(tab, api, token="early-0123456789")

    assert "Enter it again" in add(tab, api, "Add it all the same")
    assert book().targets == {}
    add(tab, api, "Add it all the same", token="early-0123456789")
    assert book().document.targets["api"].auth.bearer


def test_a_grant_on_names_where_an_api_has_paths_is_warned_of(gateway, api):
    tab = Tab(gateway)
    add(tab, api, token=KEY)
    tab.press("Save and review")
    tab.press("Approve")

    assert "which begin like '/" in tab.press("Grant", to="group:staff", resources="acme-*")
    tab.open("/targets/api/")
    assert "rants nothing" not in tab.press("Grant", to="group:staff", resources="/items/*")
    assert [grant.resources for grant in book().document.grants] == [["/items/*"]]


def test_an_api_that_is_added_all_the_same_is_not_called_healthy(gateway, api):
    tab = Tab(gateway)
    add(tab, api)
    add(tab, api, "Add it all the same")
    tab.press("Save and review")

    assert "Credential missing" in tab.press("Approve")
    assert "Credential missing" in tab.open("/targets/")

    api.header = ("x-api-key", KEY)
    tab.open("/targets/api/change/")
    assert 'badge ok">Approved<' in tab.press(
        "Save", token=KEY, scheme="header", account="X-Api-Key"
    )


@pytest.mark.parametrize(
    ("routes", "token", "said"),
    [
        (["health", "createItem"], "wrong-0123456789", "no read that was tried shows"),
        (["health", "getItem"], KEY, "It takes the credential: GET /items/0"),
    ],
)
def test_a_public_route_proves_no_credential(gateway, api, routes, token, said):
    api.routes = {name: ROUTES[name] for name in routes}
    tab = Tab(gateway)
    add(tab, api, token=token)

    assert said in tab.open("/targets/api/")


def test_a_test_holds_only_for_the_credential_that_it_was_made_with(gateway, live):
    tab = Tab(gateway)
    assert "access untested" in tab.open("/targets/api/")
    assert 'badge ok">Approved<' in tab.press("Check now")

    secrets.store("default", "key", "wrong-0123456789", actor="host")
    assert "access untested" in tab.open("/targets/api/")
    assert "Credential refused" in tab.press("Check now")

    secrets.delete("default", "key", actor="host")
    page = tab.press("Check now")
    assert "under Configuration, Secrets" in page and "secret set" not in page


def test_a_new_token_stops_no_request_and_a_wrong_one_is_not_stored(gateway, live):
    held, tab = gateway.agent().call("api_createItem"), Tab(gateway)
    live.header = ("authorization", "Bearer new-0123456789abcdef")
    tab.open("/targets/api/change/")

    assert "Nothing was saved" in tab.press("Save", token="wrong-0123456789")
    assert Secret.objects.get().reveal() == KEY
    page = tab.press("Save", token="new-0123456789abcdef")

    assert not gateway.agent().call("api_listItems").is_error
    assert (gateway.operation(held.id).status, book().version) == ("pending", 1)
    assert "new-0123456789abcdef" not in page + json.dumps(gateway.events())


def test_hiding_follows_the_filter_and_says_first_what_stops(gateway, live):
    held, tab = gateway.agent().call("api_createItem"), Tab(gateway)
    tab.open("/targets/api/operations/")
    assert "Nothing was changed" in tab.press("Save")
    tab.open("/targets/api/operations/?q=item")

    page = tab.press("Hide all 3 that match")

    assert "api will be suspended" in page and held.id in page
    assert book().targets["api"].open and gateway.operation(held.id).status == "pending"
    assert gateway.events(kind="target.suspended") == []

    tab.press("Save and suspend")
    assert not book().targets["api"].open and gateway.operation(held.id).status == "stale"
    assert sorted(book().document.targets["api"].operations) == ["endSession", "getReset", "health"]


def test_ticks_count_after_they_have_left_the_view(gateway, live, new_page):
    page = sign_in(new_page(viewport=PHONE), gateway.url, "admin", gateway.password)
    page.goto(f"{gateway.url}/targets/api/operations/?q=logout")
    page.get_by_label("endSession").uncheck()
    page.get_by_label("Name, method or path").fill("reset")
    page.get_by_role("button", name="Filter").click()
    page.get_by_label("getReset").uncheck()
    page.get_by_role("button", name="Save and review").click()

    expect(page.get_by_text("Agents lose 2 operations: endSession, getReset")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Save and suspend").click()
    page.get_by_role("button", name="Approve").click()

    expect(page.get_by_text("Agents are served these definitions")).to_be_visible()
    assert set(book().tools) == {"api_health", "api_listItems", "api_getItem", "api_createItem"}
