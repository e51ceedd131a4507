"""Customers and subscriptions, in the form in which requests give them."""

from approvals.types import Json

from . import marks
from .money import Money


def customer_state(customer: Json, body: Json) -> Json:
    """Its name and the fields in `body`. A request clears a field with "", which reads as null."""
    shown: Json = {"mode": marks.mode(customer), "name": customer.get("name") or ""}
    for name, sent in body.items():
        found = customer.get(name)
        if isinstance(sent, dict):
            shown[name] = {key: (found or {}).get(key) or "" for key in sent}
        else:
            shown[name] = found or ""
    return shown


def customer_restored(before: Json, body: Json) -> Json:
    return {name: before[name] for name in body}


def subscription_state(subscription: Json) -> Json:
    return {
        "mode": marks.mode(subscription),
        "customer": subscription["customer"],
        "items": [_item(each) for each in subscription["items"]["data"]],
        "status": subscription["status"],
        "cancel_at_period_end": subscription["cancel_at_period_end"],
    }


def _item(item: Json) -> str:
    price = item["price"]
    name = price.get("nickname") or price["id"]
    if price.get("unit_amount") is None or item.get("quantity") is None:
        return str(name)  # tiered, or metered
    count, interval = price["recurring"]["interval_count"], price["recurring"]["interval"]
    period = f"a {interval}" if count == 1 else f"every {count} {interval}s"
    each = Money.of(price["unit_amount"], price["currency"])
    return f"{name}: {item['quantity']} at {each} {period}"
