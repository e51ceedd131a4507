"""The tool `submit_plan`, and who is offered it."""

from collections.abc import Iterable
from functools import cache

from approvals.types import Json
from gateway.catalog import publishing
from gateway.catalog.tools import Tool
from gateway.config.targets import Target
from gateway.identity.callers import Caller

NAME = publishing.PLAN
MOST_STEPS = 50

DEFINITION: Json = {
    "name": NAME,
    "description": (
        "Submit several tool calls that belong together as one plan, such as a branch, its files, "
        "a pull request and its merge. A person then sees them on one page and decides once. Use "
        "it whenever one task needs more than one change; for a single change, call its tool. "
        "The steps run in order, each once, and each is verified. It is not a transaction: if a "
        "step fails, the plan stops and the earlier ones stay done, unless on_failure is undo. "
        "It answers as any write does. Follow it with get_operation, and never resubmit it."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {
            "title": {
                "type": "string",
                "minLength": 1,
                "maxLength": 200,
                "description": "What the plan achieves, for the person who decides.",
            },
            "steps": {
                "type": "array",
                "minItems": 1,
                "maxItems": MOST_STEPS,
                "items": {
                    "type": "object",
                    "properties": {
                        "id": {
                            "type": "string",
                            "pattern": "^[A-Za-z0-9_.-]{1,64}$",
                            "description": "Optional. A name by which later steps refer to it.",
                        },
                        "tool": {
                            "type": "string",
                            "description": "A name from your list of tools.",
                        },
                        "arguments": {
                            "type": "object",
                            "description": "As for that tool. Any value may be "
                            '{"$from": "STEP_ID", "pointer": "/number"}: a JSON pointer into an '
                            "earlier step's result. Amounts and restricted destinations may not.",
                        },
                    },
                    "required": ["tool"],
                },
            },
            "on_failure": {
                "type": "string",
                "enum": ["stop", "undo"],
                "description": "stop (the default) leaves finished steps done. undo takes back "
                "those that can be, last first, and needs the rights for that.",
            },
        },
        "required": ["title", "steps"],
    },
    "annotations": {"readOnlyHint": False},
}


@cache
def tool() -> Tool:
    """Of no target, so that a plan's arguments, key and repeats are handled as any call's."""
    return Tool("", Target.model_construct(kind="mcp", prefix=""), DEFINITION)


def is_offered(caller: Caller, listed: Iterable[Tool]) -> bool:
    may_change = caller.scoped or bool(caller.classes - {"read"})
    return may_change and any(each.can_write for each in listed)
