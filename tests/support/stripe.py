"""A stand-in for Stripe, on loopback.

It follows Stripe's documentation of forms, idempotency keys, refunds and payouts. It is no evidence
of what the live service does.
"""

import copy
import itertools
import re
import threading
from urllib.parse import parse_qsl

from tests.http_targets.loopback import Loopback

KEY = "rk_test_standin4eC39HqLyjWD"
VERSION = "2026-06-24.dahlia"
ADDRESS = ("line1", "line2", "postal_code", "city", "state", "country")
# Those parameters of each write that the stand-in knows. Stripe refuses any that it does not.
TAKEN = {
    "refunds": {"charge", "amount", "reason", "metadata"},
    "payouts": {"amount", "currency", "destination", "method", "description", "metadata"},
    "customers": {"name", "email", "phone", "description", "address", "metadata"},
    "subscriptions": {"cancel_at_period_end"},
}


class Refused(Exception):
    pass


def error(status, code, kind="invalid_request_error"):
    return status, {"error": {"type": kind, "code": code}}


def form(data):
    fields = {}
    for name, value in parse_qsl(data.decode(), keep_blank_values=True, strict_parsing=bool(data)):
        outer, inner = re.fullmatch(r"(\w+)(?:\[([^\[\]]+)\])?", name).groups()
        if inner:
            fields.setdefault(outer, {})[inner] = value
        else:
            fields[outer] = value
    return fields


class Stripe(Loopback):
    def __init__(self):
        super().__init__()
        self.things, self.keys = {}, {}
        self.available = {"eur": 100_000, "isk": 900_000}
        self.refund_status, self.payout_status = "succeeded", "pending"
        # Called while a write is at work, with what it has made. It may give another answer.
        self.meanwhile = lambda made: None
        self._ids, self._lock = itertools.count(1), threading.RLock()
        self.add("customer", "cus_ada", name="Ada Byron", email="ada@example.com", phone=None)
        self.things["cus_ada"] |= {"address": None, "metadata": {"tier": "gold"}}
        self.add_charge("ch_order", 5000, "eur")
        price = {"id": "price_1", "nickname": "Team", "unit_amount": 1200, "currency": "eur"}
        price["recurring"] = {"interval": "month", "interval_count": 1}
        items = {"data": [{"price": price, "quantity": 3}]}
        fields = {"customer": "cus_ada", "status": "active", "cancel_at_period_end": False}
        self.add("subscription", "sub_team", items=items, **fields)

    def target(self, **settings):
        reach = {"auth": {"bearer": {"secret": "key"}}, "headers": {"Stripe-Version": VERSION}}
        return super().target(pack="stripe", **reach, **settings)

    def add(self, kind, id, **fields):
        self.things[id] = {"id": id, "object": kind, "livemode": False, "metadata": {}} | fields
        return self.things[id]

    def add_charge(self, id, amount, currency):
        about = {"customer": "cus_ada", "description": "Order 1042", "disputed": False}
        amounts = {"amount": amount, "amount_captured": amount, "amount_refunded": 0}
        payer = {"name": "Ada Byron", "email": None}
        self.add("charge", id, currency=currency, billing_details=payer, **about, **amounts)

    def all(self, kind):
        return [thing for thing in list(self.things.values()) if thing["object"] == kind]

    @property
    def refunded(self):
        return [refund["amount"] for refund in self.all("refund")]

    def end_refund(self, status):
        [refund] = self.all("refund")
        with self._lock:
            refund["status"] = status
            if status in ("failed", "canceled"):
                refund["failure_reason"] = "expired_or_canceled_card"
                self.things[refund["charge"]]["amount_refunded"] -= refund["amount"]

    def answer(self, seen):
        if seen.headers["authorization"] != f"Bearer {KEY}":
            return error(401, "api_key_invalid")
        kind, id = re.fullmatch(r"/v1/(\w+)(?:/(\w+))?", seen.path).groups()
        if id and self.things.get(id, {}).get("object") != kind.removesuffix("s"):
            return error(404, "resource_missing")
        if seen.method == "POST":
            return self._once(seen, kind, id)
        with self._lock:
            if seen.method == "DELETE":
                self.things[id]["status"] = "canceled"
            return 200, copy.deepcopy(self.things[id] if id else self._list(kind, seen.query))

    def _list(self, kind, query):
        if kind == "balance":
            funds = [{"currency": name, "amount": n} for name, n in self.available.items()]
            return {"object": "balance", "livemode": False, "available": funds}
        limit, after = int(query.pop("limit", 10)), query.pop("starting_after", None)
        found = [each for each in self.all(kind[:-1])[::-1] if query.items() <= each.items()]
        found = found[found.index(self.things[after]) + 1 :] if after else found
        return {"object": "list", "data": found[:limit], "has_more": len(found) > limit}

    def _once(self, seen, kind, id):
        """The first answer to a key is kept, whatever it is, once the work has begun."""
        assert seen.headers["content-type"] == "application/x-www-form-urlencoded"
        fields, key = form(seen.data), seen.headers["idempotency-key"] or object()
        if fields.keys() - TAKEN[kind]:
            return error(400, "parameter_unknown")
        with self._lock:
            if key in self.keys:
                asked, answer = self.keys[key]
                if asked != (seen.path, fields):
                    return error(400, None, "idempotency_error")
                return answer or error(409, "idempotency_key_in_use")
            self.keys[key] = kept = [(seen.path, copy.deepcopy(fields)), None]
            try:
                answer = 200, copy.deepcopy(getattr(self, f"_post_{kind}")(id, fields))
            except Refused as refusal:
                answer = error(400, str(refusal))
        kept[1] = self.meanwhile(answer[1]) or answer
        return kept[1]

    def _post_refunds(self, _, fields):
        charge = self.things[fields["charge"]]
        left = charge["amount_captured"] - charge["amount_refunded"]
        amount = int(fields.get("amount", left))
        if not 0 < amount <= left:
            raise Refused("amount_too_large" if left else "charge_already_refunded")
        charge["amount_refunded"] += amount
        made = fields | {"amount": amount, "currency": charge["currency"]}
        return self.add("refund", f"re_{next(self._ids)}", status=self.refund_status, **made)

    def _post_payouts(self, _, fields):
        amount = int(fields["amount"])
        if amount > self.available.get(fields["currency"], 0):
            raise Refused("balance_insufficient")
        self.available[fields["currency"]] -= amount
        made = {"destination": "ba_default"} | fields | {"amount": amount}
        return self.add("payout", f"po_{next(self._ids)}", status=self.payout_status, **made)

    def _post_subscriptions(self, id, fields):
        ends = {"true": True, "false": False}[fields["cancel_at_period_end"]]
        self.things[id]["cancel_at_period_end"] = ends
        return self.things[id]

    def _post_customers(self, id, fields):
        customer = self.things[id]
        if customer.get("deleted"):
            raise Refused("resource_missing")
        metadata = customer["metadata"] | fields.pop("metadata", {})
        customer["metadata"] = {key: value for key, value in metadata.items() if value}
        if address := fields.pop("address", None):
            customer["address"] = {part: address.get(part) or None for part in ADDRESS}
        customer |= {name: value or None for name, value in fields.items()}
        return customer
