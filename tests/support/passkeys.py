"""Passkeys for tests and benchmarks: one in software, and Chromium's virtual authenticator.

key = enrol("approver")                     # before the request is filed
key.approve(gateway, held.id)               # through the service
key.answer(browser, browser.post(...))      # the page that asks for a signature
key.sign(refusal["signing"])                # the API's `signature`

add_in_browser(page, url)                   # Playwright; `url` is on localhost
"""

import html
import json
import re
import secrets
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from fido2.cose import ES256
from fido2.utils import sha256, websafe_decode, websafe_encode
from fido2.webauthn import (
    Aaguid,
    AttestationObject,
    AttestedCredentialData,
    AuthenticatorData,
    CollectedClientData,
)

from .pages import Page

FLAG = AuthenticatorData.FLAG


class SoftwareKey:
    def __init__(self, owner=""):
        self.owner, self.id = owner, secrets.token_bytes(16)
        self._private = ec.generate_private_key(ec.SECP256R1())

    def register(self, challenge=b"x" * 16, origin="http://localhost"):
        """What `navigator.credentials.create` gives."""
        public = ES256.from_cryptography_key(self._private.public_key())
        credential = AttestedCredentialData.create(Aaguid.NONE, self.id, public)
        site = sha256(urlsplit(origin).hostname.encode())
        data = AuthenticatorData.create(site, FLAG.UP | FLAG.UV | FLAG.AT, 0, credential)
        return self._credential(
            clientDataJSON=CollectedClientData.create("webauthn.create", challenge, origin),
            attestationObject=AttestationObject.create("none", data, {}),
        )

    def sign(self, challenge, *, origin=None, verified=True, framed=False):
        """`challenge` is what the server gave: `{statement, ticket, publicKey}`."""
        asked, origin = challenge["publicKey"], origin or challenge["statement"]["origin"]
        client = CollectedClientData.create(
            "webauthn.get", websafe_decode(asked["challenge"]), origin, cross_origin=framed
        )
        flags = FLAG.UP | FLAG.UV if verified else FLAG.UP
        data = AuthenticatorData.create(sha256(asked["rpId"].encode()), flags, 0)
        signature = self._private.sign(data + client.hash, ec.ECDSA(hashes.SHA256()))
        signed = self._credential(
            clientDataJSON=client, authenticatorData=data, signature=signature
        )
        return {"ticket": challenge["ticket"], "credential": signed}

    def signed(self, action, **flaws):
        """Calls a service, which must ask for a signature, and calls it again with one."""
        from gateway.operations.checks import signatures

        try:
            action()
        except signatures.Unsigned as refusal:
            wanted = refusal.wanted
        except signatures.UnsignedChange as change:
            wanted = change.refusal.wanted
        else:
            raise AssertionError("No signature was asked for.")
        with signatures.offering(json.dumps(self.sign(wanted.challenge(), **flaws))):
            return action()

    def approve(self, gateway, operation_id, **flaws):
        return self.signed(lambda: gateway.approve(operation_id, self.owner), **flaws)

    def answer(self, client, response, **flaws):
        """Presses Sign, on a page that Django's test client got."""
        signature = json.dumps(self.sign(challenge_in(response.text), **flaws))
        return Page(response).form("held_form").send(client, signature=signature)

    def _credential(self, **response):
        name = websafe_encode(self.id)
        parts = {part: websafe_encode(bytes(value)) for part, value in response.items()}
        return {"id": name, "rawId": name, "type": "public-key", "response": parts}


def challenge_in(page_text):
    return json.loads(html.unescape(re.search(r'data-sign="([^"]+)"', page_text)[1]))


def enrol(name, *, announce=True):
    """As django-allauth stores one. Without `announce`, as an earlier release left it."""
    from allauth.mfa.webauthn.internal.auth import WebAuthn

    from gateway.identity.models import User
    from gateway.operations.control import enrolment

    key, user = SoftwareKey(name), User.objects.get(username=name)
    key.stored = WebAuthn.add(user, "Test key", key.register()).instance
    if announce:
        enrolment.passkey_added(key.stored)
    return key


class VirtualKey:
    """Chromium's own authenticator, in one tab. It is touched as soon as it is asked."""

    def __init__(self, page):
        self.devtools = page.context.new_cdp_session(page)
        self.devtools.send("WebAuthn.enable")
        able = dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True)
        options = {"protocol": "ctap2", "transport": "internal", **able}
        self._which = self.devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
        self.touches = 0
        self.devtools.on("WebAuthn.credentialAsserted", self._touched)

    def command(self, name, **parameters):
        return self.devtools.send(f"WebAuthn.{name}", {**self._which, **parameters})

    def _touched(self, _):
        self.touches += 1


def add_in_browser(page, url):
    """The page's person must have signed in lately."""
    key = VirtualKey(page)
    page.goto(f"{url}/accounts/2fa/webauthn/add/")
    with page.expect_navigation():
        page.click("#add-passkey")
    return key
