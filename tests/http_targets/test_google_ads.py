"""The Google Ads pack through the gateway, against the stand-in."""

import pytest

pytest.importorskip("google.ads.googleads.v26", reason="google-ads is not installed")

from gateway.connectors.http import connector
from gateway.operations.setup import secrets
from gateway.operations.upstream import pinning

from .google_ads import CUSTOMER, SCOPE, YEN_CUSTOMER, GoogleAds, budget, campaign, status_of
from .steps import approved, install, payload, undo

NEW = {"name": "Autumn", "advertisingChannelType": "SEARCH", "campaignBudget": budget(2)}


@pytest.fixture
def ads():
    with GoogleAds() as running:
        yield running


def connect(gateway, ads, resources=(CUSTOMER,), tools=None, **more):
    auth = {"google_service_account": {"key": {"secret": "key"}, "scopes": [SCOPE]}}
    target = ads.target(pack="google-ads", raw=True, auth=auth, headers={"login-customer-id": 99})
    target["tools"] = tools or {}
    return install(
        gateway, "ads", target, resources=resources, secrets={"key": ads.key_file()}, **more
    )


@pytest.fixture
def agent(gateway, ads):
    return connect(gateway, ads)


def mutate(agent, kind, *operations, customer=CUSTOMER):
    return agent.call(f"ads_mutate_{kind}", customer_id=customer, body={"operations": operations})


def update(name, **fields):
    return {"update": {"resourceName": name} | fields}


def judged(gateway, held):
    operation = gateway.operation(held.id)
    return operation.klass, operation.amount_minor, operation.currency


def test_a_report_is_a_paged_read_of_a_granted_customer(agent, ads):
    body = {"query": "SELECT campaign.name FROM campaign"}
    first = agent.call("ads_search", customer_id="123-456-7890", body=body).data
    paged = body | {"page_token": first["nextPageToken"]}
    second = agent.call("ads_search", customer_id=CUSTOMER, body=paged).data
    names = [row["campaign"]["name"] for row in first["results"] + second["results"]]
    assert names == ["Brand", "Spring", "Winter"]
    assert ads.seen[-1].headers["login-customer-id"] == "99"

    asked = len(ads.seen)
    assert agent.call("ads_search", customer_id=YEN_CUSTOMER, body=body).code == "forbidden"
    remove = {"remove": campaign(14, YEN_CUSTOMER)}
    assert mutate(agent, "campaigns", remove).code == "forbidden"
    assert mutate(agent, "campaigns", remove, customer=YEN_CUSTOMER).code == "forbidden"
    assert len(ads.seen) == asked


def test_a_campaign_with_no_status_is_created_paused(gateway, agent, ads):
    held = mutate(agent, "campaigns", {"create": NEW})
    assert judged(gateway, held) == ("write", None, "")
    assert approved(gateway, held)["status"] == "verified"
    assert [status_of(made) for made in ads.named("Autumn")] == ["PAUSED"]


def test_enabling_shows_the_amount_and_who_shares_the_budget(gateway, agent, ads):
    held = mutate(agent, "campaigns", update(campaign(12), status="ENABLED"))
    card = payload(gateway, held).card
    assert judged(gateway, held) == ("operate", 5000, "EUR")
    assert card["summary"] == f'Enable the campaign "Spring" in Google Ads account {CUSTOMER}'
    assert card["consequence"] == (
        'Ads can spend 50.00 EUR a day from the budget "Shared". '
        "That is an average: a single day can cost twice as much, 100.00 EUR. "
        "Campaigns on that budget: Brand (11, ENABLED), Spring (12, PAUSED)."
    )
    assert approved(gateway, held)["status"] == "verified"
    assert status_of(ads.things[campaign(12)]) == "ENABLED"
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert status_of(ads.things[campaign(12)]) == "PAUSED"


