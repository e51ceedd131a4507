"""A client for Counterseal, the approval gateway for AI agents."""

from ._async import AsyncClient
from ._errors import CountersealError, Refused, Unreachable
from ._keys import key_for
from ._outcomes import (
    Answered,
    Approved,
    Mismatch,
    NotRun,
    Operation,
    Outcome,
    Stopped,
    Unknown,
    Unverified,
    Verified,
    Waiting,
)
from ._requests import Step
from ._sync import Client
from ._tools import Tool

__all__ = [
    "Answered",
    "Approved",
    "AsyncClient",
    "Client",
    "CountersealError",
    "Mismatch",
    "NotRun",
    "Operation",
    "Outcome",
    "Refused",
    "Step",
    "Stopped",
    "Tool",
    "Unknown",
    "Unreachable",
    "Unverified",
    "Verified",
    "Waiting",
    "key_for",
]
