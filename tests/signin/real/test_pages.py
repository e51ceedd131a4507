"""The sign-in pages in Chromium: they work under the CSP, and axe finds nothing."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.signin.helpers import PASSWORD, OAuthClient, code_for
from tests.support.browser import PHONE, assert_accessible, sign_in
from tests.support.remote import http_client


@pytest.fixture
def page(new_page):
    page, complaints = new_page(viewport=PHONE), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda m: "Content Security" in m.text and complaints.append(m.text))
    yield page
    assert complaints == []


def sees(page, heading):
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("main").locator("a, button").get_by_text(name, exact=True).click()


def sign_out(page, site):
    page.goto(f"{site.url}/accounts/logout/")
    press(page, "Sign out")


def test_an_authenticator_app_is_added_asked_for_and_removed(site, page):
    page.goto(f"{site.url}/accounts/login/")
    sees(page, "Sign in")
    sign_in(page, site.url, "tomas", PASSWORD)
    page.goto(f"{site.url}/accounts/reauthenticate/")
    sees(page, "Confirm that it is you")
    page.goto(f"{site.url}/accounts/password/change/")
    sees(page, "Change your password")
    page.goto(f"{site.url}/accounts/2fa/")
    press(page, "Add an app")
    sees(page, "Add an authenticator app")
    secret = page.inner_text("#totp-key")
    page.fill("[name=code]", code_for(secret))
    press(page, "Add")
    sees(page, "Recovery codes")
    codes = page.inner_text("#codes").split()

    sign_out(page, site)
    sign_in(page, site.url, "tomas", PASSWORD)
    page.fill("[name=code]", "000000")
    press(page, "Sign in")
    sees(page, "Second step")
    page.fill("[name=code]", code_for(secret, 1))
    press(page, "Sign in")
    page.goto(f"{site.url}/accounts/reauthenticate/?next=/accounts/2fa/totp/deactivate/")
    sees(page, "Confirm that it is you")
    page.fill("[name=code]", codes[0])
    press(page, "Confirm")
    sees(page, "Remove the authenticator app")
    press(page, "Remove")
    expect(page.get_by_role("link", name="Add an app")).to_be_visible()


def test_a_passkey_is_a_second_step_a_confirmation_and_a_sign_in(site, page):
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    able = dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True)
    options = {"protocol": "ctap2", "transport": "internal", **able}
    device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    security = f"{site.url}/accounts/2fa/"

    sign_in(page, site.url, "paula", PASSWORD)
    page.goto(security)
    press(page, "Add a passkey")
    sees(page, "Add a passkey")
    page.check("[name=passwordless]")
    press(page, "Add")
    press(page, "Done")
    sees(page, "Security")

    sign_out(page, site)
    sign_in(page, site.url, "paula", PASSWORD)
    sees(page, "Second step")
    press(page, "Use a passkey")
    page.goto(f"{site.url}/accounts/reauthenticate/?next=/accounts/2fa/")
    sees(page, "Confirm that it is you")
    press(page, "Use a passkey")
    expect(page).to_have_url(security)

    sign_out(page, site)
    page.goto(security)
    press(page, "Use a passkey")
    expect(page).to_have_url(security)
    assert '"authentication":["passkey"]' in site.cli("audit", "export").stdout

    page.get_by_role("link", name="Remove Passkey 1").click()
    sees(page, "Remove this passkey")
    press(page, "Remove")
    sign_out(page, site)
    press(page, "Use a passkey")
    expect(page.get_by_role("alert")).to_be_visible()
    devtools.send("WebAuthn.clearCredentials", device)
    page.get_by_role("button", name="Use a passkey").click()
    expect(page.locator("#passkey-error")).to_be_visible()


def test_single_sign_on_links_signs_in_and_confirms(site, page):
    site.provider.claims = {"sub": "u-lena", "preferred_username": "lena", "groups": ["Finance"]}
    sign_in(page, site.url, "lena", PASSWORD)
    page.goto(f"{site.url}/accounts/2fa/")
    page.get_by_role("button", name="Link account").click()
    expect(page.get_by_text("You sign in with Acme ID.")).to_be_visible()
    sign_out(page, site)
    press(page, "Continue with Acme ID")
    page.goto(f"{site.url}/accounts/reauthenticate/?next=/accounts/2fa/")
    sees(page, "Confirm that it is you")
    press(page, "Continue with Acme ID")
    expect(page).to_have_url(f"{site.url}/accounts/2fa/?workspace=default")


def test_a_locked_out_person_comes_back_by_a_link_from_the_host(site, page):
    page.goto(site.cli("recover", "password", "rita").stdout.strip())
    sees(page, "Set a new password")
    for field in ("new_password1", "new_password2"):
        page.fill(f"[name={field}]", "another long password")
    press(page, "Set password")
    sign_in(page, site.url, "rita", "another long password")


def test_an_invited_person_creates_an_account(site, page):
    page.goto(invite(site))
    sees(page, "Your invitation")
    page.get_by_label("Username").fill("nina")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Create account")
    page.goto(f"{site.url}/accounts/2fa/")
    expect(page.get_by_text("You sign in with a password.")).to_be_visible()


def invite(site):
    script = """if True:
        import django; django.setup()
        from gateway.identity import callers, people
        from gateway.oauth import invitations
        admin = callers.as_caller(people.find("default", "approver"))
        print(invitations.create("default", ["approver"], ["finance"], admin))
    """
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "gateway.site.settings"}
    return subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    ).strip()


def test_consent_can_be_denied_and_a_faulty_request_is_explained(site, page, callback):
    metadata = {"client_name": "Desk client", "redirect_uris": [callback]}
    with http_client() as http:
        app = OAuthClient(
            http.post(f"{site.url}/oauth/register", json=metadata).json()["client_id"]
        )
    sign_in(page, site.url, "operator", PASSWORD)
    page.goto(site.url + app.url(redirect_uri="https://other.test/"))
    sees(page, "This client cannot connect")
    page.goto(site.url + app.url(redirect_uri=callback, resource=None, scope="read write"))
    sees(page, "Connect an agent")
    press(page, "Deny")
    expect(page).to_have_url(re.compile(re.escape(f"{callback}?error=access_denied")))
