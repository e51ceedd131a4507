"""What the events of real calls say."""

from audit import digests

from .helpers import ask, finish

EVERY_CALL = {"request_id", "operator", "agent", "target", "tool", "class", "resources"}
EVERY_CALL |= {"decision", "policy_version", "definition_hash"}


def test_reads_refusals_and_writes_each_say_who_what_and_under_which_policy(installed):
    rules = [{"name": "limits", "when": "tool == 'set_limit'", "then": "approve"}]
    rules.append({"name": "frozen", "when": "'acme-frozen' in resources", "then": "deny"})
    installed.apply({**installed.configuration, "rules": rules})
    for account in ("acme-1", "acme-frozen", "other"):
        installed.agent().call("bank_get_account", account=account)
    operation_id = finish(installed, ask(installed))

    read, denied, forbidden = installed.events(tool="get_account", agent="assistant")
    write = installed.events(operation=operation_id)
    steps = [event for event in write if event["kind"] != "operation.decided"]
    for event in (read, denied, forbidden, *steps):
        assert not EVERY_CALL - event.keys(), event
    assert read["resources"] == [digests.keyed("default", "resource", "acme-1")]
    assert (read["decision"], "outcome" in read) == ("allow", True)
    assert (denied["decision"], denied["rules"]) == ("deny", ["frozen"])
    assert (forbidden["decision"], forbidden["code"]) == ("deny", "forbidden")

    by_status = {event["status"]: event for event in write}
    assert by_status["pending"]["rules"] == ["limits"]
    assert by_status["approved"]["approvers"] == [installed.caller("approver").user_id]
    assert by_status["verifying"]["outcome"] and by_status["verified"]["verdict"]
    state = digests.keyed("default", "observed", {"limit": 4711})
    assert by_status["verified"]["observed"] == state
