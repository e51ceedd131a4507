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

from . import company_accounts, company_claims, documents, resource, scopes

log = logging.getLogger(__name__)

# No HMAC: a public key must never serve as a shared secret.
ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
SHAPE = re.compile(r"[\w-]{1,2000}\.[\w-]{1,30000}\.[\w-]{1,2000}", re.ASCII)
LEEWAY_SECONDS: int = settings.SIGNIN.clock_skew_seconds
CLIENT_CLAIMS = ("client_id", "azp", "cid", "appid")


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
        if not (client := company_claims.text(claims, *CLIENT_CLAIMS)):
            raise Mistake(f"It names no client in any of {', '.join(CLIENT_CLAIMS)}.")
        token_id = _connection(_operator(claims), client)
    except Mistake as reason:
        log.info("A company token was refused. %s", reason)
        return None
    if not (classes := scopes.of_company_token(claims)):
        known = ", ".join(scopes.names(CLASSES, company=True))
        log.info("A company token can do nothing. It has none of the scopes %s.", known)
    return token_id, classes


def _verified(bearer: str) -> dict[str, Any]:
    """A reason quotes nothing from the token: anyone can write one, and logs leave the machine."""
    options = settings.OAUTH
    try:
        return _decoded(bearer)
    except jwt.ExpiredSignatureError:
        reason = f"It expired more than {LEEWAY_SECONDS} s ago, by this machine's clock."
    except jwt.ImmatureSignatureError:
        reason = (
            f"It is not valid yet: its nbf or iat is over {LEEWAY_SECONDS} s ahead of our clock."
        )
    except jwt.InvalidIssuerError:
        reason = f"Its issuer is not {options.jwt_issuer} (COUNTERSEAL_JWT_ISSUER)."
    except jwt.InvalidAudienceError:
        audience = options.jwt_audience or resource.canonical()
        reason = f"Its audience is not {audience} (COUNTERSEAL_JWT_AUDIENCE)."
    except jwt.MissingRequiredClaimError as error:
        reason = f"It lacks the claim {error.claim}."
    except jwt.InvalidSignatureError:
        reason = "Its signature does not fit the issuer's key."
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
        reason = f"It is malformed ({type(error).__name__})."
    raise Mistake(reason)


def _decoded(bearer: str) -> dict[str, Any]:
    header = jwt.get_unverified_header(bearer)
    if header.get("alg") not in ALGORITHMS:
        raise Mistake("Its algorithm is not RSA, ECDSA or EdDSA.")
    key = keys.get(header.get("kid"))
    if key is None or key.get("alg", header["alg"]) != header["alg"]:
        raise Mistake("Its signing key is not among those at COUNTERSEAL_JWT_JWKS_URL.")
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


def _operator(claims: dict[str, Any]) -> Membership:
    """A token never makes an account, so one that a machine got for itself leads to nobody."""
    options = settings.OAUTH
    claim, members = options.jwt_user_claim, callers.members(options.jwt_workspace)
    if not (person := company_claims.text(claims, claim)):
        raise Mistake(f"It names no person in {claim} (COUNTERSEAL_JWT_USER_CLAIM).")
    by_subject = claim == "sub" and options.jwt_issuer == settings.SIGNIN.oidc_issuer
    its_own = {"workspace": options.jwt_workspace, "membership__user__username": person}
    # An account that such tokens have reached by its name keeps them, and so does its revocation.
    if not by_subject and Token.objects.filter(kind="jwt", **its_own).exists():
        found = list(members.filter(user__username=person))
    elif linked := _signed_in(claims, by_subject=by_subject):
        found = list(members.filter(user__in=linked))
    elif not by_subject and (named := members.filter(user__username=person).first()):
        found = [named]
    else:
        raise Mistake(
            f"Its {claim} leads to no account. Someone who uses single sign-on must sign in once."
        )
    if len(found) > 1:
        raise Mistake("Its oid belongs to several accounts. Revoke those that are not in use.")
    if not found or "operator" not in found[0].roles:
        raise Mistake(f"Its person is revoked, or no operator in {options.jwt_workspace}.")
    return found[0]


def _signed_in(claims: dict[str, Any], *, by_subject: bool) -> list[str]:
    """The ids of those whom the sign-on provider has named as this token does."""
    claim, issuer = settings.OAUTH.jwt_user_claim, settings.SIGNIN.oidc_issuer
    if by_subject:
        same = SocialAccount.objects.filter(provider=issuer, uid=claims["sub"])
        if users := list(same.values_list("user", flat=True)):
            return users
    if claim not in ("sub", "oid") or "oid" not in claims:
        return []
    accounts = company_accounts.by_directory_id(claims)
    if claim == "sub" and not by_subject:
        # Entra ID's version 1 tokens have another issuer than its sign-ins, but the same tenant.
        tenant = company_claims.text(claims, "tid")
        accounts = accounts.filter(directoryid__tenant=tenant).exclude(directoryid__tenant="")
    return list(accounts.values_list("user", flat=True))


def _connection(member: Membership, client: str) -> str:
    """One row for each person and client. It is found even when revoked, so it stays revoked."""
    key = hashed(json.dumps(["jwt", member.workspace_id, member.user_id, client]))
    found = Token.objects.filter(hash=key)
    if (token := found.first()) is None:
        try:
            with chain.writing(member.workspace_id):
                token = found.first() or tokens.lend(
                    member,
                    _agent(client),
                    classes=CLASSES,
                    kind="jwt",
                    hash=key,
                    actor=member.user_id,
                )
        except Mistake:
            raise Mistake("Its client's name is revoked or reserved.") from None
    if token.revoked_at:
        raise Mistake(f"Its connection, {token.id}, is revoked. An admin can restore it.")
    return token.id


def _agent(client: str) -> str:
    try:
        return check_name(client)
    except ValueError:
        return f"client-{hashed(client)[:12]}"
