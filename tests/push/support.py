"""A browser's end of Web Push, written from RFC 8291 and sharing no code with the sender."""

import json
import os
import secrets

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.utils.http import urlsafe_base64_decode as decoded
from django.utils.http import urlsafe_base64_encode as encoded

CURVE = ec.SECP256R1()


class Phone:
    """A subscription at a push service of the test's own."""

    def __init__(self, service, private=None, auth=None):
        self.service, self.path = service, f"/push/{secrets.token_hex(8)}"
        self.key = (
            ec.derive_private_key(int.from_bytes(decoded(private)), CURVE)
            if private
            else ec.generate_private_key(CURVE)
        )
        self.auth = decoded(auth) if auth else os.urandom(16)
        self.point = self.key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        self._taken = 0

    @property
    def fields(self):
        keys = {"p256dh": encoded(self.point), "auth": encoded(self.auth)}
        return {"endpoint": self.service.url + self.path, **keys}

    @property
    def private(self):
        return encoded(self.key.private_numbers().private_value.to_bytes(32))

    def turn_on(self, browser):
        self.browser, answer = browser, browser.post("/devices/subscribe/", self.fields)
        assert answer.status_code in (200, 201), answer.text
        self.id = answer.json()["device"]
        return self

    def check(self, browser):
        """What each page's script does."""
        return browser.post("/devices/check/", {"endpoint": self.fields["endpoint"]}).json()

    @property
    def requests(self):
        return [(head, body) for path, head, body, _ in self.service.requests if path == self.path]

    def take(self):
        """What has come since last time."""
        new, self._taken = self.requests[self._taken :], len(self.requests)
        return [json.loads(self.decrypt(body)) for _, body in new]

    def decrypt(self, body):
        salt, sender, record = body[:16], body[21:86], body[86:]
        assert body[20] == len(sender)
        assert len(record) <= int.from_bytes(body[16:20]), "a push is one record"
        theirs = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, sender)
        info = b"WebPush: info\0" + self.point + sender
        secret = HKDF(SHA256(), 32, self.auth, info).derive(self.key.exchange(ec.ECDH(), theirs))
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        padded = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
        assert padded.endswith(b"\2")
        return padded[:-1]
