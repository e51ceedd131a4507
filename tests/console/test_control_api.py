import pytest

from .helpers import set_limit, token_id, user_id, works

pytestmark = pytest.mark.usefixtures("installed")
AGENT = {"kind": "agent", "name": "assistant"}


def post(browser, path, body, **options):
    return browser.post(f"/api/v1/{path}/", body, content_type="application/json", **options)


def test_an_admin_previews_revokes_lists_and_restores(gateway, admin):
    agent = gateway.agent()
    held, token = set_limit(agent), token_id(agent)

    preview = post(admin, "revocations", AGENT | {"dry_run": True}).json()
    assert preview["stopped"] == [{"operation_id": held.id, "status": "pending"}]
    assert works(agent)

    assert post(admin, "revocations", AGENT).json() == {
        "changed": True,
        "tokens": [token],
        "stopped": [{"operation_id": held.id, "status": "revoked"}],
        "votes": 0,
        "already_sent": [],
    }
    assert not works(agent)
    assert gateway.events(kind="revoked")[0]["actor"] == user_id("admin")
    [listed] = admin.get("/api/v1/revocations/").json()
    assert AGENT.items() <= listed.items()

    assert post(admin, "restorations", AGENT).json() == {"changed": True}
    assert works(gateway.agent("teammate"))


def test_nobody_else_can_revoke_and_neither_can_an_admins_token(gateway, admin):
    agent = gateway.agent()
    gateway.add("both", ["admin", "operator"])
    bearer = {"Authorization": f"Bearer {gateway.token('both', 'helper')}"}

    answers = [
        post(admin, "revocations", AGENT, headers=bearer),
        post(gateway.client("admin", enforce_csrf_checks=True), "revocations", AGENT),
        post(gateway.client("auditor"), "revocations", AGENT),
        post(gateway.client("outsider"), "revocations", AGENT),
    ]

    assert [answer.status_code for answer in answers] == [403, 403, 403, 404]
    assert works(agent)
    codes = [event["code"] for event in gateway.events(kind="refused")]
    assert codes == ["forbidden", "csrf", "forbidden"]


def test_a_bad_body_is_a_400_that_names_the_cause(gateway, admin):
    agent = gateway.agent()
    for body, why in [
        (AGENT | {"dryrun": True}, "'dryrun' is not a field"),
        ({"kind": "everything"}, "kind"),
        ({"kind": "agent"}, "name"),
        ({"kind": "agent", "name": "nobody"}, "No agent is named"),
        ({"kind": "operator", "name": "admin"}, "without an admin"),
        ([], "Expected a dictionary"),
    ]:
        answer = post(admin, "revocations", body)
        assert (answer.status_code, why in answer.json()["reason"]) == (400, True), answer.json()
    assert works(agent)


def test_the_schema_offers_these_routes_to_browser_sign_ins_only(admin):
    paths = admin.get("/api/v1/schema/", {"format": "json"}).json()["paths"]
    for path in ("/api/v1/revocations/", "/api/v1/restorations/"):
        assert paths[path]["post"]["security"] == [{"browserSession": []}]
