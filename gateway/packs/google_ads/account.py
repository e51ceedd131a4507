"""The tool `inspect`: the part of an account that a mutate touches, as one flat state.

No single query gives the currency, a campaign's budget and the other campaigns on that budget.
The queries are fixed texts, so nothing that an agent wrote becomes part of one.
"""

from collections.abc import Awaitable, Callable

from approvals.types import Json

from .changes import MUTATES, Change, changes, id_of
from .money import Amount

Read = Callable[[Json], Awaitable[Json]]

COMPOSITE = {
    "reads": "search",
    "definition": {
        "name": "inspect",
        "description": "Reads the campaigns and budgets that a mutate would touch.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "customer_id": {"type": "string"},
                "tool": {"enum": list(MUTATES)},
                "body": {"type": "object"},
            },
            "required": ["customer_id", "tool", "body"],
        },
    },
}
_CUSTOMER = "SELECT customer.currency_code FROM customer"
_CAMPAIGNS = (
    "SELECT campaign.id, campaign.name, campaign.status, campaign.campaign_budget "
    "FROM campaign WHERE campaign.status != 'REMOVED'"
)
_BUDGETS = (
    "SELECT campaign_budget.id, campaign_budget.name, campaign_budget.amount_micros, "
    "campaign_budget.total_amount_micros "
    "FROM campaign_budget WHERE campaign_budget.status != 'REMOVED'"
)


async def gather(arguments: Json, read: Read) -> Json:
    async def rows(query: str, name: str) -> list[Json]:
        found: list[Json] = []
        body = {"query": query}
        while True:
            page = await read({"customer_id": arguments["customer_id"], "body": body})
            found += [row[name] for row in page.get("results", ())]
            if not page.get("nextPageToken"):
                return found
            body = {"query": query, "pageToken": page["nextPageToken"]}

    account = _Account(
        currency=(await rows(_CUSTOMER, "customer"))[0]["currencyCode"],
        campaigns=await rows(_CAMPAIGNS, "campaign"),
        budgets=await rows(_BUDGETS, "campaignBudget"),
    )
    for change in changes(arguments["tool"], arguments):
        account.look_at(change)
    return account.state


class _Account:
    def __init__(self, currency: str, campaigns: list[Json], budgets: list[Json]) -> None:
        self.currency, self.rows = currency, {"campaign": campaigns, "budget": budgets}
        self.state: Json = {"currency": currency}

    def look_at(self, change: Change) -> None:
        if change.verb == "other":
            return
        key, wanted = (
            ("name", change.fields.get("name")) if change.verb == "create" else ("id", change.id)
        )
        row = next((row for row in self.rows[change.kind] if row.get(key) == wanted), None)
        if row is None:
            self.state[f"{change.subject}: status"] = None if change.verb == "create" else "REMOVED"
        else:
            show = self._campaign if change.kind == "campaign" else self._budget
            self.state |= {f"{change.subject}: {name}": value for name, value in show(row).items()}
        named = [fields.get("campaignBudget", "") for fields in (row or {}, change.fields)]
        for budget in map(id_of, named):
            if budget and not budget.startswith("-"):
                self.look_at(Change("budget", "update", budget, {}))

    def _campaign(self, row: Json) -> Json:
        budget = id_of(row.get("campaignBudget", "")) or None
        return {"name": row["name"], "status": row["status"], "budget": budget}

    def _budget(self, row: Json) -> Json:
        users = [
            c for c in self.rows["campaign"] if id_of(c.get("campaignBudget", "")) == row["id"]
        ]
        amount = Amount.of(row, self.currency)
        return {
            "name": row.get("name", ""),
            "status": "ENABLED",
            "amount": amount and str(amount),
            "campaigns": sorted(
                f"{user['name']} ({user['id']}, {user['status']})" for user in users
            ),
        }
