"""The server's refusals, in words that the caller may hear."""

from http import HTTPStatus

from ..base import NotSent
from ..rehearsals import Rejected
from .api import Answer
from .references import Ref

_LONGEST = 3000


def refusal(answer: Answer, ref: Ref) -> Rejected | NotSent:
    """For a request that could change nothing, or that the server says it refused."""
    # A manifest that does not fit its schema gets 500, with a Status.
    if answer.status > 500 or answer.status < 400 or answer.json.get("kind") != "Status":
        return NotSent(f"The cluster answered HTTP {answer.status} about {ref.title}.")
    plain = f"The cluster refuses {ref.title}: {_without_values(answer, ref)}."
    if ref.is_secret:
        return Rejected(f"{plain} Its own words are left out, since they may quote the Secret.")
    words = str(answer.json.get("message", ""))[:_LONGEST]
    return Rejected(f"The cluster refuses {ref.title}: {words}", plain=plain, quotes=[ref.resource])


def _without_values(answer: Answer, ref: Ref) -> str:
    details = answer.json.get("details") or {}
    if ref.namespace and details.get("kind") == "namespaces" and answer.lacks(ref.namespace):
        return "there is no such namespace"
    if answer.status == HTTPStatus.FORBIDDEN:
        return "it is forbidden, by RBAC for the gateway's own account or by admission"
    fields = sorted({str(c["field"]) for c in details.get("causes") or () if c.get("field")})
    reason = str(answer.json.get("reason") or "it cannot be decoded")[:40]
    return f"{reason} (HTTP {answer.status})" + (f", at {', '.join(fields[:10])}" if fields else "")
