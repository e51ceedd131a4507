"""The kinds of target, and what the rest of the gateway may know about each."""

import pkgutil
from dataclasses import dataclass

from .base import Connector, Endpoint
from .rehearsals import Inverse


@dataclass(frozen=True)
class Kind:
    """Its code is named as `module:name`, and loaded by the first process that needs it."""

    connector: str
    # We write its tools' definitions ourselves, so the contracts in their `_meta` count.
    own_definitions: bool = False
    # Its definitions are made from its contracts and pack too, so a change needs a new connector.
    reads_contracts: bool = False
    # For a kind whose tools are always the same: a list of their definitions.
    fixed_tools: str | None = None
    # For a kind that rehearses: an `Inverse`.
    inverse: str | None = None


KINDS = {
    "mcp": Kind("gateway.connectors.mcp.connector:McpConnector"),
    "http": Kind(
        "gateway.connectors.http:HttpConnector", own_definitions=True, reads_contracts=True
    ),
    "postgresql": Kind(
        "gateway.connectors.postgresql.connector:PostgresqlConnector",
        own_definitions=True,
        reads_contracts=True,
        fixed_tools="gateway.connectors.postgresql.definitions:TOOLS",
        inverse="gateway.connectors.postgresql.undoing:inverse",
    ),
}


def build(endpoint: Endpoint) -> Connector:
    connector: Connector = pkgutil.resolve_name(KINDS[endpoint.settings.kind].connector)(endpoint)
    return connector


def inverse(kind: str) -> Inverse | None:
    name = KINDS[kind].inverse
    return pkgutil.resolve_name(name) if name else None