def test_what_a_change_is_depends_on_what_is_live(gateway, ads):
    agent = connect(gateway, ads, [CUSTOMER, YEN_CUSTOMER])
    for kind, operation, expected in [
        ("budgets", update(budget(1), amountMicros="80000000"), ("operate", 8000, "EUR")),
        ("budgets", update(budget(1), amountMicros="20000000"), ("write", None, "")),
        ("budgets", update(budget(2), amountMicros="80000000"), ("write", None, "")),
        ("budgets", update(budget(1), totalAmountMicros="1000000"), ("operate", 100, "EUR")),
        ("campaigns", update(campaign(11), status="PAUSED"), ("write", None, "")),
        ("campaigns", update(campaign(11), campaignBudget=budget(2)), ("operate", 1000, "EUR")),
        ("campaigns", update(campaign(11), endDateTime="2031-01-01"), ("operate", 5000, "EUR")),
        ("campaigns", update(campaign(12), endDateTime="2031-01-01"), ("write", None, "")),
        ("campaigns", update(campaign(11), status="REMOVED"), ("destructive", None, "")),
        ("budgets", {"remove": budget(2)}, ("destructive", None, "")),
    ]:
        assert judged(gateway, mutate(agent, kind, operation)) == expected, operation
    enable = update(campaign(14, YEN_CUSTOMER), status="ENABLED")
    held = mutate(agent, "campaigns", enable, customer=YEN_CUSTOMER)
    assert judged(gateway, held) == ("operate", 5000, "JPY")
    assert not ads.mutates


def test_a_budget_that_goes_live_while_its_raise_waits_makes_it_stale(gateway, agent, ads):
    held = mutate(agent, "budgets", update(budget(2), amountMicros="80000000"))
    ads.things[campaign(13)].status = "ENABLED"
    assert approved(gateway, held)["status"] == "stale"
    assert not ads.mutates


def test_a_budget_is_raised_and_a_campaign_removed(gateway, agent, ads):
    raised = mutate(agent, "budgets", update(budget(1), amount_micros=8e7))
    assert approved(gateway, raised)["status"] == "verified"
    removed = mutate(agent, "campaigns", {"remove": campaign(13)})
    assert approved(gateway, removed)["status"] == "verified"
    assert ads.things[budget(1)].amount_micros == 80_000_000
    assert status_of(ads.things[campaign(13)]) == "REMOVED"


def test_a_raw_mutate_takes_its_highest_class_however_it_is_spelt(gateway, agent, ads):
    new_budget = {"resource_name": budget(-1), "name": "Launch", "amount_micros": 70_000_000}
    new_campaign = {"name": "Launch", "advertising_channel_type": 2, "campaign_budget": budget(-1)}
    operations = [
        {"campaign_budget_operation": {"create": new_budget}},
        {"campaignOperation": {"create": new_campaign | {"status": 2}}},
    ]
    request = {"method": "POST", "path": f"/v26/customers/{CUSTOMER}/googleAds:mutate"}
    request["body"] = {"mutate_operations": operations}
    assert (
        gateway.agent(classes=["read", "write"]).call("ads_request", **request).code == "forbidden"
    )
    held = agent.call("ads_request", **request)
    assert judged(gateway, held) == ("operate", 7000, "EUR")
    assert approved(gateway, held)["status"] == "verified"
    assert [status_of(made) for made in ads.named("Launch")] == ["ENABLED", "ENABLED"]


def test_an_operation_of_another_kind_needs_a_grant_on_everything(gateway, agent, ads):
    body = {"mutateOperations": [{"adGroupOperation": {"create": {"name": "Shoes"}}}]}
    assert agent.call("ads_mutate", customer_id=CUSTOMER, body=body).code == "forbidden"
    held = connect(gateway, ads, ["*"]).call("ads_mutate", customer_id=CUSTOMER, body=body)
    assert judged(gateway, held)[0] == "destructive"
    assert approved(gateway, held)["status"] == "unverified"


def test_a_rule_on_an_action_holds_for_every_tool(gateway, ads):
    when = '"remove campaign" in ads_actions(tool, args)'
    agent = connect(gateway, ads, rules=[{"name": "keep", "when": when, "then": "deny"}])
    assert mutate(agent, "campaigns", {"remove": campaign(13)}).code == "policy_denied"
    body = {"mutateOperations": [{"campaignOperation": update(campaign(13), status=4)}]}
    assert agent.call("ads_mutate", customer_id=CUSTOMER, body=body).code == "policy_denied"
    assert mutate(agent, "budgets", {"remove": budget(2)}).status == "pending"


