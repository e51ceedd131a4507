"""Stripe: refunds, payouts, cancelling a subscription and updating a customer."""

import re
from pathlib import Path

from approvals.types import Json
from gateway.packs import Context, Unacceptable

from . import billing, marks, payouts, refunds
from .money import Money

OPENAPI = Path(__file__).with_name("openapi.yaml")
NAMESPACED = (
    billing.customer_restored,
    billing.customer_state,
    billing.subscription_state,
    payouts.payout_amount,
    payouts.payout_state,
    refunds.refund_amount,
    refunds.refund_consequence,
)


def _own_read(name: str, description: str, argument: str, resource: str) -> Json:
    fields = {each: {"type": "string"} for each in (argument, "operation")}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return {"name": name, "description": description, "inputSchema": schema, "resource": resource}


READS_FROM = ("get_balance", "get_charge", "list_payouts", "list_refunds")
READS = (
    _own_read(
        "inspect_refund",
        "A charge, and the refund of it that an operation made.",
        "charge",
        "charges/${{ args.charge }}",
    ),
    _own_read(
        "inspect_payout",
        "The available balance, and the payout that an operation made.",
        "currency",
        "payouts",
    ),
)


async def read(tool: str, arguments: Json, get: marks.Get) -> Json:
    if tool == "inspect_refund":
        return await refunds.state(get, arguments["charge"], arguments["operation"])
    return await payouts.state(get, arguments["currency"], arguments["operation"])


def prepare(tool: str, arguments: Json, context: Context) -> Json:
    if not isinstance(body := arguments.get("body"), dict):
        return arguments
    if tool == "update_customer" and (not body or body.get("metadata") == {}):
        raise Unacceptable("body: name at least one field, and in metadata at least one key")
    metadata = body.get("metadata")
    for key in metadata if isinstance(metadata, dict) else ():
        # In a form, a bracket would end the key and begin another.
        if not re.fullmatch(r"[^\[\]]{1,40}", key):
            raise Unacceptable("body.metadata: a key has 1 to 40 characters, and no [ or ]")
    if tool == "create_payout" and isinstance(currency := body.get("currency"), str):
        units = body.get("amount")
        if isinstance(units, int | float) and not Money.of(int(units), currency).can_be_paid_out:
            raise Unacceptable(f"body.amount: in {currency.upper()} it must be a multiple of 100")
        return arguments | {"body": body | {"currency": currency.lower()}}
    return arguments
