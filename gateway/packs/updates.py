"""CEL functions behind the pairings that are suggested for partial updates."""

from approvals.types import Json


def without_nulls(fields: Json) -> Json:
    """For a tool to which null means "leave it as it is"."""
    return {name: value for name, value in fields.items() if value is not None}


FUNCTIONS = (without_nulls,)
