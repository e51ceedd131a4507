"""Suggested pairings, and the admin's trial of a read."""

import pytest

from gateway.catalog import rulebook
from gateway.connectors import runtime
from gateway.identity import credentials
from gateway.operations.intake import gate
from gateway.policy.refusals import Refusal

from .contacts import Contacts
from .forms import Tab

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
    assert update(gateway, id="c2", city="Rome") == "verified"
    assert crm.contacts == {
        "c1": {"name": "Ada", "city": "Bern"},
        "c2": {"name": "Bo", "city": "Rome"},
    }

    # The server takes null for "leave it", which the agent may not have meant.
    assert update(gateway, id="c1", name="Ada", city=None) == "unverified"
    del crm.contacts["c2"]["city"]
    assert update(gateway, id="c2", name="Bob", city=None) == "verified"

    crm.ignored = {"city", "name", "pin"}
    assert update(gateway, id="c1", name="Ada", city="Linz") == "mismatch"
    assert update(gateway, id="c1", name="Acme") == "mismatch"
    assert update(gateway, id="c1", city="Bern", pin="1234") == "unverified"
    assert update(gateway, id="c1") == "unverified"


def test_each_trial_suggests_again_until_the_suggestion_is_changed(gateway, crm):
    tab = Tab(gateway)
    tab.open(PAIR)

    for _ in range(2):
        assert "show them: <code>city</code>, " in tab.press("Try the read", example="id: c2")
    assert "show them: <code>pin</code>" in tab.press("Try the read", example="id: c1")

    own = {"state": "town: ${{ result.json.city }}", "expect": "town: ${{ args.city }}"}
    tab.press("Try the read", example="{id: c1, city: Bern}", **own)
    tab.press("Try the read")
    tab.press("Save")
    assert observe().state == {"town": "${{ result.json.city }}"}


@pytest.mark.parametrize(
    ("typed", "warning"),
    [
        ({"expect": "city: ${{ args.ctiy }}"}, "no argument 'ctiy'"),
        ({"expect": "town: ${{ args.?city.orValue(null) }}"}, "state has no key 'town'"),
        ({"state": "city: ${{ result.json.?cty.orValue(null) }}"}, "no field 'cty'"),
        ({"state": "city: ${{ args.?city.orValue(null) }}"}, "proves nothing"),
        ({"expect": "city: ${{before.city}}"}, "a write that did nothing would pass"),
        ({"args": "id: c2"}, "may show another record"),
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
