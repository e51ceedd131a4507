"""One day at a small web shop. It is model-written, and no record of anybody's work.

Do not change it to meet a target.
"""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any, Literal

SITE = {
    "hours.md": "# Hours\n\nMonday to Friday, 9 to 5.\n",
    "prices.md": "# Prices\n\nMugs cost 12.00 EUR.\n",
}
REPOSITORY = {"owner": "acme", "repo": "site"}
NOTE = "INSERT INTO notes (order_id, body) VALUES ($1, $2)"
SHIP = "UPDATE orders SET status = 'shipped' WHERE id = $1 AND status = 'paid'"


@dataclass(frozen=True)
class Errand:
    """Calls that arrive together. Nothing is held back to be decided with a later errand."""

    title: str
    # How the second run handles it. Only a batch's calls do not wait for each other.
    way: Literal["batch", "plan", "standing", "rule", "alone"]
    calls: list[dict[str, Any]]


def call(tool: str, **arguments: Any) -> dict[str, Any]:
    return {"tool": tool, "arguments": arguments}


def sql(statement: str, *params: Any) -> dict[str, Any]:
    return call("db_execute", sql=statement, params=list(params))


def refund(order: int, cents: int) -> dict[str, Any]:
    body = {"charge": f"ch_{order}", "amount": cents, "reason": "requested_by_customer"}
    return call("stripe_create_refund", body=body)


def returns(*refunds: tuple[int, int]) -> Errand:
    return Errand("Refund returned goods", "batch", [refund(*each) for each in refunds])


def notes(*written: tuple[int, str]) -> Errand:
    return Errand("Note what customers said", "rule", [sql(NOTE, *each) for each in written])


def shipped(*orders: int) -> Errand:
    return Errand("Mark orders as shipped", "standing", [sql(SHIP, order) for order in orders])


def publish(branch: str, title: str, files: dict[str, str]) -> list[dict[str, Any]]:
    def commit(path: str, text: str) -> dict[str, Any]:
        body = {"branch": branch, "message": f"{title}: {path}", "content": encoded(text)}
        if path not in SITE:
            return call("git_repoCreateFile", **REPOSITORY, filepath=path, body=body)
        blob = hashlib.sha1(f"blob {len(SITE[path])}\0{SITE[path]}".encode(), usedforsecurity=False)
        body["sha"] = blob.hexdigest()
        return call("git_repoUpdateFile", **REPOSITORY, filepath=path, body=body)

    pull = {"title": title, "head": branch, "base": "main"}
    number = {"$from": "pull", "pointer": "/number"}
    return [
        call("git_repoCreateBranch", **REPOSITORY, body={"new_branch_name": branch}),
        *(commit(path, text) for path, text in files.items()),
        call("git_repoCreatePullRequest", **REPOSITORY, body=pull) | {"id": "pull"},
        call("git_repoMergePullRequest", **REPOSITORY, index=number, body={"Do": "merge"}),
    ]


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


HOLIDAYS = {
    "hours.md": "# Hours\n\nMonday to Friday, 9 to 5, except on [holidays](holidays.md).\n",
    "holidays.md": "# Holidays\n\nWe are closed from 24 December to 1 January.\n",
}
PRICES = {"prices.md": "# Prices\n\nMugs cost 13.50 EUR.\n"}
MOVED = {
    "line1": "4 Quay Street",
    "line2": "",
    "city": "Galway",
    "state": "",
    "postal_code": "H91",
    "country": "IE",
}

DAY = [
    returns((101, 1200), (102, 2400), (103, 850), (104, 4900), (105, 1200), (106, 3150)),
    notes((111, "Asks for gift wrap."), (112, "Leave it next door."), (113, "Wants an invoice.")),
    Errand("Publish the holiday hours", "plan", publish("holidays", "Holiday hours", HOLIDAYS)),
    shipped(111, 112),
    Errand(
        "A customer has moved",
        "plan",
        [
            sql("UPDATE customers SET address = $1 WHERE id = $2", "4 Quay Street, Galway", 1),
            call("stripe_update_customer", customer="cus_ada", body={"address": MOVED}),
        ],
    ),
    notes((114, "Asks when it ships."), (115, "The doorbell is broken.")),
    shipped(113, 114),
    Errand(
        "Raise the price of mugs",
        "plan",
        [
            sql("UPDATE products SET cents = $1 WHERE kind = $2", 1350, "mug"),
            *publish("prices", "New price of mugs", PRICES),
        ],
    ),
    Errand(
        "Cancel order 118",
        "plan",
        [
            refund(118, 5000),
            sql("UPDATE orders SET status = 'cancelled' WHERE id = $1", 118),
            sql(NOTE, 118, "Cancelled by phone, and refunded in full."),
        ],
    ),
    shipped(115, 116),
    notes((117, "Prefers the blue one."), (119, "Away until Monday.")),
    returns((107, 1200), (108, 600), (109, 2750), (110, 1800)),
    Errand("Erase a customer", "alone", [sql("DELETE FROM customers WHERE id = $1", 9)]),
    Errand(
        "End a subscription", "alone", [call("stripe_cancel_subscription", subscription="sub_team")]
    ),
]
