"""A system check that notices when the database has stopped guarding the audit."""

import logging
from collections.abc import Sequence
from typing import Any

from django.core import checks
from django.db import connections

from audit import triggers


def append_only(databases: Sequence[str] | None = None, **kwargs: Any) -> list[checks.CheckMessage]:
    # A warning, because an error would also stop the `migrate` that repairs it.
    return [
        checks.Warning(
            f"The audit is not append-only: missing or altered triggers: {', '.join(absent)}.",
            hint="Run `counterseal migrate`, then `counterseal audit verify` with a checkpoint.",
            id="audit.W001",
        )
        for alias in databases or ()
        if (absent := triggers.missing(connections[alias]))
    ]


def log_if_unguarded() -> None:
    """For the start of a server: Django runs database checks only when it is asked to."""
    for finding in append_only(["default"]):
        logging.getLogger(__name__).warning("%s %s", finding.msg, finding.hint)
