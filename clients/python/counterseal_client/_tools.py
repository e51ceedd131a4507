"""A tool as the gateway lists it."""

from dataclasses import dataclass
from typing import Any

KEY = "counterseal_key"
# They answer about an operation, and are never one themselves.
BUILT_IN = frozenset({"get_operation", "list_operations", "cancel_operation", "execute_operation"})


@dataclass(frozen=True)
class Tool:
    definition: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def description(self) -> str:
        return self.definition.get("description") or ""

    @property
    def can_write(self) -> bool:
        return KEY in self.definition["inputSchema"].get("properties", {})

    @property
    def parameters(self) -> dict[str, Any]:
        """The input schema without `counterseal_key`: a model invents a new key for each retry."""
        schema = self.definition["inputSchema"]
        fields = {name: each for name, each in schema.get("properties", {}).items() if name != KEY}
        return {**schema, "properties": fields}
