"""Secrets inside a longer text: `{name}` in an MCP target's `command`, `env` or `url`."""

import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote, urlsplit

from .fields import SecretRef

Declared = Mapping[str, SecretRef]
Reveal = Callable[[SecretRef], str]

_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")


def fill(text: str, declared: Declared, reveal: Reveal) -> str:
    """Braces around any other name are ordinary text."""
    return _PLACEHOLDER.sub(
        lambda found: reveal(declared[found[1]]) if found[1] in declared else found[0], text
    )


def fill_url(url: str, declared: Declared, reveal: Reveal) -> str:
    """A value stays within its segment or parameter. What it has escaped already is kept."""
    return fill(url, declared, lambda each: quote(reveal(each), safe="%+=:@,"))


def check(
    declared: Declared, command: list[str] | None, env: Iterable[object], url: str | None
) -> None:
    """What is run and which host is called must be readable in the configuration."""
    program, *arguments = command or [""]
    texts = [*arguments, *(value for value in env if isinstance(value, str)), url or ""]
    for name in declared:
        written = f"{{{name}}}"
        if written in program or written in urlsplit(url or "").netloc:
            raise ValueError(f"the placeholder {written} cannot be part of the program or the host")
        if not any(written in text for text in texts):
            raise ValueError(f"the placeholder {written} is not used in command, env or url")
