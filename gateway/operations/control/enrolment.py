"""The audit's record of whose each passkey is, and a person's choice to sign always."""

import logging
from typing import Any

from allauth.mfa.models import Authenticator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone
from fido2.utils import websafe_encode

from approvals import states
from approvals.models import Decision, SigningKey, StandingVote
from approvals.types import Json
from audit import assertions, chain, events
from audit.approver_keys import ApproverKey
from audit.signed_votes import ENROLLED
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership
from gateway.operations.checks import passkeys, revalidation, signatures
from gateway.operations.checks.statements import Wanted

logger = logging.getLogger(__name__)

# Sent with `key`, in the transaction that enrols a passkey which was added just now.
added = Signal()


def enrol_earlier_passkeys(person: str | None = None) -> None:
    """Those from before an upgrade, or before their owner joined a workspace. They count from now:
    nothing vouches for the date that is stored with them."""
    stored = Authenticator.objects.filter(type=Authenticator.Type.WEBAUTHN).order_by("pk")
    for authenticator in stored.filter(user=person) if person else stored:
        _enrol(authenticator, found=True)


def passkey_added(authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.WEBAUTHN:
        _enrol(authenticator, found=False)


def membership_saved(instance: Membership, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        enrol_earlier_passkeys(instance.user_id)


def passkey_deleted(instance: Authenticator, **_: Any) -> None:
    """It may have been a thief's, so what it signed and has not run no longer counts."""
    for key in passkeys.live().filter(authenticator=instance.pk).order_by("workspace"):
        with chain.writing(key.workspace):
            key.removed_at = now = timezone.now()
            key.save(update_fields=["removed_at"])
            _record(key, "passkey.removed")
            signed = Q(signature__key=key, voided_at=None)
            waiting = Decision.objects.filter(signed, operation__status__in=states.WAITING)
            waiting.update(voided_at=now)
            StandingVote.objects.filter(signed).update(voided_at=now)
            revalidation.stop_all_void(key.workspace)


def set_always(caller: Caller, on: bool) -> None:
    """Turning it on is signed too, which shows that the passkey can verify its owner."""
    person = caller.user_id
    if on == passkeys.signs_always(person):
        return
    if not (passkeys.origin() and passkeys.of(caller.workspace, person)):
        raise Mistake("Add a passkey first.")
    keys = passkeys.live().filter(person=person)
    about = "Sign every approval from now on." if on else "Stop signing every approval."
    with transaction.atomic():
        for workspace in sorted({key.workspace for key in keys}):
            what = "always" if on else "where_demanded"
            events.record(workspace, "signing.changed", actor=person, subject=person, what=what)
        wanted = _wanted(caller.workspace, person, {"sign_always": on})
        signatures.spend_on_change(wanted, "Changing this takes your passkey.", [about])
        keys.update(always_since=timezone.now() if on else None)


def require_consent(person: str, subject: Json, about: str) -> None:
    """For someone who signs always, a sign-in is not enough to change their passkeys."""
    if key := passkeys.live().filter(person=person, always_since__isnull=False).first():
        why = "You sign always, so this takes a passkey that you already have."
        with chain.writing(key.workspace):
            signatures.spend_on_change(_wanted(key.workspace, person, subject), why, [about])


def public_keys(workspace: str, person: str) -> str:
    """A removed key is a comment, since it may have been a thief's."""
    keys = SigningKey.objects.filter(workspace=workspace, person=person).select_related("person")
    lines = []
    for key in filter(passkeys.is_genuine, keys.order_by("pk")):
        about = f"# {assertions.fingerprint(key.public_key)}, enrolled {key.enrolled_at:%Y-%m-%d}"
        line = str(ApproverKey(person, key.person.username, key.public_key))
        if key.removed_at:
            about, line = f"{about}, removed {key.removed_at:%Y-%m-%d}", f"# {line}"
        lines += [about, line]
    return "".join(f"{line}\n" for line in lines)


def _wanted(workspace: str, person: str, subject: Json) -> Wanted:
    return Wanted(workspace, person, [subject], passkeys.of(workspace, person))


def _enrol(authenticator: Authenticator, *, found: bool) -> None:
    person = authenticator.user_id
    try:
        credential = authenticator.wrap().authenticator_data.credential_data
        public_key = assertions.encode_key(credential.public_key)
    except (ValidationError, LookupError, AttributeError):
        logger.warning("The passkey %s cannot be read, and cannot sign", authenticator.pk)
        return
    theirs = passkeys.live().filter(person=person)
    # In order, because their locks are taken one after another.
    places = Membership.objects.filter(user=person).order_by("workspace")
    for workspace in places.values_list("workspace", flat=True):
        with chain.writing(workspace):
            if theirs.filter(workspace=workspace, authenticator=authenticator.pk).exists():
                continue
            key = SigningKey(
                workspace=workspace,
                person_id=person,
                authenticator=authenticator.pk,
                credential_id=websafe_encode(credential.credential_id),
                public_key=public_key,
                enrolled_at=timezone.now(),
                found=found,
                always_since=theirs.values_list("always_since", flat=True).first(),
            )
            actor, what = ("system", "found") if found else (person, "added")
            _record(key, ENROLLED, actor=actor, what=what)
            key.event = chain.head(workspace)[0]
            key.seal = passkeys.seal(key)
            key.save()
            if not found:
                added.send(SigningKey, key=key)


def _record(key: SigningKey, kind: str, **fields: Any) -> None:
    fingerprint = assertions.fingerprint(key.public_key)
    events.record(key.workspace, kind, subject=key.person_id, hash=fingerprint, **fields)
