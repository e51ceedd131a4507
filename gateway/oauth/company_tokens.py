"""JWT access tokens from the company's own authorization server."""

import json
import logging
import re
import threading
import time
from typing import Any

import jwt
from allauth.socialaccount.models import SocialAccount
from django.conf import settings

from audit import chain
from gateway.config.fields import CLASSES, check_name
from gateway.identity import callers, tokens
from gateway.identity.credentials import hashed
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, Token

from . import documents, resource

log = logging.getLogger(__name__)

# No HMAC: a public key must never serve as a shared secret.
ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
SHAPE = re.compile(r"[\w-]{1,2000}\.[\w-]{1,30000}\.[\w-]{1,2000}", re.ASCII)
LEEWAY_SECONDS = 10


class Keys:
    """The issuer's public keys, as this process last saw them."""

    FRESH, RETRY, USABLE = 300, 10, 3600  # seconds

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keys: dict[str | None, dict[str, Any]] = {}
        self._fetched = self._tried = float("-inf")

    def get(self, kid: str | None) -> dict[str, Any] | None:
        missing = self._known(kid) is None
        stale = time.monotonic() - self._fetched > self.FRESH
        # Callers queue behind a fetch only when they lack their key and the issuer answered last
        # time. Made-up ids can neither hurry the next fetch nor hold threads during an outage.
        wait = missing and self._fetched == self._tried
        if (missing or stale) and self._lock.acquire(blocking=wait):
            try:
                if time.monotonic() - self._tried > self.RETRY:
                    self._fetch()
            finally:
                self._lock.release()
        return self._known(kid)

    def _known(self, kid: str | None) -> dict[str, Any] | None:
        return self._keys.get(kid) if time.monotonic() - self._fetched < self.USABLE else None

    def _fetch(self) -> None:
        try:
            document, _ = documents.fetch(
                settings.OAUTH.jwt_jwks_url, max_bytes=256 * 1024, allowed_by="jwt_network_allow"
            )
            signing = [key for key in document["keys"] if key.get("use", "sig") == "sig"]
            found = {key.get("kid"): key for key in signing}
            self._keys = found | {None: signing[0]} if len(signing) == 1 else found
            self._fetched = self._tried = time.monotonic()
        except (Mistake, KeyError, TypeError, AttributeError) as error:
            log.warning("The keys at COUNTERSEAL_JWT_JWKS_URL could not be read: %s", error)
            self._tried = time.monotonic()


keys = Keys()


def resolve(bearer: str) -> tuple[str, frozenset[str]] | None:
    if not (settings.OAUTH.jwt_issuer and SHAPE.fullmatch(bearer)):
        return None
    try:
        claims = _verified(bearer)
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
        log.info("A company token was refused: %s", type(error).__name__)
        return None
    person = claims.get(settings.OAUTH.jwt_user_claim)
    client = claims.get("client_id") or claims.get("azp") or claims.get("cid")
    if not all(isinstance(each, str) and each and each.isprintable() for each in (person, client)):
        log.info("A company token was refused: it names no person or no client")
        return None
    member = _operator(str(person))
    token_id = member and _connection(member, str(client))
    return (token_id, _classes(claims)) if token_id else None


def _verified(bearer: str) -> dict[str, Any]:
    header = jwt.get_unverified_header(bearer)
    if header.get("alg") not in ALGORITHMS:
        raise jwt.InvalidAlgorithmError
    key = keys.get(header.get("kid"))
    if key is None or key.get("alg", header["alg"]) != header["alg"]:
        raise jwt.InvalidKeyError
    ours = [resource.canonical(), resource.canonical() + "/"]
    return jwt.decode(
        bearer,
        jwt.PyJWK(key, header["alg"]),
        algorithms=ALGORITHMS,
        issuer=[settings.OAUTH.jwt_issuer],
        audience=settings.OAUTH.jwt_audience or ours,
        leeway=LEEWAY_SECONDS,
        options={"require": ["exp", "iss", "aud"]},
    )


def _operator(person: str) -> Membership | None:
    """A token never makes an account, so one that a machine got for itself leads to nobody."""
    options = settings.OAUTH
    members = callers.members(options.jwt_workspace)
    if options.jwt_user_claim == "sub" and options.jwt_issuer == settings.SIGNIN.oidc_issuer:
        linked = SocialAccount.objects.filter(provider=options.jwt_issuer, uid=person)
        member = members.filter(user__in=linked.values("user")).first()
    else:
        member = members.filter(user__username=person).first()
    return member if member and "operator" in member.roles else None


def _connection(member: Membership, client: str) -> str | None:
    """One row for each person and client. It is found even when revoked, so it stays revoked."""
    key = hashed(json.dumps(["jwt", member.workspace_id, member.user_id, client]))
    found = Token.objects.filter(hash=key).values_list("id", flat=True)
    if token_id := found.first():
        return token_id
    try:
        with chain.writing(member.workspace_id):
            if token_id := found.first():
                return token_id
            lent = tokens.lend(
                member, _agent(client), classes=CLASSES, kind="jwt", hash=key, actor=member.user_id
            )
    except Mistake:
        return None
    return lent.id


def _agent(client: str) -> str:
    try:
        return check_name(client)
    except ValueError:
        return f"client-{hashed(client)[:12]}"


def _classes(claims: dict[str, Any]) -> frozenset[str]:
    scope = claims.get("scope") or claims.get("scp")
    names = scope.split() if isinstance(scope, str) else scope if isinstance(scope, list) else []
    return frozenset(name for name in CLASSES if settings.OAUTH.jwt_scope_prefix + name in names)
