"""Chromium's own authenticator signs. Tampering is done in the page, as a hostile script would."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from approvals.models import Decision
from audit import receipts
from gateway.oauth.models import Invitation
from gateway.operations.reports.receipts import issue
from tests.support.browser import DESKTOP, PHONE, assert_accessible, sign_in
from tests.support.passkeys import add_in_browser

from .conftest import SIGNED, paid

ASK = "async (publicKey) => await webauthnJSON.get({ publicKey })"
SEND = """(signature) => {
  const button = document.querySelector("[value=approve]");
  const field = { type: "hidden", name: "signature", value: JSON.stringify(signature) };
  button.form.append(Object.assign(document.createElement("input"), field));
  button.form.requestSubmit(button);
}"""


@pytest.fixture
def url(gateway):
    return gateway.url.replace("127.0.0.1", "localhost")


@pytest.fixture
def person(gateway, url, new_page):
    def with_a_passkey(name):
        page = sign_in(new_page(viewport=PHONE), url, name, gateway.password)
        page.key = add_in_browser(page, url)
        return page

    return with_a_passkey


def challenge_on(page, url, held):
    page.goto(f"{url}/operations/{held.id}/")
    return json.loads(page.get_attribute("[data-sign]", "data-sign"))


def signed(page, challenge, **changes):
    credential = page.evaluate(ASK, challenge["publicKey"] | changes)
    return {"ticket": challenge["ticket"], "credential": credential}


def look_at(page, name):
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("COUNTERSEAL_TEST_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/signing-{name}-{size['width']}.png")
    assert_accessible(page)


def test_one_tap_and_one_touch_approve_a_destructive_request_on_an_old_sign_in(
    gateway, bank, configure, url, person, settings
):
    page = person("approver")
    configure()  # No rule demands it here: the signature stands for the sign-in.
    settings.RECENT_SIGN_IN_SECONDS = 0
    held = gateway.agent().call("bank_close_account", account="acme-1")
    page.goto(f"{url}/operations/{held.id}/")
    page.set_viewport_size(DESKTOP)
    assert page.locator("[name=comment]").bounding_box()["width"] > 400
    look_at(page, "review")

    with page.expect_navigation():
        page.dblclick("[value=approve]")

    gateway.settled(held.id)
    assert (bank.is_closed("acme-1"), page.key.touches) == (True, 1)
    expect(page.locator("#approvals .badge", has_text="signed")).to_be_visible()
    assert receipts.verify(issue(gateway.caller("auditor"), held.id, form="json").text).signers
    page.goto(url)
    expect(page.get_by_text("A passkey was added to your account")).to_be_visible()
    look_at(page, "inbox")


def test_what_is_not_this_persons_verified_signature_here_is_refused(
    gateway, bank, configure, pay, url, person, other_site
):
    page, colleague = person("approver"), person("second-approver")
    configure(quorum=2)
    held, other = pay(), pay(200)

    def refused(signature, why):
        challenge_on(page, url, held)
        with page.expect_navigation():
            page.evaluate(SEND, signature)
        expect(page.get_by_role("alert").first).to_contain_text(why)
        assert not Decision.objects.filter(voided_at=None).exists()

    refused(signed(page, challenge_on(page, url, other)), "over something else")
    look_at(page, "refused")

    mine = challenge_on(page, url, held)
    theirs = challenge_on(colleague, url, held)["publicKey"]["allowCredentials"]
    refused(signed(colleague, mine, allowCredentials=theirs), "not by a passkey of yours")

    # Another port of localhost may use the same passkey, and is another origin.
    page.goto(other_site)
    page.add_script_tag(url=f"{url}/static/mfa/js/webauthn-json.js")
    refused(signed(page, mine), "Invalid origin")

    page.key.command("setResponseOverrideBits", isBadUV=True)
    refused(signed(page, challenge_on(page, url, held)), "verification required")
    page.key.command("setResponseOverrideBits")

    good = signed(page, challenge_on(page, url, held))
    with page.expect_navigation():
        page.evaluate(SEND, good)
    assert Decision.objects.update(voided_at=gateway.operation(held.id).updated_at) == 1
    refused(good, "used before")
    assert paid(bank) == 0


def test_a_press_without_the_person_records_nothing(gateway, bank, configure, pay, url, person):
    page = person("approver")
    configure()
    held = pay()
    page.goto(f"{url}/operations/{held.id}/")
    page.key.command("setUserVerified", isUserVerified=False)

    page.click("[value=approve]")
    expect(page.locator("#not-signed")).to_be_visible()
    look_at(page, "not-signed")
    assert not Decision.objects.exists()

    page.key.command("setUserVerified", isUserVerified=True)
    page.click("[value=approve]")
    gateway.settled(held.id)
    assert paid(bank) == 1


def test_a_batch_takes_one_tap_and_one_touch(gateway, bank, configure, pay, url, person):
    page = person("approver")
    configure()
    held = [pay(100 * n, to=f"payee-{n}") for n in (1, 2, 3)]
    page.goto(f"{url}/batch/?" + "&".join(f"id={each.id}" for each in held))
    page.check("#tick-all")

    page.click("[value=approve]")

    expect(page.get_by_text("You approved 3 requests.")).to_be_visible()
    assert {gateway.settled(each.id)["status"] for each in held} == {"verified"}
    assert (paid(bank), page.key.touches) == (3, 1)


def test_signing_always_and_loosening_a_rule(gateway, bank, configure, url, person):
    page = person("admin")
    configure()
    page.goto(f"{url}/signing/")
    page.get_by_role("button", name="Turn on").click()
    page.get_by_role("button", name="Sign", exact=True).click()
    expect(page.get_by_text("You sign every approval.")).to_be_visible()
    look_at(page, "signing")

    page.goto(f"{url}/configuration/")
    loose = bank.configuration() | {"rules": [SIGNED | {"signature": False}]}
    page.fill("[name=source]", json.dumps(loose, indent=1))
    page.click("main button.primary")
    page.click("[value=apply]")
    expect(page.get_by_text("The rule 'signed' asks for less.")).to_be_visible()
    look_at(page, "loosening")
    page.get_by_role("button", name="Sign", exact=True).click()
    expect(page.get_by_text("Version 2 is in force.")).to_be_visible()

    configure()
    page.goto(f"{url}/people/invite/")
    page.check("[value=approver]")
    page.click("main button.primary")
    expect(page.get_by_text("invitation gets the role approver.")).to_be_visible()
    look_at(page, "inviting")
    page.get_by_role("button", name="Sign", exact=True).dblclick()
    expect(page.get_by_role("heading", name="Sign with your passkey")).to_have_count(0)
    expect(page.locator("#copy")).to_contain_text("/accounts/invitation/")
    assert Invitation.objects.count() == 1


@pytest.fixture
def other_site():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>Another site</title>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}/"
        server.shutdown()
