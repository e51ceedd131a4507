"""The operations of a mutate, once it is in canonical spelling."""

from dataclasses import dataclass
from typing import Any

from approvals.types import Json

COLLECTIONS = {"campaign": "campaigns", "budget": "campaignBudgets"}
KINDS_BY_TOOL = {"mutate_campaigns": "campaign", "mutate_budgets": "budget"}
KINDS_BY_FIELD = {"campaignOperation": "campaign", "campaignBudgetOperation": "budget"}
MUTATES = (*KINDS_BY_TOOL, "mutate")


@dataclass(frozen=True)
class Change:
    kind: str  # campaign, budget, or Google's name for an operation that this pack does not know
    verb: str  # create, update, remove or other
    id: str = ""  # negative for what this mutate creates, if it has one at all
    fields: Any = None  # in an update, None clears a field

    @property
    def subject(self) -> str:
        """Its name in the observed state. What has no id yet is found by its name."""
        if self.verb == "create":
            return f'new {self.kind} "{self.fields.get("name", "")}"'
        return f"{self.kind} {self.id}"


def id_of(resource_name: str) -> str:
    return resource_name.rpartition("/")[2]


def changes(tool: str, arguments: Json) -> list[Change]:
    if tool in KINDS_BY_TOOL:
        return [_change(KINDS_BY_TOOL[tool], each) for each in arguments["body"]["operations"]]
    return [
        _change(KINDS_BY_FIELD[name], operation)
        if name in KINDS_BY_FIELD
        else Change(name, "other")
        for wrapper in arguments["body"]["mutateOperations"]
        for name, operation in wrapper.items()
    ]


def _change(kind: str, operation: Json) -> Change:
    if "remove" in operation:
        return Change(kind, "remove", id_of(operation["remove"]), {})
    verb = "create" if "create" in operation else "update"
    cleared = {path.partition(".")[0]: None for path in operation.get("updateMask", "").split(",")}
    fields = {name: value for name, value in (cleared | operation[verb]).items() if name}
    return Change(kind, verb, id_of(fields.pop("resourceName", "")), fields)
