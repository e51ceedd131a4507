"""A refund of one charge. `before` is the state that `inspect_refund` gave."""

from approvals.types import Json
from gateway.packs import CannotRead

from . import marks
from .money import Money

LEFT = "left to refund"


async def state(get: marks.Get, charge_id: str, operation: str) -> Json:
    if (charge := await get("get_charge", {"charge": charge_id})) is None:
        raise CannotRead("Stripe has no such charge.")
    refund = await marks.made_by(operation, get, "list_refunds", {"charge": charge_id}, pages=5)
    paid, refunded = charge["amount_captured"], charge["amount_refunded"]
    payer = charge.get("billing_details") or {}
    about = {
        "description": charge.get("description"),
        "paid by": payer.get("name") or payer.get("email"),
        "customer": charge.get("customer"),
        "disputed": charge.get("disputed"),
        "failure": refund and refund.get("failure_reason"),
    }
    return {name: value for name, value in about.items() if value} | {
        "mode": marks.mode(charge),
        "paid": str(Money.of(paid, charge["currency"])),
        LEFT: str(Money.of(max(paid - refunded, 0), charge["currency"])),
        "refund": refund and str(Money.of(refund["amount"], refund["currency"])),
        "refund status": refund and refund["status"],
    }


def refund_amount(body: Json, before: Json) -> Json:
    """Without an amount, all that is left."""
    left = Money.parse(before[LEFT])
    asked = Money.of(body.get("amount", left.units), left.currency)
    return {
        "units": asked.units,
        "minor": asked.minor,
        "currency": asked.currency,
        "text": str(asked),
    }


def refund_consequence(body: Json, before: Json) -> str:
    left = Money.parse(before[LEFT])
    rest = Money(left.units - refund_amount(body, before)["units"], left.currency)
    sentences = ["The money goes back to the payer, and cannot be recalled."]
    if (paid := Money.parse(before["paid"])) != left:
        sentences.append(f"{Money(paid.units - left.units, paid.currency)} was refunded before.")
    if rest.units < 0 or not left.units:
        sentences.append(f"{left} is left to refund, so Stripe should refuse this.")
    else:
        sentences.append(f"You keep {rest if rest.units else 'nothing'} of the {paid} paid.")
    if body.get("reason") == "fraudulent":
        sentences.append("Stripe also blocks the payer's card and e-mail address.")
    return " ".join(sentences)
