"""A rule that asks for a second factor."""

from tests.signin.helpers import code_for
from tests.support.bank import SECRETS

from .steps import at, pay


def test_an_approver_is_led_to_add_one_or_to_show_it_and_can_then_approve(gateway, bank, config):
    rule = {"name": "strong", "when": "true", "then": "approve", "second_factor": True}
    gateway.install({**config, "rules": [rule]}, SECRETS)
    held = pay(gateway.agent())
    vote = {"decision": "approve", "digest": gateway.operation(held.id).digest}
    laptop, phone = gateway.client("approver"), gateway.client("approver")

    page = laptop.post(f"{at(held)}decide/", vote, follow=True)
    assert page.redirect_chain == [("/accounts/2fa/", 302)]
    assert "You have none yet" in page.text
    secret = laptop.get("/accounts/2fa/totp/activate/").context["form"].secret
    laptop.post("/accounts/2fa/totp/activate/", {"code": code_for(secret)})

    step_up, _ = phone.post(f"{at(held)}decide/", vote, follow=True).redirect_chain[-1]
    assert (gateway.operation(held.id).status, bank.effects()) == ("pending", [])
    assert phone.post(step_up, {"code": code_for(secret, 1)})["Location"] == at(held)
    phone.post(f"{at(held)}decide/", vote)

    assert gateway.settled(held.id)["status"] == "verified"
    [decided] = gateway.events(kind="operation.decided")
    assert "totp" in decided["authentication"]
