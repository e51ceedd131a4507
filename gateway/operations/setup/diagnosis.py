"""Why a target cannot be read, for someone on the host."""

from gateway.catalog import rulebook
from gateway.catalog.models import TargetState
from gateway.connectors import connection_strings, runtime


def why_unreadable(state: TargetState) -> str:
    """For a database it names each connection string that fails, and may connect to find out."""
    endpoint = rulebook.current(state.workspace).targets[state.name].endpoint
    faults = runtime.run(connection_strings.faults(endpoint, state.error))
    return connection_strings.described(faults) or state.error
