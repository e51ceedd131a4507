"""Taking a signature that came with a request, and checking a stored one again."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

from django.core.signing import BadSignature
from django.utils import timezone

from approvals.models import Signature, SigningKey
from approvals.types import Json
from audit import assertions, canonical, chain
from audit.errors import Invalid
from gateway.policy.refusals import Code, Refusal

from . import passkeys, statements
from .statements import Wanted

MAX_TEXT = 64 * 1024
# Its vote's event is written a moment later, and must still be within the statement's time.
_MARGIN = timedelta(seconds=10)
_offered: ContextVar[str] = ContextVar("offered signature", default="")


class Unsigned(Refusal):
    """The same request would be taken with this signature."""

    def __init__(self, code: Code, reason: str, wanted: Wanted) -> None:
        super().__init__(code, reason)
        self.wanted = wanted


class UnsignedChange(Exception):
    """An `Unsigned` that rolls its transaction back, and passes every page's own handlers."""

    def __init__(self, refusal: Unsigned, about: Sequence[str]) -> None:
        super().__init__(refusal.reason)
        self.refusal, self.about = refusal, about


@contextmanager
def offering(text: str) -> Iterator[None]:
    """For the length of one request. `text` is JSON: `{ticket, credential}`."""
    token = _offered.set(text)
    try:
        yield
    finally:
        _offered.reset(token)


def is_offered() -> bool:
    return bool(_offered.get())


def require(wanted: Wanted, why: str, code: Code = Code.SIGNATURE_REQUIRED) -> Signature:
    """The offered signature over the first subject, or Unsigned.

    Saving it spends the nonce: do so under the workspace's lock, with what it allows.
    """
    if not is_offered():
        raise Unsigned(code, why, wanted)
    try:
        return _checked(_offered.get(), wanted)
    except Invalid as flaw:
        reason = f"The signature was refused. {flaw}"
        raise Unsigned(Code.SIGNATURE_INVALID, reason, wanted) from None


def spend_on_change(wanted: Wanted, why: str, about: Sequence[str]) -> None:
    """For what is no vote. `about` tells the person what they would sign."""
    try:
        require(wanted, why).save()
    except Unsigned as refusal:
        raise UnsignedChange(refusal, about) from None


def holds(signature: Signature, person: str, subject: Json, *, filed_at: datetime) -> bool:
    """From the stored bytes. A signature by a key that was removed no longer counts."""
    key = signature.key
    if key.removed_at or key.person_id != person or key.enrolled_at >= filed_at:
        return False
    try:
        _verify(json.loads(signature.statement), signature.assertion, key, subject)
    except (Invalid, ValueError, LookupError, TypeError):
        return False
    return passkeys.is_genuine(key)


def hash_of(signature: Signature | None) -> str | None:
    """What a vote's event says of it."""
    return assertions.hash_of(json.loads(signature.statement)).hex() if signature else None


def spend_on_vote(signature: Signature | None) -> None:
    """Call it straight after the vote's event."""
    if signature:
        signature.event = chain.head(signature.workspace)[0]
        signature.save()


def _checked(text: str, wanted: Wanted) -> Signature:
    statement, credential_id, assertion = _parse(text)
    key = next((key for key in wanted.keys if key.credential_id == credential_id), None)
    if key is None:
        raise Invalid("It is not by a passkey of yours that may sign this.")
    subject = wanted.subjects[0]
    _verify(statement, assertion, key, subject)
    if datetime.fromisoformat(statement["expires_at"]) < timezone.now() + _MARGIN:
        raise Invalid("It has expired.")
    use = {"nonce": statement["nonce"], "subject": assertions.hash_of(subject).hex()}
    if Signature.objects.filter(**use).exists():
        raise Invalid("It was used before.")
    return Signature(
        workspace=wanted.workspace,
        key=key,
        statement=canonical.dumps(statement).decode(),
        assertion=assertion,
        **use,
    )


def _parse(text: str) -> tuple[Json, str, Json]:
    try:
        offered = json.loads(text if len(text) <= MAX_TEXT else "")
        credential = offered["credential"]
        assertion = {part: credential["response"][part] for part in assertions.PARTS}
        if not all(part.isascii() and part.isprintable() for part in assertion.values()):
            raise ValueError("not base64url")
        return statements.from_ticket(offered["ticket"]), credential["id"], assertion
    except BadSignature:
        raise Invalid("Its statement was not made here.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Invalid("It is not a passkey's signature.") from None


def _verify(statement: Json, assertion: Json, key: SigningKey, subject: Json) -> None:
    said = statement["workspace"], statement["approver"], statement["decision"]
    if said != (key.workspace, key.person_id, "approve"):
        raise Invalid("It is another person's statement, or for another workspace.")
    if subject not in statement["subjects"]:
        raise Invalid("It is over something else.")
    assertions.verify(statement, assertion, key.public_key)
