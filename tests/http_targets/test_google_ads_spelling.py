"""The pack's reading of a mutate, against the reading of Google's own protobuf types."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway import packs
from gateway.config import safeyaml
from gateway.packs import google_ads
from gateway.packs.google_ads.money import Amount

pytest.importorskip("google.ads.googleads.v26", reason="google-ads is not installed")

from google.protobuf import json_format

from .google_ads import CUSTOMER, REQUESTS, YEN_CUSTOMER, budget, campaign, status_of

BEFORE = {
    "currency": "EUR",
    "campaign 12: status": "PAUSED",
    "campaign 12: budget": "1",
    "budget 1: amount": "50.00 EUR a day",
    "budget 1: campaigns": ["Brand (11, ENABLED)", "Spring (12, PAUSED)"],
}


def prepared(tool, body, customer=CUSTOMER):
    arguments = {"customer_id": customer, "body": body}
    return packs.prepare("google-ads", tool, arguments, packs.Context((), ()))


def field(*spellings, values):
    return st.builds(lambda name, value: {name: value}, st.sampled_from(spellings), values)


def merged(*parts):
    return st.tuples(*parts).map(lambda found: {k: v for part in found for k, v in part.items()})


STATUS = st.just({}) | field(
    "status",
    values=st.sampled_from(
        ["ENABLED", "PAUSED", "REMOVED", "UNSPECIFIED", 0, 2, 3, 4, "2", "3", 2.0, None]
    ),
)
MICROS = field(
    "amountMicros",
    "amount_micros",
    values=st.sampled_from(
        [40_000_000, "40000000", 6e7, "6e7", "60000000", "50000001", 50_000_000]
    ),
)


def update(name, fields, mask):
    named = field("resourceName", "resource_name", values=st.just(name))
    masked = field("updateMask", "update_mask", values=st.just(mask))
    return merged(field("update", values=merged(named, fields)), masked)


NEW = merged(
    st.just({"name": "New"}),
    STATUS,
    field("campaignBudget", "campaign_budget", values=st.just(budget(1))),
)
CAMPAIGN = (
    field("create", values=NEW)
    | update(campaign(12), STATUS, "status")
    | st.just({"remove": campaign(12)})
)
OPERATION = field("campaignOperation", "campaign_operation", values=CAMPAIGN) | field(
    "campaignBudgetOperation",
    "campaign_budget_operation",
    values=update(budget(1), MICROS, "amountMicros"),
)
MUTATE = field(
    "mutateOperations", "mutate_operations", values=st.lists(OPERATION, min_size=1, max_size=3)
)


def class_as_google_reads_it(body, *, no_status):
    found = {"write"}
    for wrapper in json_format.ParseDict(body, REQUESTS["googleAds:mutate"]()).mutate_operations:
        if wrapper.HasField("campaign_budget_operation"):
            raised = wrapper.campaign_budget_operation.update.amount_micros > 50_000_000
            found.add("operate" if raised else "write")
        elif (verb := wrapper.campaign_operation.WhichOneof("operation")) == "remove":
            found.add("destructive")
        else:
            status = status_of(getattr(wrapper.campaign_operation, verb))
            classes = {"ENABLED": "operate", "PAUSED": "write", "REMOVED": "destructive"}
            found.add(classes[no_status if status == "UNSPECIFIED" else status])
    return max(found, key=["write", "operate", "destructive"].index)


@settings(max_examples=200)
@given(MUTATE)
def test_a_mutate_takes_the_highest_class_that_googles_parser_finds_in_it(body):
    try:
        arguments = prepared("mutate", body)
    except packs.Unacceptable as refusal:
        assert any(cause in str(refusal) for cause in ("two operations", ".update.status"))
        return
    ours = google_ads.ads_class("mutate", arguments, BEFORE)
    assert ours == class_as_google_reads_it(arguments["body"], no_status="ENABLED")
    assert ours == class_as_google_reads_it(body, no_status="PAUSED")
    assert prepared("mutate", arguments["body"]) == arguments


def updating(mask=None, **fields):
    return {"update": {"resourceName": campaign(12)} | fields, "updateMask": mask}


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (updating("name", name="A", status="ENABLED"), "not in updateMask"),
        (updating("status,name", name="A"), "has no value"),
        (updating("*", status="PAUSED"), "not the name of a field"),
        (updating("status", status="PAUSED", Status="ENABLED"), "not the name of a field"),
        (updating(status="UNKNOWN"), "must be ENABLED"),
        (updating(status=True), "must be ENABLED"),
        (updating(status="PAUSED", resource_name=campaign(11)), "given twice"),
        (updating(status="PAUSED") | {"remove": campaign(11)}, "exactly one"),
        ({"remove": campaign(14, YEN_CUSTOMER)}, "another customer"),
        (updating(campaignBudget=budget(3, YEN_CUSTOMER)), "another customer"),
        ({"remove": campaign("012")}, "resource name"),
        ("remove", "must be an object"),
    ],
)
def test_an_operation_that_is_open_to_two_readings_is_refused(operation, cause):
    with pytest.raises(packs.Unacceptable, match=cause):
        prepared("mutate_campaigns", {"operations": [operation]})


def test_the_body_cannot_name_another_customer_than_the_path():
    query = {"query": "SELECT customer.id FROM customer"}
    assert prepared("search", query | {"customer_id": CUSTOMER}, "123-456-7890")["body"] == query
    with pytest.raises(packs.OffLimits):
        prepared("search", query | {"customer_id": YEN_CUSTOMER})


@pytest.mark.parametrize(
    ("micros", "currency", "shown", "minor"),
    [
        (1_234_500_000, "EUR", "1,234.50 EUR a day", 123_450),
        (10_001, "USD", "0.010001 USD a day", 2),
        (5_000_000_000, "JPY", "5,000 JPY a day", 5000),
        (1_500_000, "KWD", "1.500 KWD a day", 1500),
    ],
)
def test_an_amount_is_exact_in_its_currency(micros, currency, shown, minor):
    amount = Amount.of({"amountMicros": str(micros)}, currency)
    assert (str(amount), amount.minor, Amount.parse(shown)) == (shown, minor, amount)


def test_every_field_in_the_packs_document_is_one_of_googles():
    root = safeyaml.load(google_ads.OPENAPI.read_text())

    def check(schema, message):
        if "$ref" in schema:
            schema = root["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        inner = [*schema.get("allOf", ()), *([schema["items"]] if "items" in schema else [])]
        count = sum(check(part, message) for part in inner)
        for name, part in schema.get("properties", {}).items():
            count += 1 + check(part, message.fields_by_camelcase_name[name].message_type)
        return count

    for path, item in root["paths"].items():
        schema = item["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert check(schema, REQUESTS[path.rpartition("/")[2]].DESCRIPTOR) >= 4
