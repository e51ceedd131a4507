"""What a passkey signs: the statement, and the subjects that it can list."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta
from urllib.parse import urlsplit

from django.core import signing
from django.utils import timezone
from fido2.utils import websafe_encode

from approvals.models import Operation, SigningKey, StandingApproval
from approvals.types import Json
from audit import assertions, digests

from . import passkeys

LIFETIME = timedelta(minutes=15)
_TICKETS = "counterseal statement"


@dataclass(frozen=True)
class Wanted:
    """A signature that a person is asked for."""

    workspace: str
    person: str
    subjects: Sequence[Json]
    keys: Sequence[SigningKey]  # those that may give it

    def challenge(self) -> Json:
        """`publicKey` is for `navigator.credentials.get`. The ticket comes back with its answer."""
        statement = {
            "format": assertions.FORMAT,
            "origin": passkeys.origin(),
            "workspace": self.workspace,
            "approver": self.person,
            "decision": "approve",
            "subjects": list(self.subjects),
            "nonce": secrets.token_hex(16),
            "expires_at": (timezone.now() + LIFETIME).isoformat(timespec="seconds"),
        }
        return {
            "statement": statement,
            "ticket": signing.dumps(statement, salt=_TICKETS),
            "publicKey": {
                "challenge": websafe_encode(assertions.hash_of(statement)),
                "rpId": urlsplit(passkeys.origin()).hostname,
                "userVerification": "required",
                "allowCredentials": [
                    {"type": "public-key", "id": key.credential_id} for key in self.keys
                ],
            },
        }


def from_ticket(ticket: str) -> Json:
    """Raises BadSignature unless this server made the statement."""
    statement: Json = signing.loads(ticket, salt=_TICKETS)
    return statement


def of_operation(operation: Operation) -> Json:
    """A plan is an operation, and its digest covers those of its steps."""
    return {"operation": operation.id, "digest": operation.digest}


def of_standing(standing: StandingApproval) -> Json:
    """The bounds are a keyed digest: they hold arguments, and a statement is never erased."""
    origin = standing.origin
    return {
        "standing_on": origin.id,
        "operator": origin.operator_id,
        "agent": origin.agent,
        "target": origin.target,
        "tool": origin.tool,
        "class": origin.klass,
        "definition_hash": origin.definition_hash,
        "contract_hash": origin.contract_hash,
        "max_uses": standing.max_uses,
        "max_amount_minor": standing.max_amount_minor,
        "currency": origin.currency,
        "until": standing.until.astimezone(UTC).isoformat(),
        "bounds": digests.keyed(standing.workspace, "signed bounds", standing.terms),
    }
