"""Long values and diffs come in parts: all of them, of one revision, to those who may see them."""

import html

import pytest
from playwright.sync_api import expect

from tests.support.bank import SECRETS

from .parts import HTMX, REST, links, rest_of, start
from .steps import assert_usable, at, pay, press, shows

LONG = "".join(f"<{n}> Grüße\n" for n in range(12_000))


def note(agent, text=LONG):
    return agent.call("bank_create_note", account="acme-1", text=text)


@pytest.fixture
def replacing(gateway, bank, config):
    """A note is shown as replacing the bank's first."""
    contract = config["targets"]["bank"]["tools"]["create_note"]
    state = {"text": "${{ result.json.text }}"}
    contract |= {
        "sensitive": [],
        "observe": {"tool": "get_note", "args": {"id": 1}, "state": state},
    }
    bank.record_effect("create_note", {"account": "acme-1", "text": LONG}, outside=True)
    gateway.install(config, SECRETS)
    return gateway.agent()


def test_every_character_of_a_long_argument_is_reached(gateway, agent):
    client = gateway.client("approver")
    page = client.get(at(pay(agent, to=LONG)))
    [url] = links(page, "arguments")
    assert html.escape(LONG[: start(url)]) in page.text and "11999" not in page.text
    assert f"{len(LONG) - start(url):,} more characters" in page.text
    assert rest_of(client.get, url) == LONG[start(url) :]
    plain = client.get(url)
    assert "Back to the request" in plain.text and links(plain, "arguments")


def test_a_part_needs_what_the_page_needs_and_a_sound_address(gateway, agent, client):
    approver = gateway.client("approver")
    [url] = links(approver.get(at(pay(agent, to=LONG))), "arguments")
    gateway.add("bystander", ["operator"])
    assert gateway.client("bystander").get(url).status_code == 404
    assert client.get(url).url.startswith("/accounts/login/")
    for odd in ("start=-1", "start=999999", "start=²", "place=9.9", "place=0", "section=x"):
        assert approver.get(f"{url}&{odd}").status_code == 404, odd


def test_after_an_edit_no_part_of_the_new_revision_joins_the_old_page(gateway, agent):
    held, client = pay(agent, to=LONG), gateway.client("approver")
    [url] = links(client.get(at(held)), "arguments")
    places = client.get(at(held) + "edit/").context["form"].places
    [cents] = [name for name, place in places.items() if place == ("cents",)]
    client.post(at(held) + "edit/", {"digest": gateway.operation(held.id).digest, cents: "5"})
    assert gateway.operation(held.id).revision == 2

    assert client.get(url).status_code == 409
    fragment = client.get(url, headers=HTMX).text
    assert "changed while you were reading" in fragment and "Grüße" not in fragment


def test_a_sensitive_part_is_only_given_to_an_approver_who_reveals_it(gateway, agent):
    held, client = note(agent), gateway.client("approver")
    assert not REST.search(client.get(at(held)).text)
    [url] = links(client.post(at(held) + "reveal/"), "arguments")

    assert "Grüße" not in client.get(url).text
    assert "Grüße" not in gateway.client("admin").post(url, follow=True).text
    assert len(gateway.events(kind="operation.revealed")) == 1
    assert rest_of(client.post, url) == LONG[start(url) :]
    assert len(gateway.events(kind="operation.revealed")) == 3


def test_the_state_read_back_comes_in_parts(gateway, replacing):
    held, client = note(replacing, LONG + "end"), gateway.client("approver")
    gateway.approve(held.id)
    gateway.settled(held.id, "verified")
    [url] = links(client.get(at(held)), "observed")
    assert rest_of(client.get, url) == (LONG + "end")[start(url) :]


def test_a_batch_does_not_call_values_the_same_that_only_begin_alike(gateway, agent):
    both, client = [pay(agent, to=LONG + end) for end in "ab"], gateway.client("approver")
    page = client.get("/batch/", {"id": [held.id for held in both]})
    assert [row.path for row in page.context["shared"][0].rows] == ["account", "cents"]
    assert [rest_of(client.get, url)[-1] for url in links(page, "arguments")] == ["a", "b"]


@pytest.mark.extended
def test_a_long_diff_grows_in_place(replacing, visit):
    page = visit("approver", at(note(replacing, LONG.replace("00> Grüße", "00> Gruß", 60))))
    shows(page, "of them changed")
    assert page.locator(".diff .added").count() < 60
    assert_usable(page)
    page.locator(".diff > .rest a").click()
    expect(page.locator(".diff > .rest")).to_have_count(0)
    expect(page.locator(".diff .added")).to_have_count(60)


@pytest.mark.extended
@pytest.mark.parametrize("javascript", [True, False])
def test_a_revealed_value_is_read_to_its_end(agent, open_as, javascript):
    page = open_as("approver", at(note(agent)), java_script_enabled=javascript)
    press(page, "Reveal (recorded)")
    for reached in ("<5000>", "<11999>"):
        page.get_by_role("button", name="Reveal the next part").first.click()
        shows(page, reached)
    if javascript:
        assert page.locator(".wide dd .untrusted").text_content() == LONG
