"""A passkey's signature over a statement. Needs no database and no secret."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from fido2 import cbor
from fido2.cose import CoseKey
from fido2.server import Fido2Server, reject_cross_origin
from fido2.utils import websafe_decode, websafe_encode
from fido2.webauthn import (
    Aaguid,
    AttestedCredentialData,
    PublicKeyCredentialRpEntity,
    UserVerificationRequirement,
)

from audit import canonical
from audit.errors import Invalid

FORMAT = "counterseal-statement/1"
PARTS = ("authenticatorData", "clientDataJSON", "signature")
# A credential's id is not signed, and only picks the key. Here the key is given.
_ID = b"key"


def hash_of(statement: Mapping[str, Any]) -> bytes:
    """The WebAuthn challenge."""
    return sha256(canonical.dumps(statement)).digest()


def encode_key(key: CoseKey) -> str:
    return websafe_encode(cbor.encode(key))


def fingerprint(public_key: str) -> str:
    return sha256(websafe_decode(public_key)).hexdigest()


def verify(statement: Mapping[str, Any], assertion: Mapping[str, str], public_key: str) -> None:
    """Raises Invalid unless this key signed it, at its origin, for a person whom it verified."""
    try:
        if statement["format"] != FORMAT:
            raise ValueError("The statement's format is not known here.")
        origin = statement["origin"]
        server = Fido2Server(
            PublicKeyCredentialRpEntity(name="Counterseal", id=urlsplit(origin).hostname),
            # By default a subdomain's page and a frame in another site's page would pass.
            verify_origin=lambda seen: seen == origin,
            verify_top_origin=reject_cross_origin,
        )
        _, state = server.authenticate_begin(
            challenge=hash_of(statement), user_verification=UserVerificationRequirement.REQUIRED
        )
        key = CoseKey.parse(cbor.decode(websafe_decode(public_key)))  # type: ignore[arg-type]
        response = {
            "id": websafe_encode(_ID),
            "rawId": websafe_encode(_ID),
            "type": "public-key",
            "response": {part: assertion[part] for part in PARTS},
        }
        credential = AttestedCredentialData.create(Aaguid.NONE, _ID, key)
        server.authenticate_complete(state, [credential], response)
    except ValueError as error:
        raise Invalid(str(error)[:200]) from None
    except Exception:  # fido2 raises whatever its parsers meet in bytes that are no assertion.
        raise Invalid("It is not a passkey's signature.") from None
