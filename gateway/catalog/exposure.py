"""Which of an API's operations a review leaves out, and whether one was exposed since."""

from collections.abc import Iterable

from gateway.config.targets import Target

from . import pins
from .models import TargetState
from .tools import Tool


def is_left_out(tool: Tool) -> bool:
    """An MCP server's tools are all reviewed: they are few, and are hidden after being read."""
    return tool.settings.kind == "http" and not tool.contract.expose


def left_out(tools: Iterable[Tool]) -> list[str]:
    return sorted(tool.name for tool in tools if is_left_out(tool))


def pinned_tools(state: TargetState, settings: Target) -> list[Tool]:
    return [Tool(state.name, settings, each) for each in pins.load(state.pinned).tools]


def exposed_unreviewed(state: TargetState, tools: Iterable[Tool]) -> list[str]:
    """A contract's `expose` outranks the pinned one, and is no part of the pin's hash."""
    unreviewed = set(state.unreviewed or ())
    return [tool.name for tool in tools if tool.name in unreviewed and tool.contract.expose]
