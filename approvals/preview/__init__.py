"""How a change is laid out for a person. Pure: no database, no HTML."""

from .fields import Comparison, compare

__all__ = ["Comparison", "compare"]
