"""The Mailpit pack, against the real server."""

import pytest

from tests.support.waiting import wait_for

from . import servers
from .loopback import Relay
from .steps import approved, install, payload

pytestmark = pytest.mark.extended

MESSAGE = {
    "From": {"Email": "desk@acme.example"},
    "To": [{"Email": "Ann@acme.example", "Name": "Ann"}],
    "Bcc": ["bo@acme.example"],
    "Subject": "Your invoice",
    "Text": "It is attached.",
}


@pytest.fixture(scope="module")
def mailpit(tmp_path_factory):
    with servers.mailpit(tmp_path_factory.mktemp("mailpit")) as server:
        yield server


@pytest.fixture
def relay(mailpit):
    mailpit.api("DELETE", "/messages", {})
    with Relay(mailpit.port) as running:
        yield running


@pytest.fixture
def agent(gateway, relay):
    target = relay.target(pack="mailpit", raw=True)
    return install(gateway, "mail", target, resources=["messages", "*@acme.example"])


def test_a_message_is_sent_after_approval_and_found(gateway, agent, mailpit):
    held = agent.call("mail_SendMessageParams", body=MESSAGE)
    summary = 'Send "Your invoice" to ann@acme.example, bo@acme.example'
    assert (payload(gateway, held).card["summary"], gateway.operation(held.id).klass) == (
        summary,
        "operate",
    )
    assert mailpit.api("GET", "/messages")["total"] == 0
    assert approved(gateway, held)["status"] == "verified"
    assert agent.call("mail_GetMessagesParams").data["messages"][0]["Subject"] == "Your invoice"


def test_a_message_whose_reply_is_lost_is_found_not_sent_again(gateway, agent, relay, mailpit):
    relay.lose_reply_to = lambda seen: seen.method == "POST"
    approved(gateway, agent.call("mail_SendMessageParams", body=MESSAGE), "verified")
    assert agent.call("mail_SendMessageParams", body=MESSAGE).envelope["replayed"]
    assert (len(relay.writes), mailpit.api("GET", "/messages")["total"]) == (1, 1)


def test_a_message_that_never_arrived_is_not_taken_for_one_like_it(gateway, agent, relay, mailpit):
    mailpit.api("POST", "/send", MESSAGE)
    forward = relay.answer
    relay.answer = lambda seen: (502, {}) if seen.method == "POST" else forward(seen)
    held = agent.call("mail_SendMessageParams", body=MESSAGE)
    approved(gateway, held, "unknown")
    wait_for(lambda: [seen.path for seen in relay.seen[-2:]] == ["/api/v1/search"] * 2)
    assert gateway.operation(held.id).status == "unknown"


def test_every_recipient_must_be_granted(agent):
    for change, code in [
        ({"Bcc": ["eve@other.example"]}, "forbidden"),
        ({"Cc": [{"Email": "eve@other.example,ann@acme.example"}]}, "invalid_arguments"),
        ({"bcc": ["eve@other.example"]}, "invalid_arguments"),
        ({"Headers": {"Resent-To": "eve@other.example"}}, "invalid_arguments"),
        ({"To": [], "Bcc": []}, "invalid_arguments"),
    ]:
        assert agent.call("mail_SendMessageParams", body=MESSAGE | change).code == code, change


def test_deleting_everything_is_refused_by_every_route(gateway, agent, relay, mailpit):
    first, _ = (mailpit.api("POST", "/send", MESSAGE)["ID"] for _ in range(2))
    for more in [{}, {"body": {}}, {"body": {"IDs": []}}, {"body": {"ids": [first]}}]:
        typed = agent.call("mail_DeleteMessagesParams", **more)
        raw = agent.call("mail_request", method="DELETE", path="/api/v1/messages/", **more)
        assert "deletes every message" in typed.envelope["reason"]
        assert (typed.status, raw.status) == ("denied", "denied")
    search = agent.call(
        "mail_request", method="DELETE", path="/api/v1/search", query={"query": "a"}
    )
    assert (search.code, relay.writes) == ("invalid_arguments", [])

    held = agent.call("mail_DeleteMessagesParams", body={"IDs": [first]})
    assert approved(gateway, held)["status"] == "verified"
    assert mailpit.api("GET", "/messages")["total"] == 1
