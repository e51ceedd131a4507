"""What the pages say, and what they refuse."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import erasure
from approvals.models import Delegation, Operation, StandingApproval
from gateway.console.inbox import paging
from gateway.identity.models import Membership, User
from tests.support.bank import SECRETS

from .steps import at, pay, set_limit

LISTS = ["/", "/?show=open", "/history/", "/attention/", "/standing/", "/standing/?show=past"]
ACTIONS = ["decide", "run", "cancel", "settle", "undo", "reveal", "edit", "standing"]


def text(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def listed(response):
    return re.findall(r'id="row-(op_\w+)"', response.text)


def approval(gateway, held, **more):
    return {"decision": "approve", "digest": gateway.operation(held.id).digest, **more}


def ran(gateway, held):
    gateway.approve(held.id)
    gateway.settled(held.id)
    return held


def test_a_stranger_is_sent_to_sign_in_and_a_newcomer_is_told_to_ask(gateway, agent, client):
    held = set_limit(agent)
    response = client.get(at(held), SERVER_NAME="127.0.0.1")
    assert response.url == f"/accounts/login/?next={at(held)}"
    newcomer = gateway.client("newcomer").get(at(held))
    assert newcomer.status_code == 403 and "Ask an admin" in text(newcomer)
    assert gateway.client("operator").get("/delegation/").status_code == 403
    assert "no-store" in gateway.client("approver").get(at(held))["Cache-Control"]


def test_anothers_operation_looks_like_a_missing_one_on_every_route(gateway, bank, agent):
    held = pay(agent, 600_000)
    for name in ("teammate", "legal-approver", "outsider"):
        client = gateway.client(name)
        missing = client.get(f"/operations/op_{'0' * (len(held.id) - 3)}/")
        answers = [client.get(at(held)), client.get(at(held) + "live/")]
        answers += [
            client.post(f"{at(held)}{action}/", approval(gateway, held, ran="yes"))
            for action in ACTIONS
        ]
        assert {(each.status_code, each.text) for each in answers} == {(404, missing.text)}
        assert not any(listed(client.get(path)) for path in [*LISTS, f"/history/?q={held.id}"])
    assert gateway.operation(held.id).status == "pending" and not bank.effects()


def test_a_refused_decision_says_why_keeps_the_comment_and_changes_nothing(gateway, bank, agent):
    held = set_limit(agent)
    url, form = at(held) + "decide/", approval(gateway, held, comment="Looks </textarea> right")
    approver = gateway.client("approver")

    wrong = approver.post(url, {**form, "digest": "0" * 64})
    assert wrong.status_code == 409 and "Nothing was recorded" in text(wrong)
    assert "Looks &lt;/textarea&gt; right</textarea>" in wrong.text
    assert approver.post(url, {**form, "comment": "\0"}).status_code == 400
    assert approver.get(url, form).url == at(held)
    assert gateway.client("operator").post(url, form).status_code == 403
    assert gateway.client("admin").post(url, form).status_code == 403
    forged = gateway.client("approver", enforce_csrf_checks=True).post(url, form)
    assert forged.status_code == 403 and "That form has expired" in text(forged)

    assert gateway.operation(held.id).status == "pending" and not bank.effects()
    assert len(gateway.events(kind="refused", operation=held.id, what="decide")) >= 4


def test_a_link_opens_in_the_workspace_that_it_belongs_to(gateway, agent):
    held = set_limit(agent)
    user = User.objects.get(username="approver")
    Membership.objects.create(workspace_id="elsewhere", user=user, roles=["auditor"])
    client = gateway.client("approver")
    client.post("/workspace/", {"workspace": "elsewhere"})
    assert listed(client.get("/history/")) == []

    assert 'value="approve"' in client.get(at(held)).text
    assert listed(client.get("/?workspace=default")) == [held.id]
    assert listed(client.get("/")) == []
    refused = gateway.client("operator").post("/workspace/", {"workspace": "elsewhere"})
    assert refused.status_code == 403


def test_the_inbox_holds_only_what_this_person_can_still_decide(gateway, config, agent):
    gateway.add("both", ["operator", "approver"], ["staff", "finance"])
    own = set_limit(gateway.agent("both"))
    large, voted, small = pay(agent, 600_000), pay(agent, 700_000), pay(agent)
    gateway.approve(voted.id, "both")
    both = gateway.client("both")

    assert listed(both.get("/")) == [large.id, small.id]
    assert listed(gateway.client("legal-approver").get("/")) == [own.id, small.id]
    assert both.get(f"/next/?after={small.id}").url == at(large)
    gateway.apply({**config, "self_approval": True})
    assert set_limit(gateway.agent("both"), 6).id in listed(both.get("/"))


def test_a_stale_approval_and_a_mismatch_show_both_sides(gateway, bank, agent):
    stale = set_limit(agent, 5)
    bank.change_limit("acme-1", 77)
    ran(gateway, stale)
    bank.fault("set_limit", "do_other")
    mismatch = ran(gateway, set_limit(agent, 5, "acme-2"))
    client = gateway.client("approver")

    assert "As shown Found later limit 1000 77" in text(client.get(at(stale)))
    assert "Expected Observed limit 5 6" in text(client.get(at(mismatch)))
    assert listed(client.get("/attention/")) == [mismatch.id]


def test_what_should_give_an_approver_pause_is_said(gateway, bank, config):
    del config["targets"]["bank"]["tools"]["close_account"]
    config["grants"][0]["resources"] = ["*"]
    gateway.install(config, SECRETS)
    agent, client = gateway.agent(), gateway.client("approver")

    def page(held):
        return text(client.get(at(held)))

    ran(gateway, pay(agent, 100))
    assert "near-identical operation already ran" in page(pay(agent, 101))
    assert "Possible duplicate" in page(pay(agent, 101, counterseal_key="again"))
    assert "Not verifiable" in page(agent.call("bank_close_account", account="acme-9"))
    bank.fault("set_limit", "drop_request")
    ran(gateway, set_limit(agent))
    assert "Another operation on this resource may have run" in page(set_limit(agent, 6))
    bank.fault("get_account", "error_before", times=1000)
    assert "could not be read, so there is no preview" in page(set_limit(agent, 7, "acme-2"))


def test_a_deletion_shows_what_will_be_lost(gateway, agent):
    held = agent.call("bank_close_account", account="acme-1")
    assert "exists true false limit 1000 not set" in text(gateway.client("approver").get(at(held)))


def test_a_sensitive_value_is_shown_only_when_an_approver_reveals_it(gateway, agent):
    held = agent.call("bank_create_note", account="acme-1", text="pin 4921-secret")
    client = gateway.client("approver")
    terms = approval(gateway, held, max_uses=2, until=f"{gateway.operation(held.id).expires_at:%F}")
    assert client.post(at(held) + "standing/", terms).status_code == 302
    assert StandingApproval.objects.get().status == "active"
    for path in [*LISTS, *(at(held) + tail for tail in ("", "edit/", "standing/", "reveal/"))]:
        assert "4921-secret" not in client.get(path, follow=True).text
    assert listed(client.get("/history/?q=4921-secret")) == []
    admin = gateway.client("admin").post(at(held) + "reveal/", follow=True)
    assert "4921-secret" not in admin.text

    assert "4921-secret" in client.post(at(held) + "reveal/").text
    assert len(gateway.events(kind="operation.revealed")) == 1


def test_an_erased_operation_still_has_its_page_and_its_row(gateway, agent):
    held = pay(agent, to="Jane Doe")
    client = gateway.client("approver")
    terms = {"max_uses": 2, "total": 5, "until": f"{gateway.operation(held.id).expires_at:%F}"}
    client.post(at(held) + "standing/", approval(gateway, held, approve="on", **terms))
    gateway.settled(held.id)

    assert erasure.erase("default", Operation.objects.all(), actor="host") == 1

    assert "Its content has been erased" in text(client.get(at(held)))
    for path in [*LISTS, at(held), "/history/?q=pay"]:
        response = client.get(path)
        assert response.status_code == 200 and "Jane" not in response.text


def test_a_batch_refuses_a_destructive_request_and_a_changed_digest(gateway, bank, agent):
    good, changed = set_limit(agent), set_limit(agent, 6, "acme-2")
    closing = [agent.call("bank_close_account", account=f"acme-{n}") for n in (3, 4)]
    client = gateway.client("approver")
    assert client.get("/").text.count("together") == 1
    chosen = [f"{each.id}:{gateway.operation(each.id).digest}" for each in (good, *closing)]

    form = {"decision": "approve", "chosen": [*chosen, f"{changed.id}:{'0' * 64}"]}
    said = text(client.post("/batch/", form, follow=True))

    assert "You approved 1 request." in said and "decided on its own page" in said
    gateway.settled(good.id)
    assert {gateway.operation(each.id).status for each in (changed, *closing)} == {"pending"}
    assert len(bank.effects()) == 1


def batch_of(held):
    return "/batch/?" + "&".join(f"id={each.id}" for each in held)


@pytest.mark.parametrize("own", [False, True])
def test_a_batch_takes_the_same_queries_whatever_its_size(gateway, config, own):
    gateway.install({**config, "self_approval": own}, SECRETS)
    Membership.objects.filter(user__username="operator").update(roles=["approver", "operator"])
    held = [set_limit(gateway.agent(), 5 + n, f"acme-{n % 4 + 1}") for n in range(8)]
    client = gateway.client("operator" if own else "approver")

    def queries(size):
        with CaptureQueriesContext(connection) as made:
            assert len(client.get(batch_of(held[:size])).context["items"]) == size
        return len(made)

    queries(2)
    assert queries(8) == queries(2)


def test_each_request_of_a_batch_has_its_own_warnings_and_votes(gateway, bank, agent):
    def payment(account, to, cents=600_000):
        return agent.call("bank_send_payment", account=account, to=to, cents=cents)

    ran, lost = payment("acme-1", "Roofer", 5), payment("acme-2", "Plumber", 5)
    gateway.approve(ran.id)
    gateway.settled(ran.id)
    bank.fault("send_payment", "drop_request")
    gateway.approve(lost.id)
    gateway.settled(lost.id, "unknown")
    held = [payment(f"acme-{n}", "Roofer") for n in (1, 2, 3)]
    gateway.approve(held[2].id, by="second-approver")

    items = gateway.client("approver").get(batch_of(held)).context["items"]

    assert [item.around.near_identical for item in items] == [
        (gateway.operation(ran.id), ["cents"]),
        None,
        None,
    ]
    assert [item.review.unknown_on_resource for item in items] == [[], [lost.id], []]
    assert [item.review.needed[0].have for item in items] == [[], [], ["second-approver"]]
    assert [item.routine for item in items] == [False, False, True]


def test_an_editor_who_changes_a_payment_cannot_approve_it_too(gateway, bank, agent):
    held = pay(agent)
    client = gateway.client("approver")
    fields = client.get(at(held) + "edit/").context["form"].places
    [to] = [name for name, place in fields.items() if place == ("to",)]
    form = approval(gateway, held, then="approve", **{to: "My cousin"})

    assert "Someone else must approve" in text(client.post(at(held) + "edit/", form, follow=True))
    assert listed(client.get("/")) == []
    late = gateway.client("second-approver").post(at(held) + "edit/", form, follow=True)
    assert "no longer as it was shown" in text(late)
    assert gateway.operation(held.id).revision == 2 and not bank.effects()


def test_a_standing_approval_waits_for_the_same_quorum(gateway, agent):
    held = pay(agent, 600_000)
    terms = {"max_uses": 2, "total": 9000, "until": f"{gateway.operation(held.id).expires_at:%F}"}
    gateway.client("approver").post(at(held) + "standing/", approval(gateway, held, **terms))
    proposal, second = StandingApproval.objects.get(), gateway.client("second-approver")
    assert (proposal.status, proposal.max_amount_minor) == ("proposed", 900_000)
    assert "waits for your endorsement" in text(second.get("/"))

    second.post(f"/standing/{proposal.pk}/endorse/")

    assert StandingApproval.objects.get().status == "active"


@pytest.mark.parametrize("query", ["", "q=pay"])
def test_paging_gives_every_row_once_even_when_times_are_equal(gateway, agent, monkeypatch, query):
    monkeypatch.setattr(paging, "SIZE", 2)
    monkeypatch.setattr(paging, "MOST_SEARCHED", 4)
    paid = [pay(agent, cents).id for cents in range(1, 6)]
    others = [set_limit(agent, limit).id for limit in range(4)]
    Operation.objects.update(created_at=gateway.operation(paid[0]).created_at)
    client, seen, link = gateway.client("auditor"), [], [f"?{query}"]

    while link:
        response = client.get("/history/" + html.unescape(link[0]))
        seen += listed(response)
        link = re.findall(r'rel="next" href="([^"]+)"', response.text)

    assert sorted(seen) == sorted(paid if query else paid + others)


def test_bad_input_gets_an_answer_and_changes_nothing(gateway, agent):
    held = pay(agent)
    client = gateway.client("approver")
    client.cookies["zone"] = "../../nowhere"
    for path, status in {
        "/?after=nonsense": 400,
        "/?after=99999999999999999.x": 200,
        "/history/?q=%00&since=0001-01-01&until=9999-12-31&status=x&tool=%00": 200,
        "/operations/%00/": 404,
        "/next/?after=%00": 302,
        "/batch/?id=%00&id=x": 302,
        "/batch/?" + "id=x&" * 26: 400,
    }.items():
        assert client.get(path).status_code == status, path
    terms = approval(gateway, held, max_uses=1, total=1, until="2999-01-01")
    for path, form, status in [
        (at(held) + "standing/", terms, 400),
        (at(held) + "standing/", {**terms, "total": "1.001", "a1": "range", "a2": "one_of"}, 400),
        (at(held) + "edit/", {**terms, "value0": "\0", "value1": "NaN", "value2": "NaN"}, 400),
        (at(held) + "edit/", terms, 400),
        (at(held) + "settle/", {}, 302),
        ("/batch/", {"chosen": "\0", "decision": "approve"}, 302),
        ("/delegation/", {"to": "nobody", "first": "x", "last": "9999-12-31"}, 400),
        (f"/delegation/{10**30}/end/", {}, 302),
        ("/standing/none/revoke/", {}, 302),
    ]:
        assert client.post(path, form).status_code == status, path
    assert not StandingApproval.objects.exists() and not Delegation.objects.exists()
    assert gateway.operation(held.id).revision == 1
