"""Check one operation's receipt. Needs no database and no secret."""

import json
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from audit import canonical, commitments, lines, merkle, notes, signed_votes
from audit.approver_keys import ApproverKey
from audit.errors import Invalid

FORMAT = "counterseal-receipt"
VERSION = 1
MAX_BYTES = 128 * 1024 * 1024


@dataclass(frozen=True)
class Report:
    operation: str
    status: str
    digest: str
    events: int
    approvers: list[str]
    withheld: list[str]
    erased: bool
    key: notes.PublicKey
    signers: Sequence[signed_votes.Signer] = ()


def signed_text(receipt: dict[str, Any]) -> str:
    """Two lines, so that it can never pass for a checkpoint."""
    body = {name: value for name, value in receipt.items() if name != "signature"}
    return f"{FORMAT}/{VERSION}\n{sha256(canonical.dumps(body)).hexdigest()}\n"


def verify(
    text: str, key: notes.PublicKey | None = None, approver_keys: Sequence[ApproverKey] = ()
) -> Report:
    """Without a key, the one in the receipt is used, which shows only that it is whole.

    With approvers' keys, every approver must have signed with one of them.
    """
    try:
        receipt = json.loads(text, object_pairs_hook=lines.without_repeats)
        if not isinstance(receipt, dict) or receipt.get("format") != FORMAT:
            raise Invalid("The file is not a Counterseal receipt.")
        if receipt["v"] != VERSION:
            raise Invalid(f"The receipt is not in format {VERSION}, the only one known here.")
        return _verify(receipt, key or notes.PublicKey.parse(receipt["key"]), approver_keys)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise Invalid("The file is not a well-formed receipt.") from None


def _verify(
    receipt: dict[str, Any], key: notes.PublicKey, approver_keys: Sequence[ApproverKey] = ()
) -> Report:
    (head,) = notes.open_checkpoints(receipt["checkpoint"], key)
    events = [_proven(entry, receipt["operation"], head) for entry in receipt["events"]]
    numbers = [event["seq"] for event in events]
    if not numbers or numbers != sorted(set(numbers)):
        raise Invalid("The receipt's events are missing, repeated or out of order.")
    for name in ("status", "digest"):
        if receipt[name] != recorded(events, name):
            raise Invalid(f"The receipt's {name} is not the one that its events record.")
    withheld = _check_request(receipt)
    signers = signed_votes.verify(receipt, events, lambda entry: _included(entry, head))
    # Last, so that a change to a part that is proven by itself is named as such.
    if notes.open_notes(receipt["signature"], key, "receipt") != [signed_text(receipt)]:
        raise Invalid("The receipt was changed after it was signed.")
    approvers = {
        person: str(receipt["people"].get(person, person))
        for person in recorded(events, "approvers") or ()
    }
    names = list(approvers.values())
    if approver_keys:
        # A signature by any other key is only the server's word.
        known = {(each.person, each.public_key) for each in approver_keys}
        names = signed_votes.require_known(approvers, signers, approver_keys)
        signers = [each for each in signers if (each.person, each.public_key) in known]
    return Report(
        operation=receipt["operation"],
        status=receipt["status"],
        digest=receipt["digest"],
        events=len(events),
        approvers=names,
        withheld=withheld,
        erased=receipt["request"] is None,
        key=key,
        signers=[signer for signer in signers if signer.person in approvers],
    )


def recorded(events: list[dict[str, Any]], name: str) -> Any:
    """The operation's latest value of a field. A refused attempt does not speak for it."""
    own = [e for e in events if e["kind"].startswith("operation.") and name in e]
    return own[-1][name] if own else None


def _proven(entry: dict[str, Any], operation: str, head: notes.TreeHead) -> dict[str, Any]:
    event = _included(entry, head)
    if event.get("operation") != operation:
        raise Invalid(f"Event {event['seq']} is about another operation.")
    return event


def _included(entry: dict[str, Any], head: notes.TreeHead) -> dict[str, Any]:
    event: dict[str, Any] = entry["event"]
    seq = int(event["seq"])
    try:
        lines.check(event)
    except Invalid as flaw:
        raise Invalid(f"Event {seq} was changed: {flaw}.") from None
    proof = [b64decode(step, validate=True) for step in entry["proof"]]
    if not merkle.includes(head.root, head.size, seq - 1, bytes.fromhex(event["hash"]), proof):
        raise Invalid(f"Event {seq} is not in the tree that the checkpoint signed.")
    return event


def _check_request(receipt: dict[str, Any]) -> list[str]:
    """Recomputes the digest that decisions name. Returns what the receipt does not show."""
    request = receipt["request"]
    if request is None:
        return []
    statement = request["statement"]
    if commitments.digest_of(statement) != receipt["digest"]:
        raise Invalid("The request is not the one that the operation's digest covers.")
    if request["arguments"].keys() != statement["arguments"].keys():
        raise Invalid("The receipt's arguments are not those that the digest covers.")
    parts = [
        (f"argument {name!a}", request["arguments"][name], commitment)
        for name, commitment in statement["arguments"].items()
    ]
    parts.append(("the state before", request["before"], statement["before"]))
    for label, opening, commitment in parts:
        # A salt of any other length could take over the start of the value.
        if opening is not None and (
            len(opening["salt"]) != 64 or commitments.Opening(**opening).commitment != commitment
        ):
            raise Invalid(f"The receipt's value of {label} is not what the digest covers.")
    return [label for label, opening, _ in parts if opening is None]
