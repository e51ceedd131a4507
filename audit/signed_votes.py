"""Check the approvers' signatures in a receipt, against its proven events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from audit import assertions
from audit.approver_keys import ApproverKey
from audit.errors import Invalid

Json = dict[str, Any]

ENROLLED = "passkey.enrolled"
# What a standing approval shares with each call that it covers.
SHARED = ("operator", "agent", "target", "tool", "class", "definition_hash", "contract_hash")


@dataclass(frozen=True)
class Signer:
    person: str
    name: str
    public_key: str
    origin: str
    enrolled_at: str
    # They signed a standing approval's terms, and not this operation's digest.
    standing: bool


def verify(receipt: Json, events: list[Json], proven: Callable[[Json], Json]) -> list[Signer]:
    """Gives those who signed the operation as it ended. `proven` checks an event's proof."""
    signers, seen = [], set()
    for entry in receipt.get("signatures", ()):
        statement, public_key = entry["statement"], entry["public_key"]
        person, enrolment = statement["approver"], proven(entry["enrolment"])
        name = str(receipt["people"].get(person, person))
        try:
            assertions.verify(statement, entry["assertion"], public_key)
            vote = proven(entry["vote"])
            _check_vote(receipt, statement, vote)
            _check_enrolment(enrolment, statement, public_key, before=events[0])
            standing = vote["kind"] == "standing.endorsed"
            (_check_standing if standing else _check_own)(receipt, statement, vote, events[0])
        except Invalid as flaw:
            raise Invalid(f"The signature of {name!a} does not hold. {flaw}") from None
        seen.add(vote["seq"])
        if standing or vote["digest"] == receipt["digest"]:
            origin, since = statement["origin"], enrolment["time"]
            signers.append(Signer(person, name, public_key, origin, since, standing))
    for event in events:
        signed = event["kind"] == "operation.decided" and "content_hash" in event
        if signed and event["seq"] not in seen:
            raise Invalid(f"Event {event['seq']} records a signature that the receipt lacks.")
    return signers


def require_known(
    approvers: dict[str, str], signers: Sequence[Signer], keys: Sequence[ApproverKey]
) -> list[str]:
    """Every approver must have signed with one of the keys. Gives their names as the keys do."""
    if not approvers:
        raise Invalid(
            "The receipt records no approval, so no approver's key can confirm it. "
            "For a step of a plan, check the plan's receipt."
        )
    known = {(key.person, key.public_key): key.name for key in keys}
    names = []
    for person, name in approvers.items():
        used = [(each.person, each.public_key) for each in signers if each.person == person]
        if not used:
            raise Invalid(f"The approval of {name!a} is not signed.")
        if not (given := [known[each] for each in used if each in known]):
            raise Invalid(f"The approval of {name!a} is not signed by a key that was given.")
        names.append(given[0])
    return names


def _check_vote(receipt: Json, statement: Json, vote: Json) -> None:
    if (statement["workspace"], statement["decision"]) != (receipt["workspace"], "approve"):
        raise Invalid("It is no approval in this workspace.")
    recorded = vote["actor"], vote.get("content_hash")
    if recorded != (statement["approver"], assertions.hash_of(statement).hex()):
        raise Invalid("It is not the one that the vote's event records.")
    if datetime.fromisoformat(vote["time"]) > datetime.fromisoformat(statement["expires_at"]):
        raise Invalid("It had expired when it was recorded.")


def _check_enrolment(enrolment: Json, statement: Json, public_key: str, *, before: Json) -> None:
    recorded = enrolment["kind"], enrolment.get("subject"), enrolment.get("content_hash")
    if recorded != (ENROLLED, statement["approver"], assertions.fingerprint(public_key)):
        raise Invalid("Its key is not the one that was enrolled for that person.")
    if enrolment["seq"] > before["seq"]:
        raise Invalid("Its key was enrolled after the request was filed.")


def _check_own(receipt: Json, statement: Json, vote: Json, filed: Json) -> None:
    subject = {"operation": receipt["operation"], "digest": vote.get("digest")}
    recorded = vote["kind"], vote.get("operation"), vote.get("decision")
    if recorded != ("operation.decided", receipt["operation"], "approve"):
        raise Invalid("Its event is no approval of this operation.")
    if subject not in statement["subjects"]:
        raise Invalid("It is over another operation or digest.")


def _check_standing(receipt: Json, statement: Json, vote: Json, filed: Json) -> None:
    # The digest covers the request's facts. Once it is erased, only its events tell them.
    facts = receipt["request"]["statement"] if receipt["request"] else filed
    # The gate looks at the clock a moment before it writes the event.
    filed_at = datetime.fromisoformat(filed["time"]) - timedelta(minutes=1)
    fits = any(
        subject.get("standing_on") == vote["related"]
        and all(subject[name] == facts[name] for name in SHARED)
        and filed_at <= datetime.fromisoformat(subject["until"])
        for subject in statement["subjects"]
    )
    if not fits or vote["standing"] != filed.get("standing"):
        raise Invalid("It is over a standing approval for other calls.")
