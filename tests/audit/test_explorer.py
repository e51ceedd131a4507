import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from audit import events

from .helpers import ask, fill, stored_events
from .unguarded import unguarded

API = "/api/v1/audit/events/"


def numbers(response):
    assert response.status_code == 200
    return [int(seq) for seq in re.findall(r"<summary>Event (\d+)<", response.text)]


def test_each_filter_selects_its_events_and_pages_lose_none(gateway):
    client, person = gateway.client("auditor"), gateway.caller("teammate").user_id
    start = len(gateway.events())
    events.record("default", "probe.one", agent="a%", target="t", operation="op_1")
    events.record("default", "probe", approvers=[person], tool="t", agent="ab")
    events.record("default", "probes", name='"tool":"t"', resources=["r"])
    events.record("elsewhere", "probe", tool="t")
    today = timezone.now().date()
    for query, wanted in [
        ({"kind": "probe"}, [2, 1]),
        ({"agent": "a%"}, [1]),
        ({"target": "t"}, [1]),
        ({"tool": "t"}, [2]),
        ({"operation": "op_1"}, [1]),
        ({"person": "teammate", "kind": "probe"}, [2]),
        ({"resource": "r", "since": today - timedelta(1), "until": today}, [3]),
        ({"until": today - timedelta(2)}, []),
        ({"since": today + timedelta(1)}, []),
    ]:
        assert numbers(client.post("/audit/", query, follow=True)) == [start + n for n in wanted]

    fill(70)
    first = client.get("/audit/")
    second = client.get("/audit/" + re.search(r'href="([^"]+)">Older', first.text)[1])
    assert numbers(first) + numbers(second) == list(range(start + 73, 0, -1))

    for query in ("person=outsider", "since=soon", "until=9999-12-31", "before=-1", "kind=%00"):
        assert client.get(f"/audit/?{query}").status_code == 400
    assert client.post("/audit/export/", {"format": "xls"}).status_code == 400


def test_an_event_that_was_changed_in_the_database_is_flagged(gateway):
    client = gateway.client("auditor")
    assert "Does not match" not in client.get("/audit/").text
    with unguarded():
        connection.cursor().execute("UPDATE audit_event SET line = '{\"time\":1}' WHERE seq = 2")
        page = client.get("/audit/").text
    assert page.count("Does not match its hash") == 1 and "does not protect the audit" in page


def test_only_auditors_and_admins_of_the_workspace_see_its_audit(installed):
    timeline = f"/audit/operations/{ask(installed)}/"
    for name, status in (("admin", 200), ("operator", 403), ("approver", 403)):
        client = installed.client(name)
        for path in ("/audit/", "/audit/chain/", timeline, API):
            assert client.get(path).status_code == status, (name, path)
    assert client.post("/audit/export/", {"format": "csv"}).status_code == 403
    assert client.post("/audit/chain/checkpoint/").status_code == 403
    assert Client(SERVER_NAME="127.0.0.1").get("/audit/").status_code == 302
    outsider = installed.client("outsider")
    assert outsider.get(timeline).status_code == outsider.get(API).status_code == 404


@pytest.fixture
def fetch(gateway):
    def get(token, **query):
        headers = {"Authorization": f"Bearer {token}"}
        return gateway.http.get(gateway.url + API, params=query, headers=headers)

    return get


def test_a_collector_follows_the_cursor_and_misses_nothing(gateway, fetch):
    token = gateway.token("auditor", "collector", ["read"])
    fill(100)
    collected, page = [], {"next_cursor": 0, "more": True}
    while page["more"]:
        page = fetch(token, cursor=page["next_cursor"], limit=40, workspace="elsewhere").json()
        collected += page["events"]
    assert collected == stored_events(workspace="default")[:-1]
    assert sum(e["count"] for e in gateway.events(kind="audit.exported")) == len(collected)

    events.record("default", "probe")
    found = fetch(token, cursor=page["next_cursor"], kind="probe").json()
    assert [event["kind"] for event in found["events"]] == ["probe"]
    for query in ({"cursor": "x"}, {"limit": 1001}, {"resourse": "a"}, {"since": "soon"}):
        refused = fetch(token, **query)
        assert refused.status_code == 400 and next(iter(query)) in refused.json()["reason"]


def test_an_agent_cannot_read_the_audit_through_its_operator(gateway, fetch):
    gateway.add("busy", ["operator", "auditor"])
    for name in ("busy", "admin", "operator"):
        assert fetch(gateway.token(name)).status_code == 403
    assert fetch("cs_wrong").status_code == 401
    assert len(gateway.events(kind="refused", what="audit")) == 3


def test_the_pages_name_an_event_without_a_whole_number(gateway):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite keeps a value of another type in a column of integers")
    client = gateway.client("auditor")
    with unguarded():
        connection.cursor().execute("UPDATE audit_event SET seq = 'two' WHERE seq = 2")

    for response in (
        client.get("/audit/"),
        client.get("/audit/chain/", follow=True),
        client.post("/audit/chain/checkpoint/", follow=True),
        client.post("/audit/export/", {"format": "jsonl"}, follow=True),
    ):
        assert response.status_code == 200 and "not a whole number" in response.text
