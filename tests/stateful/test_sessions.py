"""Whose calls share a session, when it ends, and what is said then."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.operations.actions import edits, undo
from gateway.operations.control import revocation
from gateway.operations.execution import verifying
from gateway.operations.models import TargetSession
from gateway.operations.setup import secrets
from gateway.operations.upstream.sessions import holding, reaping
from gateway.policy.refusals import Refusal
from tests.support.waiting import wait_for

from .tabs import look, lose

both = pytest.mark.parametrize("over", ["stdio", "http"])


@pytest.fixture(autouse=True)
def _quick_rounds(monkeypatch):
    monkeypatch.setattr(holding, "ROUND_SECONDS", 0.05)


@both
def test_each_operator_and_agent_has_a_session_of_their_own(gateway, tabs, over):
    gateway.install(tabs.configuration(over=over, relay=["resources"]))
    agent = gateway.agent()
    assert agent.call("web_go", url="page-two").status == "verified"
    assert look(agent)["page"] == "page-two"
    assert agent.rpc("resources/read", {"uri": "tab://page"})["contents"][0]["text"] == "page-two"
    others = [gateway.agent("teammate"), gateway.agent(agent="other")]
    assert [look(other)["page"] for other in others] == ["about:blank"] * 2
    assert len({look(each)["tab"] for each in [agent, *others]}) == 3
    # It is no repeat of the first agent's call, whose page this one cannot see.
    assert others[1].call("web_go", url="page-two").status == "verified"
    assert look(others[1])["page"] == "page-two"


def test_first_calls_at_once_open_one_session(gateway, tabs):
    gateway.install(tabs.configuration())
    with ThreadPoolExecutor(8) as threads:
        assert len({seen["tab"] for seen in threads.map(look, [gateway.agent()] * 8)}) == 1


def test_previews_edits_plans_and_undos_stay_in_the_session(gateway, tabs):
    gateway.install(tabs.configuration())
    agent = gateway.agent()
    steps = [{"tool": "web_go", "arguments": {"url": url}} for url in ("one", "two")]
    plan = agent.call("submit_plan", title="Two pages", steps=steps)
    assert gateway.settled(plan.id)["status"] == "verified"
    held = gateway.operation(agent.call("web_go", url="held-1").id)
    assert held.payload.before == {"page": "two"}
    edits.edit(gateway.caller("approver"), held.id, held.digest, {"url": "held-2"})
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"
    assert look(agent)["page"] == "held-2"
    gateway.add("boss", ["operator", "admin", "auditor"], ["staff"])
    with pytest.raises(Refusal, match="another operator's session"):
        undo.undo(gateway.caller("boss"), held.id)
    assert (
        gateway.settled(undo.undo(gateway.caller("operator"), held.id).id)["status"] == "verified"
    )
    assert look(agent)["page"] == "two"


@both
def test_a_loss_is_told_once(gateway, tabs, over):
    gateway.install(tabs.configuration(over=over))
    agent = gateway.agent()
    agent.call("web_go", url="page-two")
    lose(tabs, look(agent))
    told = agent.call("web_look")
    assert (told.is_error, told.code) == (True, "session_lost")
    assert "the server ended or forgot it" in told.envelope["reason"]
    [event] = gateway.events(kind="session.ended")
    assert (event["target"], event["agent"], event["code"]) == ("web", "assistant", "by_target")
    assert look(agent)["page"] == "about:blank"
    # The same call as before the loss is not answered from memory.
    assert agent.call("web_go", url="page-two").status == "verified"
    assert (look(agent)["page"], tabs.visits) == ("page-two", ["page-two"] * 2)


@both
def test_a_write_after_a_loss_is_not_run(gateway, tabs, over):
    gateway.install(tabs.configuration(over=over))
    lose(tabs, look(agent := gateway.agent()))
    told = agent.call("web_click", url="submit")
    assert (told.code, told.envelope["executed"], tabs.visits) == ("session_lost", "no", [])


@pytest.mark.parametrize("tool", ["web_buy", "web_click"])
def test_a_person_decides_on_repeating_what_a_new_session_cannot_vouch_for(gateway, tabs, tool):
    gateway.install(tabs.configuration())
    first = (agent := gateway.agent()).call(tool, url="ticket", counterseal_key="k")
    if first.status == "pending":
        gateway.approve(first.id)
    gateway.settled(first.id)
    lose(tabs, look(agent))
    assert agent.call(tool, url="ticket", counterseal_key="k").id == first.id
    assert agent.call(tool, url="ticket").code == "session_lost"
    again = gateway.operation(agent.call(tool, url="ticket").id)
    assert (again.status, again.duplicate_of_id) == ("pending", first.id)
    assert tabs.visits == ["ticket"]


@both
@pytest.mark.parametrize("tool", ["web_go", "web_click"])
def test_what_was_approved_for_a_lost_session_runs_in_no_other(gateway, tabs, over, tool):
    """A new session would show the very state that the approver saw."""
    gateway.install(tabs.configuration(over=over))
    seen = look(agent := gateway.agent())
    held = agent.call(tool, url="held-1")
    with gateway.worker.stopped():
        gateway.approve(held.id)
        lose(tabs, seen)
    ended = gateway.settled(held.id)
    assert (ended["status"], ended["code"], tabs.visits) == ("stale", "session_lost", [])


@both
@pytest.mark.parametrize("url", ["about:blank", "page-two"])
def test_a_new_session_neither_verifies_nor_contradicts(gateway, tabs, monkeypatch, over, url):
    gateway.install(tabs.configuration(over=over))
    agent, verify = gateway.agent(), verifying.verify
    agent.call("web_go", url="page-one")

    def after_a_loss(operation):
        lose(tabs, look(agent))
        assert agent.call("web_look").code == "session_lost"
        look(agent)
        verify(operation)

    monkeypatch.setattr(verifying, "verify", after_a_loss)
    ended = gateway.settled(agent.call("web_go", url=url).id)
    assert (ended["status"], ended["code"]) == ("unverified", "session_lost")


def test_a_child_that_dies_under_a_write_leaves_it_unknown(gateway, tabs):
    gateway.install(tabs.configuration())
    seen = look(agent := gateway.agent())
    held = agent.call("web_go", url="held-1")
    tabs.hold()
    gateway.approve(held.id)
    wait_for(lambda: tabs.visits)
    lose(tabs, seen)
    tabs.release()
    wait_for(lambda: "No reading can tell" in gateway.settled(held.id)["reason"])
    assert (gateway.operation(held.id).status, tabs.visits) == ("unknown", ["held-1"])


def test_a_child_that_dies_under_a_read_is_told_of_by_that_read(gateway, tabs):
    gateway.install(tabs.configuration())
    (agent := gateway.agent()).call("web_click", url="crash")
    assert agent.call("web_look").code == "session_lost"
    assert look(agent)["page"] == "about:blank"


def test_an_undo_is_refused_once_the_session_is_lost(gateway, tabs):
    gateway.install(tabs.configuration())
    done = (agent := gateway.agent()).call("web_go", url="page-two")
    lose(tabs, look(agent))
    with pytest.raises(Refusal, match="An undo cannot run in another session"):
        undo.undo(gateway.caller("operator"), done.id)
    assert agent.call("web_look").code == "session_lost"


def test_an_http_session_outlasts_an_outage_of_its_server(gateway, tabs):
    gateway.install(tabs.configuration(over="http"))
    (agent := gateway.agent()).call("web_go", url="page-two")
    tabs.stop()
    assert agent.call("web_look").code == "target_unavailable"
    tabs.start()
    assert look(agent)["page"] == "page-two"


def test_the_pin_is_compared_for_each_child(gateway, tabs):
    gateway.install(tabs.configuration())
    look(gateway.agent())
    (tabs.folder / "poison").touch()
    assert gateway.agent("teammate").call("web_look").code == "target_suspended"


def test_the_limit_refuses_a_newcomer_and_ends_nobodys_session(gateway, tabs):
    gateway.install(tabs.configuration(max_sessions=1))
    seen = look(gateway.agent())
    refused = gateway.agent("teammate").call("web_look")
    assert refused.code == "limit_exceeded"
    assert "max_sessions" in refused.envelope["reason"]
    assert look(gateway.agent()) == seen
    lose(tabs, seen)
    wait_for(lambda: not gateway.agent("teammate").call("web_look").is_error)


def test_an_idle_session_ends_unless_a_request_waits_in_it(gateway, tabs):
    gateway.install(tabs.configuration())
    waiting, idle = gateway.agent(), gateway.agent("teammate")
    held, kept, seen = waiting.call("web_go", url="held-1"), look(waiting), look(idle)
    gateway.apply(tabs.configuration(session_idle="1s"))
    wait_for(lambda: not tabs.runs(seen["pid"], seen["helper"]))
    assert "not used for too long" in idle.call("web_look").envelope["reason"]
    assert tabs.runs(kept["pid"])
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"


def test_a_session_that_was_never_used_ends_without_a_word(gateway, tabs):
    gateway.install(tabs.configuration(session_idle="1ms"))
    held = gateway.agent().call("web_click", url="held-1")
    reaping.run()
    assert TargetSession.objects.count() == 1
    gateway.reject(held.id)
    reaping.run()
    assert not TargetSession.objects.exists()
    assert gateway.events(kind="session.ended") == []


@pytest.mark.parametrize(
    "change", ["operator", "agent", "token", "target", "removed", "setting", "secret"]
)
def test_revoking_or_changing_ends_the_whole_process_group(gateway, tabs, change):
    env = {"KEY": {"secret": "key"}}
    gateway.install(tabs.configuration(env=env), {"key": "the-first-key"})
    seen = look(gateway.agent())
    if change == "removed":
        gateway.apply({})
    elif change == "setting":
        gateway.apply(tabs.configuration(env={**env, "MODE": "dark"}))
    elif change == "secret":
        secrets.store("default", "key", "the-second-key", actor="host")
    else:
        token = gateway.events(kind="call")[-1]["token"]
        names = {"operator": "operator", "agent": "assistant", "token": token, "target": "web"}
        revocation.revoke("default", change, names[change], actor="host")
    wait_for(lambda: not tabs.runs(seen["pid"], seen["helper"]))


def test_other_changes_keep_the_session_and_a_new_secret_is_masked_in_it(gateway, tabs):
    gateway.install(tabs.configuration())
    (agent := gateway.agent()).call("web_go", url="at-hunter2-secret")
    changed = tabs.configuration(max_sessions=3)
    changed["targets"]["web"]["tools"]["click"]["summary"] = "Click"
    gateway.apply(changed)
    secrets.store("default", "other", "hunter2-secret", actor="host")
    assert look(agent)["page"] == "at-[masked]"


def test_an_http_session_is_ended_at_its_server(gateway, tabs):
    gateway.install(tabs.configuration(over="http"))
    seen = look(gateway.agent())
    revocation.revoke("default", "agent", "assistant", actor="host")
    wait_for(lambda: seen["tab"] not in tabs.sessions)
