"""What a pack's author works with. These names are public: see docs/packs/own.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Unacceptable(Exception):
    """The arguments are refused. The message reaches the agent."""

    code = "invalid_arguments"


class OffLimits(Unacceptable):
    """The call is refused as one without a grant is. The message reaches nobody."""

    code = "forbidden"


@dataclass(frozen=True)
class Context:
    command: tuple[str, ...]
    private: tuple[Path, ...]  # Counterseal's own data and keys


@dataclass(frozen=True, kw_only=True)
class Pack:
    """What an entry point of the group `counterseal.packs` names."""

    # A YAML file whose `tools` are contracts, as under a target.
    contracts: Path
    # Expressions call them under the pack's name: `total` of `acme-shop` is `acme_shop.total(…)`.
    functions: Sequence[Callable[..., Any]] = ()
    # Given a tool's name and arguments, it gives the arguments in their one spelling, or raises
    # Unacceptable. It runs before the input check, so the arguments may be of any shape.
    prepare: Callable[[str, dict[str, Any], Context], dict[str, Any]] | None = None
    # The description of an HTTP API, for targets that name none.
    openapi: Path | None = None
