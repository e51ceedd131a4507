from .decisions import Decision, Delegation, Handle
from .operations import Operation, Payload, Reservation, Touch
from .signatures import Signature, SigningKey
from .standing import StandingApproval, StandingVote

__all__ = [
    "Decision",
    "Delegation",
    "Handle",
    "Operation",
    "Payload",
    "Reservation",
    "Signature",
    "SigningKey",
    "StandingApproval",
    "StandingVote",
    "Touch",
]
