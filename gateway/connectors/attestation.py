"""The signed token with which a write proves to its target who approved it."""

import hashlib
import re
import secrets
import time
from functools import lru_cache
from urllib.parse import quote, unquote_to_bytes

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from jwt.algorithms import OKPAlgorithm
from jwt.utils import base64url_encode

from approvals.types import Json
from audit import canonical

HEADER = "counterseal-attestation"
META_KEY = "dev.counterseal/attestation"
TYPE = "counterseal-attestation+jwt"
ALGORITHM = "EdDSA"
LIFETIME_SECONDS = 60


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(_derive(seed, b"attestation key"))
        public = OKPAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        thumbprint = base64url_encode(hashlib.sha256(canonical.dumps(public)).digest()).decode()
        self.public_key: Json = {**public, "kid": thumbprint, "alg": ALGORITHM, "use": "sig"}
        # No token is valid without its header, and the mark makes that a secret which every
        # process knows. So any of them can mask a token, in any spelling, whoever signed it.
        mark = _derive(seed, b"attestation mark")[:16].hex()
        self._header = {"typ": TYPE, "kid": thumbprint, "mark": mark}
        start = self._encode({}).partition(".")[0]
        self.secrets = (start, mark)
        self.whole_token = re.compile(rf"{start}[\w.-]*", re.ASCII)

    def sign(self, claims: Json, sent: bytes) -> str:
        now = int(time.time())
        fresh = {"iat": now, "exp": now + LIFETIME_SECONDS, "jti": secrets.token_hex(16)}
        return self._encode(claims | fresh | {"sha256": hashlib.sha256(sent).hexdigest()})

    def _encode(self, claims: Json) -> str:
        return jwt.encode(claims, self._key, ALGORITHM, self._header)


def signer() -> Signer:
    """Its key is derived from the audit's, so an older keys file or backup has it too."""
    return _signer(settings.KEYRING.signing_key)


def for_request(claims: Json, method: str, target: str, content_type: str, body: bytes) -> str:
    """`target` is the path and query, as they are sent."""
    path, _, query = target.partition("?")
    # Most frameworks give a service only the decoded path.
    lines = [method, quote(unquote_to_bytes(path)), query, content_type if body else "", ""]
    return signer().sign(claims, "\n".join(lines).encode() + body)


def for_tool_call(claims: Json, name: str, arguments: Json) -> str:
    return signer().sign(claims, canonical.dumps({"name": name, "arguments": arguments}))


_signer = lru_cache(maxsize=1)(Signer)


def _derive(seed: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt=None, info=b"counterseal " + purpose).derive(seed)
