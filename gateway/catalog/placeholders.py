"""A resource or a summary as a page shows it, with `{account}` for `${{ args.account }}`."""

import difflib
import re
from collections.abc import Collection

from gateway.config.cel_text import embed, member, optional_member
from gateway.identity.errors import Mistake

from . import suggestions
from .tools import Tool

_EXPRESSION = r"\$\{\{.*?\}\}"
_PLACEHOLDER = re.compile(rf"{_EXPRESSION}|\{{([^{{}}]*)\}}")
_ITEM = re.compile(rf"(?:{_EXPRESSION}|[^,])+")


def short(tool: Tool, template: str | list[str] | None) -> str:
    """On one line. Any other expression stays as it is."""
    text = ", ".join(template) if isinstance(template, list) else template or ""
    for name in suggestions.fields(tool):
        for expression in (_value(name), _value_in_words(name)):
            text = text.replace(expression, f"{{{name}}}")
    return " ".join(text.split())


def resource(tool: Tool, text: str) -> str | list[str] | None:
    """Commas part several resources. Raises Mistake."""
    found = [_filled(tool, item.strip(), ()) for item in _ITEM.findall(text) if item.strip()]
    return found if len(found) > 1 else next(iter(found), None)


def summary(tool: Tool, text: str) -> str | None:
    """A call that leaves an optional argument out keeps its title. Raises Mistake."""
    optional = set(suggestions.fields(tool)) - set(suggestions.required(tool))
    return _filled(tool, text.strip(), optional) or None


def _filled(tool: Tool, text: str, optional: Collection[str]) -> str:
    def expression(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        if (name := match[1].strip()) not in (known := suggestions.fields(tool)):
            near = difflib.get_close_matches(name, list(known), n=1)
            hint = f"Did you mean {{{near[0]}}}?" if near else f"It has: {', '.join(known)}."
            raise Mistake(f"{tool.name} has no argument {name!r}. {hint if known else ''}".strip())
        return _value_in_words(name) if name in optional else _value(name)

    return _PLACEHOLDER.sub(expression, text)


def _value(name: str) -> str:
    return embed(member("args", name))


def _value_in_words(name: str) -> str:
    return embed(f'{optional_member("args", name)}.orValue("(not given)")')
