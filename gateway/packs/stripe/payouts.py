"""A payout from the Stripe balance to one of the account's own banks or cards."""

from approvals.types import Json

from . import marks
from .money import Money


async def state(get: marks.Get, currency: str, operation: str) -> Json:
    balance = await get("get_balance", {})
    available = sum(each["amount"] for each in balance["available"] if each["currency"] == currency)
    payout = await marks.made_by(operation, get, "list_payouts", {}, pages=1)
    return {
        "mode": marks.mode(balance),
        "available": str(Money.of(available, currency)),
        **(payout_state(payout) if payout else {"payout": None, "payout status": None}),
    }


def payout_state(payout: Json) -> Json:
    failure = {"failure": payout["failure_code"]} if payout.get("failure_code") else {}
    return failure | {
        "payout": str(Money.of(payout["amount"], payout["currency"])),
        "payout status": payout["status"],
        "destination": payout["destination"],
    }


def payout_amount(body: Json) -> Json:
    asked = Money.of(body["amount"], body["currency"])
    return {"minor": asked.minor, "currency": asked.currency, "text": str(asked)}
