"""What a mutate would do to an account. `before` is the state that `inspect` gave."""

from approvals.types import Json

from .changes import COLLECTIONS, KINDS_BY_FIELD, MUTATES, Change, changes, id_of
from .money import Amount

_AMOUNTS = {"amountMicros", "totalAmountMicros"}
_READ_BACK = {"campaign": {"name", "status", "campaignBudget"}, "budget": {"name", *_AMOUNTS}}
_ACTIONS = {"ENABLED": "enable", "PAUSED": "pause", "REMOVED": "remove"}


class Plan:
    def __init__(self, tool: str, arguments: Json, before: Json) -> None:
        self.changes, self.before = changes(tool, arguments), before

    def was(self, change: Change, field: str) -> str | None:
        value: str | None = self.before.get(f"{change.subject}: {field}")
        return value

    def amount(self, budget: str) -> Amount | None:
        """A budget's amount once the mutate has run."""
        for change in self.changes:
            asked = change.kind == "budget" and Amount.of(change.fields, self.before["currency"])
            if asked and budget and change.id == budget:
                return asked
        text = self.before.get(f"budget {budget}: amount")
        return Amount.parse(text) if text else None

    def users(self, budget: str) -> list[str]:
        return list(self.before.get(f"budget {budget}: campaigns", ()))

    @property
    def spending(self) -> list[str]:
        """The budgets from which this mutate lets more be spent, or lets it be spent otherwise."""
        spent = {
            self._budget_of(c) for c in self.changes if c.kind == "campaign" and self._spends(c)
        }
        raised = {c.id for c in self.changes if c.kind == "budget" and self._raises_live(c)}
        return sorted(spent | raised)

    def _spends(self, change: Change) -> bool:
        if change.fields.get("status") == "ENABLED":
            return True
        # Even beside a pause: under partialFailure, or if Google refuses it, that may not happen.
        others = change.fields.keys() - {"name", "status"}
        return change.verb == "update" and bool(others) and self.was(change, "status") == "ENABLED"

    def _budget_of(self, change: Change) -> str:
        return id_of(change.fields.get("campaignBudget", "")) or self.was(change, "budget") or ""

    def _raises_live(self, change: Change) -> bool:
        if change.verb != "update" or not any(
            u.endswith(", ENABLED)") for u in self.users(change.id)
        ):
            return False
        if change.fields.keys() - _READ_BACK["budget"] or not (text := self.was(change, "amount")):
            return True
        old, new = Amount.parse(text), self.amount(change.id)
        return new is None or new.period != old.period or new.micros > old.micros


def action(change: Change) -> str:
    return (
        _ACTIONS.get(change.fields.get("status"), "update")
        if change.verb == "update"
        else change.verb
    )


def ads_actions(tool: str, arguments: Json) -> list[str]:
    """For rules: `"remove campaign" in ads_actions(tool, args)` holds whichever tool is used."""
    found = set()
    for change in changes(tool, arguments) if tool in MUTATES else ():
        found.add("other" if change.verb == "other" else f"{action(change)} {change.kind}")
        if change.verb == "create" and change.fields.get("status") == "ENABLED":
            found.add("enable campaign")
    return sorted(found)


def ads_resources(tool: str, arguments: Json) -> list[str]:
    """An operation that we cannot read may name any customer, so its resource is unknown."""
    return [] if "other" in ads_actions(tool, arguments) else [arguments["customer_id"]]


def ads_class(tool: str, arguments: Json, before: Json) -> str:
    plan = Plan(tool, arguments, before)
    if any(
        c.verb in ("remove", "other") or c.fields.get("status") == "REMOVED" for c in plan.changes
    ):
        return "destructive"
    return "operate" if plan.spending else "write"


def ads_amount(tool: str, arguments: Json, before: Json) -> int | None:
    plan = Plan(tool, arguments, before)
    return sum(amount.minor for amount in map(plan.amount, plan.spending) if amount) or None


def ads_expected(tool: str, arguments: Json, before: Json) -> Json:
    """Empty, and so never verified, if a read could not show all that was asked for."""
    expected: Json = {}
    for change in changes(tool, arguments):
        if arguments["body"].get("validateOnly") or not _readable(change):
            return {}
        fields = change.fields
        asked = {"name": fields.get("name"), "status": fields.get("status")}
        if action(change) == "remove":
            asked = {"status": "REMOVED"}
        elif amount := Amount.of(fields, before["currency"]):
            asked["amount"] = str(amount)
        elif not (budget := id_of(fields.get("campaignBudget", ""))).startswith("-"):
            asked["budget"] = budget
        expected |= {f"{change.subject}: {name}": value for name, value in asked.items() if value}
    return expected


def _readable(change: Change) -> bool:
    if change.verb == "create":
        # A budget that is not shared takes its campaign's name.
        return "name" in change.fields and change.fields.get("explicitlyShared") is not False
    if change.verb == "other" or id_of(change.fields.get("campaignBudget", "")).startswith("-"):
        return False
    return bool(change.fields.keys() <= _READ_BACK[change.kind])


def ads_undo(tool: str, arguments: Json, before: Json) -> list[Json]:
    """The operations for `mutate` that put back what was updated; none if it did more."""
    plan, operations = Plan(tool, arguments, before), []
    customer = f"customers/{arguments['customer_id']}"
    for change in plan.changes:
        if change.verb != "update" or action(change) == "remove" or not _readable(change):
            return []
        fields = {
            name: plan.was(change, name) for name in change.fields.keys() & {"name", "status"}
        }
        if "campaignBudget" in change.fields:
            fields["campaignBudget"] = f"{customer}/campaignBudgets/{plan.was(change, 'budget')}"
        if change.fields.keys() & _AMOUNTS and (text := plan.was(change, "amount")):
            old = Amount.parse(text)
            fields[old.field] = str(old.micros)
        fields["resourceName"] = f"{customer}/{COLLECTIONS[change.kind]}/{change.id}"
        wrapper = next(name for name, kind in KINDS_BY_FIELD.items() if kind == change.kind)
        operations.append({wrapper: {"update": fields}})
    return operations
