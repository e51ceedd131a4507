"""Idempotency keys for programs: sent beside the arguments, and looked up without filing."""

from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError

from approvals.types import Json
from audit import digests
from gateway.catalog.publishing import OUR_ARGUMENTS
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.process import database

from .exchange import Exchange

META = "dev.counterseal/key"
FIND = "counterseal/find"
_LONGEST = OUR_ARGUMENTS["counterseal_key"]["maxLength"]


class FindParams(types.RequestParams):
    key: str


def sent_with(params: Any) -> str | None:
    """From the raw parameters of `tools/call`."""
    key = ((params or {}).get("_meta") or {}).get(META)
    return None if key is None else _checked(key, META)


async def find(exchange: Exchange, params: FindParams) -> Json:
    """Only the id. `get_operation` gives the rest, and records that it did."""
    key = _checked(params.key, "key")
    return {"operation_id": await database.run(_filed_with, exchange.caller, key)}


def _filed_with(caller: Caller, key: str) -> str | None:
    keyed = visibility.visible(caller).filter(key=digests.keyed(caller.workspace, "key", key))
    return keyed.values_list("pk", flat=True).first()


def _checked(key: object, name: str) -> str:
    if not (isinstance(key, str) and 0 < len(key) <= _LONGEST and key.isprintable()):
        message = f"{name} must be printable text of 1 to {_LONGEST} characters."
        raise MCPError(types.INVALID_PARAMS, message)
    return key
