"""What one caller is told on connecting: our instructions, the pinned ones, and what we offer."""

from approvals.types import Json
from gateway.identity.callers import Caller
from gateway.operations.checks import permissions
from gateway.operations.intake import gate

INSTRUCTIONS = (
    "These tools pass through Counterseal, an approval gateway. Reads answer at once. A call that "
    "changes something may answer with status pending and an approval_url: nothing has run yet. "
    "Show the link to the user, then follow it with get_operation, passing brief: true. "
    "Never resubmit such a call. "
    "Every answer says whether it ran (executed) and what to do next (next)."
)
_CAPABILITIES = {"resources": "resources", "prompts": "prompts", "completion": "completions"}


async def fitted(caller: Caller, introduction: Json) -> Json:
    book = await gate.book_for(caller)
    relayed = {kind for target in book.document.targets.values() for kind in target.relay}
    unused = {capability for kind, capability in _CAPABILITIES.items() if kind not in relayed}
    offered = {k: v for k, v in introduction["capabilities"].items() if k not in unused}

    parts = [INSTRUCTIONS]
    if any(served.pinned.instructions for served in book.targets.values()):
        for name in dict.fromkeys(tool.target for tool in permissions.listed(caller, book)):
            if words := book.targets[name].pinned.instructions:
                parts.append(f"The server {name} says of its own tools:\n{words}")
    return {**introduction, "capabilities": offered, "instructions": "\n\n".join(parts)}
