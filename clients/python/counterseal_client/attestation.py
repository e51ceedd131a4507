"""For a service behind the gateway: check that a write is the one that a person approved.

It needs the extra `attestation`.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

import jwt
import rfc8785

from ._errors import CountersealError

__all__ = ["HEADER", "META_KEY", "Attestation", "NotAttested", "Verifier"]

HEADER = "Counterseal-Attestation"
META_KEY = "dev.counterseal/attestation"

_TYPE = "counterseal-attestation+jwt"
_ALGORITHM = "EdDSA"
_CLAIMS = ("operation", "tool", "operator", "agent", "approval", "approvers", "sha256")

Approval = Literal["request", "plan", "standing", "rule"]


class NotAttested(CountersealError):
    """The write must not run. The message says why, and holds no token."""


@dataclass(frozen=True)
class Attestation:
    operation: str  # the same in each resend: store it with the change, under a unique constraint
    tool: str
    operator: str
    agent: str
    approval: Approval
    approvers: tuple[str, ...]
    plan: str | None
    standing: str | None


class Verifier:
    """Make one and keep it: it remembers the gateway's keys. It does not remember tokens."""

    def __init__(
        self,
        issuer: str,
        *,
        target: str,
        workspace: str = "default",
        min_approvers: int = 1,
        approvals: Collection[Approval] = ("request", "plan", "standing", "rule"),
        keys: Mapping[str, Any] | None = None,
        leeway: float = 5,
    ) -> None:
        """`issuer` is the gateway's public address. Given `keys`, its key set, none is fetched."""
        self._issuer, self._audience = issuer.rstrip("/"), f"{workspace}/{target}"
        self._min_approvers, self._approvals, self._leeway = min_approvers, approvals, leeway
        self._given = None if keys is None else jwt.PyJWKSet.from_dict(dict(keys))
        self._published = jwt.PyJWKClient(f"{self._issuer}/.well-known/jwks.json", timeout=5)

    def verify_request(
        self,
        token: str | None,
        *,
        method: str,
        path: str,
        query: str,
        content_type: str,
        body: bytes,
    ) -> Attestation:
        """`path` is percent-decoded; the rest is as it came. Raises NotAttested."""
        lines = [method, quote(path, errors="replace"), query, content_type if body else "", ""]
        return self._verify(token, "\n".join(lines).encode(errors="replace") + body)

    def verify_tool_call(
        self, token: str | None, *, name: str, arguments: Mapping[str, Any] | None
    ) -> Attestation:
        """`arguments` are as they came, without the tool's defaults. Raises NotAttested."""
        try:
            received = _canonical({"name": name, "arguments": dict(arguments or {})})
        except ValueError:
            raise NotAttested("The arguments are not JSON.") from None
        return self._verify(token, received)

    def _verify(self, token: str | None, received: bytes) -> Attestation:
        claims = self._claims(token)
        if claims["sha256"] != hashlib.sha256(received).hexdigest():
            raise NotAttested("The attestation is for another request.")
        if (count := len(claims["approvers"])) < self._min_approvers:
            raise NotAttested(f"This needs {self._min_approvers} approver(s), and has {count}.")
        if claims["approval"] not in self._approvals:
            raise NotAttested(f"An approval of the kind {claims['approval']} is not accepted.")
        return Attestation(
            claims["operation"],
            claims["tool"],
            claims["operator"],
            claims["agent"],
            claims["approval"],
            tuple(claims["approvers"]),
            claims.get("plan"),
            claims.get("standing"),
        )

    def _claims(self, token: str | None) -> dict[str, Any]:
        if not (isinstance(token, str) and token and token.isascii()):
            raise NotAttested("There is no attestation.")
        try:
            header = jwt.get_unverified_header(token)
            if header.get("typ") != _TYPE:
                raise NotAttested("The token is not an attestation.")
            return jwt.decode(
                token,
                self._key(header.get("kid", "")),
                algorithms=[_ALGORITHM],
                issuer=self._issuer,
                audience=self._audience,
                leeway=self._leeway,
                options={"require": ["exp", "iat", *_CLAIMS], "strict_aud": True},
            )
        except jwt.InvalidIssuerError as error:  # The signature is checked first, and was good.
            named = jwt.decode(token, options={"verify_signature": False})["iss"]
            raise NotAttested(
                f"The attestation's issuer is {named}, not {self._issuer}. "
                "The gateway's workers take it from COUNTERSEAL_PUBLIC_URL."
            ) from error
        except jwt.PyJWTError as error:
            raise NotAttested(f"The attestation is not valid: {error}") from error

    def _key(self, key_id: str) -> jwt.PyJWK:
        if self._given is None:
            try:
                return self._published.get_signing_key(key_id)
            # ValueError: the answer is not JSON, as with a proxy's sign-in page.
            except (jwt.PyJWKClientConnectionError, OSError, ValueError) as error:
                raise NotAttested("The gateway's keys cannot be fetched.") from error
        try:
            return self._given[key_id]
        except KeyError:
            raise NotAttested("The attestation is signed with an unknown key.") from None


def _canonical(value: Any) -> bytes:
    try:
        return rfc8785.dumps(value)
    except rfc8785.IntegerDomainError:  # RFC 8785 would round an integer past 2^53.
        return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()
