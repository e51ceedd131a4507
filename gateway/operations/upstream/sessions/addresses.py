"""Where a holder listens, and how it and its callers know each other.

The holder makes a certificate and a token for its own lifetime. The token and the certificate's
fingerprint are stored encrypted, so only a process with the keys file can call it or pass for it.
"""

import errno
import json
import secrets
import socket
import ssl
import tempfile
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings
from django.utils import timezone

from gateway.operations.models import TargetSession

OWN_NAME = "hostname"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    machine: str
    fingerprint: str
    token: str = field(repr=False)

    @property
    def is_out_of_reach(self) -> bool:
        """Another machine's loopback address."""
        return ip_address(self.host).is_loopback and self.machine != socket.gethostname()

    def sealed_for(self, row: TargetSession) -> bytes:
        sealed: bytes = settings.KEYRING.seal(json.dumps(asdict(self)).encode(), context=_of(row))
        return sealed


def of_holder(row: TargetSession) -> Address:
    assert row.holder
    return Address(**json.loads(settings.KEYRING.open(row.holder, context=_of(row))))


def _of(row: TargetSession) -> str:
    return f"session/{row.pk}/{row.workspace}/{row.target}/{row.operator}/{row.agent}"


def listen() -> tuple[socket.socket, ssl.SSLContext, Address]:
    """On a free port. It may look a name up, so it blocks. Raises OSError."""
    machine = socket.gethostname()
    name = machine if settings.SESSION_HOST == OWN_NAME else settings.SESSION_HOST
    family, _, _, _, where = socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM)[0]
    if ip_address(host := str(where[0])).is_unspecified:
        raise OSError("it must be one address, at which other processes can reach this one")
    context, fingerprint = _certificate()
    listener = _on_a_free_port(host, family)
    port = listener.getsockname()[1]
    return listener, context, Address(host, port, machine, fingerprint, secrets.token_urlsafe(32))


def _on_a_free_port(host: str, family: socket.AddressFamily) -> socket.socket:
    first, _, last = settings.SESSION_PORTS.partition("-")
    for port in range(int(first), int(last or first) + 1):
        try:
            return socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise OSError("every port of COUNTERSEAL_SESSION_PORTS is taken; each process needs one")


def _certificate() -> tuple[ssl.SSLContext, str]:
    key, now = ec.generate_private_key(ec.SECP256R1()), timezone.now()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "counterseal")])
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now, now + timedelta(days=3650)
    ).sign(key, hashes.SHA256())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    # `ssl` loads a key only from a file. Its password never leaves memory.
    password, pem = secrets.token_hex(32).encode(), serialization.Encoding.PEM
    locked = serialization.BestAvailableEncryption(password)
    with tempfile.NamedTemporaryFile() as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked))
        file.write(certificate.public_bytes(pem))
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return context, certificate.fingerprint(hashes.SHA256()).hex()
