"""Push in Chromium. The browser's push service is replaced by the test's own, on loopback."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gateway.notifications.models import Device
from tests.notifications.support import FINANCE, deliver
from tests.support import programs
from tests.support.bank import SECRETS
from tests.support.browser import DESKTOP, PHONE, assert_accessible, sign_in
from tests.support.cast import PASSWORD
from tests.support.stack import Stack
from tests.support.waiting import wait_for

from .in_browser import SUBSCRIBING, hand_to_worker, tap_notification, turn_on, until, worker_of
from .support import Phone, encoded

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 Mobile Safari/604.1"
SHOWN = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
  .map(({title, body, data, actions}) => ({title, body, url: data.url, actions}))"""


@pytest.fixture
def phone(service):
    return Phone(service)


@pytest.fixture
def open_page(new_page, phone):
    def opened(script="", **options):
        options = {"viewport": PHONE, "permissions": ["notifications"], **options}
        page = new_page(service_workers="allow", **options)
        page.context.add_init_script(f"{SUBSCRIBING}({json.dumps(phone.fields)}); {script}")
        return page

    return opened


def look(page, name):
    for size, viewport in (("desktop", DESKTOP), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        if folder := os.environ.get("COUNTERSEAL_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"push-{name}-{size}.png", full_page=True)
    assert_accessible(page)


def received(page, phone):
    """The latest push, checked and decrypted by npm's `jose` and `http_ece`."""
    headers, body = phone.requests[-1]
    given = {
        "applicationServerKey": encoded(
            bytes(json.loads(page.evaluate("localStorage.subscribed")))
        ),
        "authorization": headers["Authorization"],
        "audience": phone.service.url,
        "private": phone.private,
        "auth": phone.fields["auth"],
        "body": encoded(body),
    }
    script = Path(__file__).with_name("receive.mjs").read_text()
    return subprocess.run(
        [programs.require("node"), "--input-type=module", "--eval", script],
        cwd=programs.require_node_package("http_ece"),
        input=json.dumps(given),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def test_from_one_tap_to_a_push_to_a_decision_with_real_processes(
    tmp_path, bank, service, phone, open_page
):
    with Stack(tmp_path, push_allow="127.0.0.1/32") as stack:
        rules = [{"name": "finance", **FINANCE}]
        stack.install({**bank.configuration(), "rules": rules}, SECRETS).serve()
        page = sign_in(open_page(), stack.url, "approver", PASSWORD)
        page.goto(stack.url)
        turn_on(page)
        worker = worker_of(page)
        held = stack.agent().call("bank_send_payment", account="acme-1", to="roofer", cents=250)
        wait_for(lambda: phone.requests)
        hand_to_worker(page, stack.url, received(page, phone))

        assert until(worker, "self.badge") == 1
        (shown,) = page.evaluate(SHOWN)
        assert (shown["title"], shown["actions"]) == ("Approval needed", [])
        assert shown["body"].startswith("Pay roofer from acme-1\n€2.50")
        page.goto(tap_notification(worker))
        assert page.url == f"{stack.url}/operations/{held['operation_id']}/"
        until(page, "window.badge === 1")
        assert not bank.effects()

        with page.expect_navigation():
            page.get_by_role("button", name=re.compile("^Approve")).click()
        until(page, "window.badge === 0")
        wait_for(bank.effects)
        assert page.evaluate(SHOWN) == []
        assert page.evaluate("caches.keys()") == []
        assert not page.reload().from_service_worker


def test_the_site_can_be_installed(gateway, open_page):
    page, complaints = open_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(f"{gateway.url}/accounts/login/")
    tools = page.context.new_cdp_session(page)
    manifest = tools.send("Page.getAppManifest")
    assert (manifest["errors"], json.loads(manifest["data"])["display"]) == ([], "standalone")
    errors = tools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
    icons = {icon["src"]: icon["sizes"] for icon in json.loads(manifest["data"])["icons"]}
    icons[page.get_attribute("link[rel=apple-touch-icon]", "href")] = "180x180"
    measure = """async (src) => {
      const image = Object.assign(new Image(), {src});
      await image.decode();
      return `${image.width}x${image.height}`;
    }"""
    assert {src: page.evaluate(measure, src) for src in icons} == icons
    assert [text for text in complaints if "Content Security Policy" in text] == []
    page.goto(f"{gateway.url}/healthz")
    errors = tools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert "no-manifest" in {error["errorId"] for error in errors}


def test_a_push_leads_nowhere_but_here_and_a_damaged_one_still_shows(gateway, open_page):
    page = sign_in(open_page(), gateway.url, "approver", PASSWORD)
    turn_on(page)
    astray = {"title": "Astray", "url": "https://other.test//other.test/a", "tag": "astray"}
    for data in (json.dumps(astray), "not JSON"):
        hand_to_worker(page, gateway.url, data)
    wait_for(lambda: len(page.evaluate(SHOWN)) == 2)
    assert {each["title"]: each["url"] for each in page.evaluate(SHOWN)} == {
        "Astray": f"{gateway.url}//other.test/a",
        "Counterseal": f"{gateway.url}/",
    }


def test_a_device_is_added_tested_and_removed(gateway, configure, pay, phone, open_page):
    configure(FINANCE)
    pay()
    page = sign_in(open_page(), gateway.url, "approver", PASSWORD)
    expect(page.get_by_role("button", name="Turn on push")).to_be_visible()
    look(page, "inbox")
    page.get_by_role("button", name="No thanks").click()
    page.reload()
    until(page, "window.badge === 1")
    expect(page.locator("#push")).to_be_hidden()

    page.goto(f"{gateway.url}/devices/")
    page.evaluate("localStorage.noService = 1")
    page.get_by_role("button", name="Turn on push").click()
    expect(page.get_by_text("Push could not be turned on")).to_be_visible()
    look(page, "failed")
    page.evaluate("delete localStorage.noService")
    page.get_by_role("button", name="Turn on push").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("A test is on its way")).to_be_visible()
    deliver()
    assert [push["title"] for push in phone.take()] == ["Push works"]
    page.reload()
    expect(page.get_by_text("Push is on for this device")).to_be_visible()
    look(page, "devices")

    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Turn on push")).to_be_visible()
    assert not Device.objects.exists()
    assert not page.evaluate("localStorage.subscribed")


@pytest.mark.parametrize("leaves_by", ["signing out", "losing the cookie"])
def test_the_next_person_finds_nothing_of_the_first(
    gateway, configure, pay, phone, open_page, leaves_by
):
    configure(FINANCE)
    page = sign_in(open_page(viewport=DESKTOP), gateway.url, "approver", PASSWORD)
    turn_on(page)
    pay(1)
    deliver()
    hand_to_worker(page, gateway.url, json.dumps(phone.take()[0]))
    until(page, SHOWN)
    if leaves_by == "signing out":
        page.click(".account summary")
        with page.expect_navigation():
            page.get_by_role("button", name="Sign out").click()
        assert not page.evaluate("localStorage.subscribed")
    else:
        page.context.clear_cookies()
    sign_in(page, gateway.url, "legal-approver", PASSWORD)
    expect(page.get_by_role("button", name="Turn on push")).to_be_visible()
    assert not Device.objects.exists()
    assert not page.evaluate("localStorage.subscribed")
    assert (page.evaluate(SHOWN), page.evaluate("window.badge")) == ([], 0)


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ("delete window.PushManager", {"user_agent": IPHONE}, "Add to Home Screen"),
        ("Object.defineProperty(window, 'isSecureContext', {value: false})", {}, "over HTTPS"),
        ("Object.defineProperty(Notification, 'permission', {value: 'denied'})", {}, "are blocked"),
        ("delete window.PushManager", {}, "has no Web Push"),
    ],
    ids=["iphone", "http", "denied", "unsupported"],
)
def test_where_push_cannot_work_the_page_says_why(
    gateway, open_page, request, script, options, words
):
    page = sign_in(open_page(script, **options), gateway.url, "approver", PASSWORD)
    if request.node.callspec.id in ("iphone", "http"):
        expect(page.get_by_text(words)).to_be_visible()
        look(page, request.node.callspec.id)
    page.goto(f"{gateway.url}/devices/")
    expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_role("button", name="Turn on push")).to_be_hidden()
