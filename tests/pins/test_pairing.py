"""Suggested pairings, and the admin's trial of a read."""

import pytest

from gateway.catalog import pairings, rulebook
from gateway.catalog.tools import Tool
from gateway.config.expressions import Scope
from gateway.config.targets import Target
from gateway.connectors import runtime
from gateway.identity import credentials
from gateway.operations.intake import gate
from gateway.policy.refusals import Refusal

from .contacts import Contacts
from .forms import Tab
from .shifting import definition

PAIR = "/targets/crm/pair/?tool=update_contact"


@pytest.fixture
def crm(gateway):
    server = Contacts()
    server.start()
    gateway.install(server.configuration())
    yield server
    server.stop()


@pytest.fixture
def tab(gateway, crm):
    """With the suggestion filled in. Its admin has no other role, and no grant."""
    tab = Tab(gateway)
    tab.open(PAIR)
    assert "The read works" in tab.press("Try the read", example="id: c1")
    return tab


def update(gateway, **arguments):
    return gateway.settled(gateway.agent().call("crm_update_contact", **arguments).id)["status"]


def observe():
    return rulebook.current("default").tool("crm", "update_contact").contract.observe


def test_a_partial_update_is_verified_and_an_ignored_one_never(gateway, crm, tab):
    assert "does not show them: <code>pin</code>" in tab.page
    assert "Verified by get_contact" in tab.press("Save")
    assert set(crm.calls) == {"get_contact"}

    assert update(gateway, id="c1", city="Bern") == "verified"
    assert update(gateway, id="c2", city="Rome", name=None, pin=None) == "verified"
    assert crm.contacts == {
        "c1": {"name": "Ada", "city": "Bern"},
        "c2": {"name": "Bo", "city": "Rome"},
    }

    crm.ignored = {"city", "name", "pin"}
    assert update(gateway, id="c1", name="Ada", city="Linz") == "mismatch"
    assert update(gateway, id="c1", name="Acme") == "mismatch"
    assert update(gateway, id="c1", city="Bern", pin="1234") == "unverified"
    assert update(gateway, id="c1") == "unverified"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"fields": {"post code": "1"}}, {"post code": "1"}),
        ({"fields": {"city": None}, "reason": "moved"}, {"city": None}),
        ({"fields": {"city": "Bern", "unlisted": 1}}, {}),
        ({"fields": {"city": "Bern"}, "tenant": "other"}, {}),
        ({}, {}),
    ],
)
def test_fields_inside_an_object_are_compared_by_all_that_was_sent(given, expected):
    update = definition("update", "", id="string")
    fields = {"properties": {"city": {}, "post code": {}}, "additionalProperties": True}
    update["inputSchema"]["$defs"] = {"Fields": fields}
    update["inputSchema"]["properties"] |= {"fields": {"$ref": "#/$defs/Fields"}}
    update["inputSchema"]["properties"] |= {"reason": {}, "tenant": {}}
    target = Target(kind="mcp", url="https://crm.example")
    write, read = (Tool("t", target, each) for each in (update, definition("get", "", id="string")))
    answer = {"data": {"id": "c1", "city": "Oslo", "post code": "0"}}

    suggested = pairings.suggest(write, read, answer)

    scope = Scope({"args": {"id": "c1", **given}, "result": {"json": answer}})
    assert scope.render(suggested.expect) == expected
    assert scope.render(suggested.state) == answer["data"]


def test_a_write_that_always_sets_what_the_read_hides_is_not_called_verifiable():
    target = Target(kind="mcp", url="https://crm.example")
    write = Tool("t", target, definition("set", "", id="string", name="string", pin="string"))
    read = Tool("t", target, definition("get", "", id="string"))

    suggested = pairings.suggest(write, read, {"id": "c1", "name": "Ada"})

    assert (suggested.expect, suggested.unshown) == ({}, ["pin"])


@pytest.mark.parametrize(
    ("typed", "warning"),
    [
        ({"expect": "city: ${{ args.ctiy }}"}, "no argument 'ctiy'"),
        ({"expect": "town: ${{ args.?city.orValue(null) }}"}, "state has no key 'town'"),
        ({"state": "city: ${{ result.json.?cty.orValue(null) }}"}, "no field 'cty'"),
        ({"state": "city: ${{ args.?city.orValue(null) }}"}, "proves nothing"),
        ({"args": "contact: ${{ args.id }}"}, "get_contact has no argument 'contact'"),
    ],
)
def test_a_pairing_that_names_no_real_field_is_saved_only_on_purpose(tab, typed, warning):
    assert warning in tab.press("Save", **typed)
    assert observe() is None

    tab.press("Save all the same")
    assert observe().tool == "get_contact"


def test_a_pairing_is_removed(gateway, tab):
    tab.press("Save")
    tab.open(PAIR)

    assert "Not verifiable" in tab.press("Remove the pairing")
    assert update(gateway, id="c1", city="Bern") == "unverified"


def test_a_trial_is_recorded_and_obeys_the_rules(gateway, crm, tab):
    admin = gateway.caller("admin").user_id
    assert len(gateway.events(kind="call", what="trial", actor=admin)) == len(crm.calls) > 0
    crm.calls.clear()

    for then, message in (("deny", "forbids this call"), ("approve", "no trial runs")):
        rule = {"name": "reads", "when": 'class == "read"', "then": then}
        gateway.apply({**crm.configuration(), "rules": [rule]})
        assert message in tab.press("Try the read")
    assert crm.calls == gateway.events(kind="operation.filed") == []


def test_the_gate_gives_a_trial_only_to_an_admins_read(gateway, crm):
    def trial(caller, tool):
        return runtime.run(gate.call(caller, f"crm_{tool}", {"id": "c1"}, trial=True))

    gateway.add("owner", ["admin", "operator"], ["staff"])
    admins_agent = credentials.authenticate(gateway.token("owner"))
    for caller, tool in [
        (gateway.caller("admin"), "update_contact"),
        (gateway.caller("owner"), "update_contact"),
        (gateway.caller("operator"), "get_contact"),
        (admins_agent, "get_contact"),
    ]:
        with pytest.raises(Refusal) as refused:
            trial(caller, tool)
        assert refused.value.code == "forbidden"
    gateway.apply({**crm.configuration(), "locked": True})
    with pytest.raises(Refusal):
        trial(gateway.caller("admin"), "get_contact")
    assert crm.calls == []
