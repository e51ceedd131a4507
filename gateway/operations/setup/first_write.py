"""A write that an admin asks for in the browser, to see it held, approved and verified.

It is their own call through the gate, under their own grants, and it really runs.
"""

from approvals.models import Operation
from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.connectors import runtime
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.checks import permissions
from gateway.operations.intake import gate
from gateway.operations.intake.reads import Unanswered
from gateway.operations.intake.repeats import Filed


def is_verifiable(tool: Tool) -> bool:
    if tool.rehearsed:
        return tool.settings.rehearse
    contract = tool.contract
    return tool.can_write and bool(contract.expect and (contract.observe or contract.confirm))


def offered(caller: Caller, book: Rulebook) -> list[Tool]:
    """The mildest first."""
    tools = filter(is_verifiable, permissions.listed(caller, book))
    return sorted(tools, key=lambda tool: ("write" not in tool.classes, tool.published_name))


def file(caller: Caller, tool: Tool, arguments: Json) -> Operation:
    """Raises Refusal or Mistake."""
    try:
        filed = runtime.run(gate.call(caller, tool.published_name, arguments))
    except Unanswered as error:
        raise Mistake(f"{tool.name} gave no answer: {error}") from None
    if not isinstance(filed, Filed):
        raise Mistake("With these arguments the call was a read, and nothing was written.")
    return filed.operation
