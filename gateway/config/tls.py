"""A target's private certificate authority, and the certificate that we show to it."""

from typing import Annotated, Self

from cryptography import x509
from pydantic import AfterValidator, model_validator

from .fields import SecretRef, Section


def _certificates(text: str) -> str:
    if "PRIVATE KEY" in text:
        raise ValueError("this holds a private key; store that as a secret, under key")
    try:
        x509.load_pem_x509_certificates(text.encode())
    except ValueError:
        raise ValueError("give the certificate itself in PEM, or {secret: NAME}") from None
    return text


Pem = Annotated[str, AfterValidator(_certificates)]


class Tls(Section):
    ca: Pem | SecretRef | None = None
    certificate: Pem | SecretRef | None = None
    key: SecretRef | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("give certificate and key together")
        return self
