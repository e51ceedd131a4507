"""What each event is called. The explorer's titles and its filter's choices are the same words."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from approvals.states import Status


@dataclass(frozen=True)
class Kind:
    """A stored kind, or those of its events in which one field has one value."""

    name: str
    title: Any
    field: str = ""
    value: str = ""

    @property
    def key(self) -> str:
        return f"{self.name}:{self.value}" if self.field else self.name


# A `call` is any request that was answered without filing anything. Only a read reaches a target.
_CALLS = [
    Kind("call", _("Read allowed"), "outcome", "ok"),
    Kind("call", _("Read allowed, the target gave an error"), "outcome", "error"),
    Kind("call", _("Read allowed, the target did not answer"), "outcome", "unanswered"),
    Kind("call", _("Read allowed, the agent hung up"), "outcome", "abandoned"),
    Kind("call", _("Repeat recognised, nothing new sent"), "outcome", "replayed"),
    Kind("call", _("Status checked"), "what", "get_operation"),
    Kind("call", _("Operations listed"), "what", "list_operations"),
    Kind("call", _("Cancellation asked for"), "what", "cancel_operation"),
    Kind("call", _("Handle presented"), "what", "execute_operation"),
    Kind("call", _("Token used on the API"), "what", "api"),
    Kind("call", _("Any read, repeat or status check")),
    Kind("rehearsal", _("Rehearsed, and rolled back"), "outcome", "ok"),
    Kind("rehearsal", _("Not safe to rehearse"), "outcome", "skipped"),
    Kind("rehearsal", _("Rehearsal refused by the target"), "outcome", "error"),
    Kind("rehearsal", _("Rehearsal not answered"), "outcome", "unanswered"),
    Kind("rehearsal", _("Any rehearsal")),
]
# These name an operation, and a bare "Refused" beside its summary would read as its fate.
_REFUSALS = [
    Kind("refused", _("Status check refused"), "what", "get_operation"),
    Kind("refused", _("Cancellation refused"), "what", "cancel_operation"),
    Kind("refused", _("Handle refused"), "what", "execute_operation"),
    Kind("refused", _("Vote not accepted"), "what", "decide"),
    Kind("refused", _("Edit refused"), "what", "edit"),
    Kind("refused", _("Undo refused"), "what", "undo"),
    Kind("refused", _("Recording the outcome refused"), "what", "settle"),
    Kind("refused", _("Revealing refused"), "what", "reveal"),
    Kind("refused", _("Receipt refused"), "what", "receipt"),
    Kind("refused", _("Standing approval refused"), "what", "standing.propose"),
]
_OPERATIONS = [
    Kind("operation", _("Anything that happened to an operation")),
    Kind("operation.filed", _("Requested")),
    Kind("operation.decided", _("Any vote")),
    Kind("operation.decided", _("Voted to approve"), "decision", "approve"),
    Kind("operation.decided", _("Voted to reject"), "decision", "reject"),
    Kind("operation.edited", _("Arguments edited")),
    Kind("operation.escalated", _("Escalated")),
    Kind("operation.previewed", _("Preview read")),
    Kind("operation.answered", _("Late answer received")),
    Kind("operation.rechecked", _("Target read again")),
    Kind("operation.revealed", _("Sensitive values revealed")),
    Kind("operation.erased", _("Content erased")),
]
_STATUSES = [
    Kind("operation.moved", _("Any change of status")),
    *(
        Kind("operation.moved", status.label, "status", status.value)
        for status in Status
        if status
        not in (
            Status.DENIED,
            Status.PENDING,
            Status.PLANNED,
        )  # an operation only begins with these
    ),
]
_APPROVING = [
    Kind("standing.proposed", _("Standing approval proposed")),
    Kind("standing.endorsed", _("Standing approval endorsed")),
    Kind("standing.changed", _("Standing approval changed")),
    Kind("delegation.given", _("Delegation given")),
    Kind("delegation.ended", _("Delegation ended")),
]
_CONTROL = [
    Kind("revoked", _("Any revocation or pause")),
    Kind("revoked", _("Person revoked"), "what", "operator"),
    Kind("revoked", _("Agent revoked"), "what", "agent"),
    Kind("revoked", _("Token revoked"), "what", "token"),
    Kind("revoked", _("Target revoked"), "what", "target"),
    Kind("revoked", _("Writes paused"), "what", "writes"),
    Kind("restored", _("Anything restored or resumed")),
    Kind("restored", _("Person restored"), "what", "operator"),
    Kind("restored", _("Agent restored"), "what", "agent"),
    Kind("restored", _("Token restored"), "what", "token"),
    Kind("restored", _("Target restored"), "what", "target"),
    Kind("restored", _("Writes resumed"), "what", "writes"),
]
_SET_UP = [
    Kind("config.applied", _("Configuration applied")),
    Kind("secret.set", _("Secret set")),
    Kind("secret.deleted", _("Secret deleted")),
    Kind("target.tried", _("Target's settings tried")),
    Kind("tools.approved", _("Definitions approved")),
    Kind("target.moved", _("Target's address changed")),
    Kind("target.suspended", _("Target suspended")),
    Kind("session.ended", _("Session with a target ended")),
    Kind("connection.made", _("Account connected")),
    Kind("connection.lost", _("Account's grant lost")),
    Kind("connection.ended", _("Account disconnected")),
    Kind("connection.revoked", _("Provider asked to revoke an account's tokens")),
    Kind("channel.tested", _("Channel tested")),
]
_PEOPLE = [
    Kind("person.added", _("Person added")),
    Kind("person.changed", _("Person changed")),
    Kind("email.changed", _("E-mail address changed")),
    Kind("person.erased", _("Person erased")),
    Kind("invitation.created", _("Invitation created")),
    Kind("invitation.accepted", _("Invitation accepted")),
    Kind("invitation.withdrawn", _("Invitation withdrawn")),
    Kind("token.issued", _("Token issued")),
    Kind("push.enabled", _("Push turned on for a device")),
    Kind("push.disabled", _("Push turned off for a device")),
    Kind("oauth.consented", _("Client connected")),
    Kind("oauth.changed", _("Client's access changed")),
    Kind("oauth.signed_out", _("Client signed out")),
    Kind("oauth.code_reused", _("Authorization code used twice")),
    Kind("oauth.refresh_reused", _("Refresh token used twice")),
]
_SIGNING_IN = [
    Kind("signin.succeeded", _("Signed in")),
    Kind("signin.failed", _("Sign-in failed")),
    Kind("signin.confirmed", _("Sign-in confirmed")),
    Kind("signin.linked", _("Single sign-on linked")),
    Kind("password.changed", _("Password changed")),
    Kind("password.reset", _("Password reset")),
    Kind("second_factor.added", _("Second factor added")),
    Kind("second_factor.removed", _("Second factor removed")),
    Kind("passkey.enrolled", _("Passkey enrolled for signing")),
    Kind("passkey.removed", _("Passkey no longer signs")),
    Kind("signing.changed", _("Choice to sign always changed")),
]
_RECORDS = [
    Kind("audit.exported", _("Audit exported")),
    Kind("audit.receipt", _("Receipt issued")),
    Kind("backup.created", _("Backup made")),
    Kind("backup.restored", _("Backup restored")),
    Kind("keys.rotated", _("Keys rotated")),
]

GROUPS = [
    (_("Operations"), _OPERATIONS),
    (_("Changes of status"), _STATUSES),
    (_("Reads, repeats and status checks"), _CALLS),
    (_("Refusals"), [Kind("refused", _("Refused")), *_REFUSALS]),
    (_("Standing approvals and delegation"), _APPROVING),
    (_("Revoking and restoring"), _CONTROL),
    (_("Configuration and targets"), _SET_UP),
    (_("People and agents"), _PEOPLE),
    (_("Signing in"), _SIGNING_IN),
    (_("The audit and its data"), _RECORDS),
]
BY_KEY = {kind.key: kind for _title, kinds in GROUPS for kind in kinds}
_TELLING_FIELDS = sorted({kind.field for kind in BY_KEY.values() if kind.field})


def of(event: dict[str, Any]) -> Kind:
    """The narrowest that fits. A kind that is not listed is spelt out."""
    name = str(event.get("kind"))
    for field in _TELLING_FIELDS:
        narrow = BY_KEY.get(f"{name}:{event.get(field)}")
        if narrow and narrow.field == field:
            return narrow
    divided = name in (
        "call",
        "rehearsal",
        "operation.decided",
        "operation.moved",
        "revoked",
        "restored",
    )
    listed = None if divided else BY_KEY.get(name)
    return listed or Kind(name, name.replace(".", " ").replace("_", " ").capitalize())


def choices() -> list[tuple[Any, list[tuple[str, Any]]]]:
    return [(title, [(kind.key, kind.title) for kind in kinds]) for title, kinds in GROUPS]
