"""From a push to a signed approval. The push service is a stand-in on loopback."""

import asyncio
import json
from collections.abc import AsyncIterator

import aiohttp

from tests.audit.receiver import Receiver
from tests.push import in_browser, support
from tests.support import stripe
from tests.support.stack import Stack
from tests.support.waiting import wait_for

from ..figures import Figure
from ..rig import Rig
from .phone import phone_for

SIGNED = {"name": "signed", "when": 'class == "operate"', "then": "approve", "signature": True}


async def push(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    taps, touches = await asyncio.to_thread(_approve_a_refund, on)
    measured = f"and {touches} use of the passkey"
    yield Figure("From a push to a signed approval", measured, taps, 2, "taps")


def _approve_a_refund(on: Rig) -> tuple[int, int]:
    service, payments = Receiver(), on.enter_context(stripe.Stripe())
    on.callback(service.close)
    subscription = support.Phone(service)
    stack = on.enter_context(Stack(on.folder(), push_allow="127.0.0.1/32"))
    grant = {"to": "group:staff", "target": "stripe", "classes": ["operate"], "resources": ["*"]}
    config = {"version": 1, "targets": {"stripe": payments.target()}, "grants": [grant]}
    stack.install(config | {"rules": [SIGNED]}, {"key": stripe.KEY}).serve()
    with phone_for(stack) as phone:
        page, agent = phone.page, stack.agent()
        page.context.add_init_script(f"{in_browser.SUBSCRIBING}({json.dumps(subscription.fields)})")
        phone.sign_in()
        page.goto(phone.url)
        in_browser.turn_on(page)
        worker = in_browser.worker_of(page)

        held = agent.call("stripe_create_refund", body={"charge": "ch_order", "amount": 1250})
        operation = held["operation_id"]
        about_it = wait_for(lambda: [p for p in subscription.take() if operation in p["url"]])
        in_browser.hand_to_worker(page, phone.url, json.dumps(about_it[0]))
        in_browser.until(worker, "self.badge")
        phone.open(in_browser.tap_notification(worker).removeprefix(phone.url))
        assert not payments.refunded
        phone.press("^Approve")
        agent.wait(operation, "verified")
        receipt = stack.folder / "receipt.json"
        download = "async (path) => (await fetch(path)).text()"
        receipt.write_text(page.evaluate(download, f"/audit/receipts/{operation}/download/"))
    assert "approver signed this digest" in stack.cli("audit", "verify-receipt", receipt).stdout
    assert payments.refunded == [1250]
    return phone.taps, phone.key.touches
