"""The kinds of target, and what the rest of the gateway may know about each."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from approvals.types import Json

from .base import Connector, Endpoint
from .rehearsals import Footprint, Inverse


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
    # For a kind that rehearses: an `Inverse`, a `Footprint`, and whether it may find that a
    # call's class is `operate`.
    inverse: str | None = None
    footprint: str | None = None
    operates: bool = False
    # From a call's arguments to those that anyone may be shown, even on asking to reveal them.
    conceal: str | None = None
    # Its resources have fixed parts between slashes, and a grant's pattern is matched by part.
    resources_in_parts: bool = False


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
        footprint="gateway.connectors.postgresql.effects:footprint",
    ),
    "kubernetes": Kind(
        "gateway.connectors.kubernetes.connector:KubernetesConnector",
        own_definitions=True,
        fixed_tools="gateway.connectors.kubernetes.definitions:TOOLS",
        inverse="gateway.connectors.kubernetes.undoing:inverse",
        footprint="gateway.connectors.kubernetes.changes:footprint",
        operates=True,
        conceal="gateway.connectors.kubernetes.secret_values:concealed",
        resources_in_parts=True,
    ),
}


_to_session: Callable[[str], Connector] | None = None


def reach_sessions_with(connector: Callable[[str], Connector]) -> None:
    """A session may be in another process, and finding it is not for this package."""
    global _to_session
    _to_session = connector


def build(endpoint: Endpoint) -> Connector:
    requester = endpoint.requester
    # Without an agent it only reads definitions, under somebody's account.
    if requester and (requester.session or (endpoint.settings.stateful and requester.agent)):
        assert _to_session
        return _to_session(requester.session)
    connector: Connector = pkgutil.resolve_name(KINDS[endpoint.settings.kind].connector)(endpoint)
    return connector


def inverse(kind: str) -> Inverse | None:
    name = KINDS[kind].inverse
    return pkgutil.resolve_name(name) if name else None


def footprint(kind: str, effect: Json) -> set[tuple[str, ...]]:
    of: Footprint = pkgutil.resolve_name(str(KINDS[kind].footprint))
    return of(effect)


def concealed(kind: str, arguments: Json) -> Json:
    """The same object if there is nothing to conceal."""
    name = KINDS[kind].conceal
    shown: Json = pkgutil.resolve_name(name)(arguments) if name else arguments
    return shown