def test_a_budget_whose_reply_is_lost_is_found_by_its_name(gateway, agent, ads):
    ads.lose_reply_to = lambda seen: seen.path.endswith(":mutate")
    held = mutate(agent, "budgets", {"create": {"name": "Launch", "amountMicros": "70000000"}})
    approved(gateway, held, "verified")
    assert len(ads.mutates) == len(ads.named("Launch")) == 1


def test_googles_refusal_reaches_the_agent_without_a_dry_run_too(gateway, ads):
    agent = connect(gateway, ads, tools={"mutate_campaigns": {"rehearse": None}})
    held = mutate(agent, "campaigns", update(campaign(404), status="ENABLED"))
    assert "has no campaign 404" in payload(gateway, held).card["consequence"]
    ended = approved(gateway, held)
    assert ended["status"] == "failed"
    assert "RESOURCE_NOT_FOUND" in ended["result"]["content"][0]["text"]


def test_a_total_budget_is_not_said_to_double(gateway, agent):
    held = mutate(agent, "budgets", update(budget(1), totalAmountMicros="1000000"))

    assert "twice" not in payload(gateway, held).card["consequence"]


@pytest.mark.parametrize(
    ("fields", "mask", "sent"),
    [
        ({"maximize_conversions": {}}, None, "maximizeConversions.targetCpaMicros"),
        (
            {"maximizeConversions": {}},
            "maximize_conversions",
            "maximizeConversions.targetCpaMicros",
        ),
        ({"targetSpend": {}}, "targetSpend.targetSpendMicros", "targetSpend.targetSpendMicros"),
        ({"targetRoas": {"targetRoas": 2}}, "targetRoas", "targetRoas.targetRoas"),
        ({"manualCpm": {}}, None, "manualCpm"),
    ],
)
def test_a_mask_names_subfields(gateway, agent, ads, fields, mask, sent):
    held = mutate(agent, "campaigns", update(campaign(12), **fields) | {"updateMask": mask})

    assert approved(gateway, held)["status"] == "unverified"
    assert [each.json["operations"][0]["updateMask"] for each in ads.mutates] == [sent]


def test_a_subfield_that_the_mask_would_drop_is_refused(agent, ads):
    bids = {"targetCpaMicros": "5", "cpcBidCeilingMicros": "9"}
    partly = update(campaign(12), targetCpa=bids) | {"updateMask": "targetCpa.targetCpaMicros"}

    assert "cpcBidCeilingMicros: is not in updateMask" in mutate(agent, "campaigns", partly).text
    assert "give a field" in mutate(agent, "campaigns", update(campaign(12), targetCpa={})).text
    assert not ads.seen


def test_google_validates_a_mutate_before_anybody_is_asked(gateway, agent, ads):
    refused = mutate(agent, "campaigns", {"create": {"name": "Autumn"}})
    assert (refused.code, refused.id) == ("invalid_arguments", None)
    assert "REQUIRED" in refused.text

    body = {"operations": [{"create": NEW}], "validate_only": False}
    held = agent.call("ads_mutate_campaigns", customer_id=CUSTOMER, body=body)
    assert (len(ads.dry_runs), ads.mutates, ads.named("Autumn")) == (2, [], [])
    assert approved(gateway, held)["status"] == "verified"
    assert len(ads.named("Autumn")) == 1


def test_an_account_pinned_before_dry_runs_gets_them_with_its_next_review(
    gateway, ads, monkeypatch
):
    with monkeypatch.context() as first_release:
        first_release.setattr(connector, "IMPORTERS", {1: connector.IMPORTERS[1]})
        agent = connect(gateway, ads)
        held = mutate(agent, "campaigns", update(campaign(12), status="ENABLED"))
    # Another secret gives new connectors, as a restart would.
    secrets.store("default", "key", ads.key_file(), actor="host")

    state = pinning.refresh("default", "ads")

    assert state.has_newer_definitions and not state.suspended_at
    assert approved(gateway, held)["status"] == "verified"
    assert not ads.dry_runs
    gateway.pin("ads")
    assert mutate(agent, "campaigns", {"remove": campaign(13)}).status == "pending"
    assert len(ads.dry_runs) == 1
