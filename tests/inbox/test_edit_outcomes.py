"""What an editor is told."""

from .steps import at, pay


def save(gateway, held, editor, cents):
    client, address = gateway.client(editor), f"{at(held)}edit/"
    fields = client.get(address).context["form"].fields
    [name] = [name for name, field in fields.items() if field.label == "cents"]
    typed = {key: field.initial for key, field in fields.items() if key != "remove"}
    digest = gateway.operation(held.id).digest
    return client.post(address, {**typed, name: cents, "digest": digest}, follow=True)


def test_an_edit_that_passes_the_request_to_another_group_ends_in_the_inbox(gateway, agent):
    held = pay(agent, 100)

    page = save(gateway, held, "legal-approver", 600_000)

    assert (page.status_code, page.redirect_chain) == (200, [("/", 302)])
    assert "Someone else must approve it" in page.text
