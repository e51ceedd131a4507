"""TLS settings from PEM text. Verification cannot be turned off."""

import secrets
import ssl
import tempfile

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from .errors import NotDelivered


def context(
    ca: str | None, certificate: str | None = None, key: str | None = None, *, public: bool = False
) -> ssl.SSLContext:
    """`ca` replaces the system's authorities, or with `public` joins them."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # So that an intermediate authority can be the one that is trusted, as from Python 3.13.
    made.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if public or ca is None:
        made.load_default_certs()
    try:
        if ca is not None:
            made.load_verify_locations(cadata=_ascii(ca).decode())
    except (ssl.SSLError, ValueError):
        raise NotDelivered("The certificate authority is not a certificate in PEM.") from None
    if certificate is not None and key is not None:
        _identify(made, certificate, key)
    return made


def _identify(made: ssl.SSLContext, certificate: str, key: str) -> None:
    try:
        private = serialization.load_pem_private_key(_ascii(key), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise NotDelivered("The client's key is not a key in PEM without a password.") from None
    # `ssl` reads a key only from a file, so the file's copy is locked with a passing password.
    password = secrets.token_hex(32).encode()
    locked = private.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    with tempfile.NamedTemporaryFile() as file:
        file.write(locked + _ascii(certificate))
        file.flush()
        try:
            made.load_cert_chain(file.name, password=password)
        except ssl.SSLError:
            raise NotDelivered("The client certificate is not in PEM, or not its key's.") from None


def _ascii(pem: str) -> bytes:
    """Bundles carry comments in any language, and editors a byte order mark."""
    return pem.encode("ascii", "ignore")
