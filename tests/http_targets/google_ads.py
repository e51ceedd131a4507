"""A stand-in for Google Ads and its token endpoint, on loopback.

Every request is parsed, and every reply written, by Google's own protobuf types. What it does
with them follows the comments in those types; it is no evidence of what the live service does.
"""

import copy
import itertools
import json
import re
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.ads.googleads.v26.errors.types.errors import GoogleAdsFailure
from google.ads.googleads.v26.services.types import campaign_budget_service as budgets
from google.ads.googleads.v26.services.types import campaign_service as campaigns
from google.ads.googleads.v26.services.types import google_ads_service as ads
from google.protobuf import json_format
from google.protobuf.field_mask_pb2 import FieldMask

from .loopback import Loopback

SCOPE = "https://www.googleapis.com/auth/adwords"
CUSTOMER, YEN_CUSTOMER = "1234567890", "5550001111"
PAGE_SIZE = 2
Row = ads.GoogleAdsRow.pb()
REQUESTS = {
    "googleAds:search": ads.SearchGoogleAdsRequest.pb(),
    "googleAds:mutate": ads.MutateGoogleAdsRequest.pb(),
    "campaigns:mutate": campaigns.MutateCampaignsRequest.pb(),
    "campaignBudgets:mutate": budgets.MutateCampaignBudgetsRequest.pb(),
}
_KINDS = {"campaigns": "campaign", "campaignBudgets": "campaign_budget"}
_KEY = rsa.generate_private_key(65537, 2048)


class Refused(Exception):
    pass


def campaign(id, customer=CUSTOMER):
    return f"customers/{customer}/campaigns/{id}"


def budget(id, customer=CUSTOMER):
    return f"customers/{customer}/campaignBudgets/{id}"


def status_of(message):
    return (
        message.DESCRIPTOR.fields_by_name["status"].enum_type.values_by_number[message.status].name
    )


def _check_path(path, message):
    for name in path.split("."):
        if not message or (field := message.fields_by_name.get(name)) is None:
            raise Refused("fieldMaskError", "FIELD_NOT_FOUND")
        message = None if field.is_repeated else field.message_type
    if message and message.fields:
        raise Refused("fieldMaskError", "FIELD_HAS_SUBFIELDS")


class GoogleAds(Loopback):
    def __init__(self):
        super().__init__()
        self.currencies = {CUSTOMER: "EUR", YEN_CUSTOMER: "JPY"}
        self.things = {}
        self._ids = itertools.count(100)
        self._add(budget(1), name="Shared", amountMicros=50_000_000)
        self._add(budget(2), name="Idle", amountMicros=10_000_000)
        self._add(campaign(11), name="Brand", campaignBudget=budget(1))
        self._add(campaign(12), name="Spring", campaignBudget=budget(1), status="PAUSED")
        self._add(campaign(13), name="Winter", campaignBudget=budget(2), status="PAUSED")
        yen = budget(3, YEN_CUSTOMER)
        self._add(yen, name="Tokyo", amountMicros=5000_000_000)
        self._add(campaign(14, YEN_CUSTOMER), name="Sakura", campaignBudget=yen, status="PAUSED")

    @property
    def mutates(self):
        return [seen for seen in self._mutates if not seen.json.get("validateOnly")]

    @property
    def dry_runs(self):
        return [seen for seen in self._mutates if seen.json.get("validateOnly")]

    @property
    def _mutates(self):
        return [seen for seen in self.seen if seen.path.endswith(":mutate")]

    def named(self, name):
        return [thing for thing in self.things.values() if thing.name == name]

    def key_file(self):
        pem = _KEY.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        return json.dumps(
            {
                "type": "service_account",
                "client_email": "ads@project.example",
                "private_key_id": "1",
                "private_key": pem.decode(),
                "token_uri": f"{self.url}/token",
            }
        )

    def answer(self, seen):
        if seen.path == "/token":
            assertion = dict(parse_qsl(seen.data.decode()))["assertion"]
            claims = jwt.decode(
                assertion, _KEY.public_key(), ["RS256"], audience=f"{self.url}/token"
            )
            assert claims["scope"] == SCOPE
            return 200, {
                "access_token": "stand-in-token",
                "token_type": "Bearer",
                "expires_in": 3600,
            }
        if seen.headers["authorization"] != "Bearer stand-in-token":
            return 401, {}
        route = re.fullmatch(r"/v26/customers/(\d+)/(\w+:\w+)", seen.path)
        if not route or route[2] not in REQUESTS or route[1] not in self.currencies:
            return 404, {}
        try:
            request = json_format.Parse(seen.data, REQUESTS[route[2]]())
            run = self._search if route[2] == "googleAds:search" else self._mutate
            return 200, json_format.MessageToDict(
                run(route[1], route[2].partition(":")[0], request)
            )
        except json_format.ParseError as error:
            return 400, {
                "error": {"code": 400, "message": str(error), "status": "INVALID_ARGUMENT"}
            }
        except Refused as refusal:
            failure = {"errors": [{"errorCode": dict([refusal.args])}]}
            detail = json_format.MessageToDict(
                json_format.ParseDict(failure, GoogleAdsFailure.pb()())
            )
            return 400, {"error": {"code": 400, "status": "INVALID_ARGUMENT", "details": [detail]}}

    def _add(self, resource_name, **fields):
        kind = _KINDS[resource_name.split("/")[2]]
        fields = {
            "resourceName": resource_name,
            "id": resource_name.split("/")[3],
            "status": 2,
        } | fields
        self.things[resource_name] = json_format.ParseDict(fields, getattr(Row(), kind))

    def _search(self, customer, _, request):
        if request.page_size:
            raise Refused("requestError", "PAGE_SIZE_NOT_SUPPORTED")
        query = re.fullmatch(
            r"SELECT (.+) FROM (\w+)( WHERE \2.status != 'REMOVED')?", request.query
        )
        mask = query and FieldMask(paths=query[1].split(", "))
        if not mask or not mask.IsValidForDescriptor(Row.DESCRIPTOR):
            raise Refused("queryError", "UNRECOGNIZED_FIELD")
        rows = [
            Row(**{query[2]: thing})
            for name, thing in self.things.items()
            if name.split("/")[1] == customer and _KINDS[name.split("/")[2]] == query[2]
            if not (query[3] and status_of(thing) == "REMOVED")
        ]
        if query[2] == "customer":
            rows = [Row(customer={"currency_code": self.currencies[customer]})]
        start = int(request.page_token or 0)
        reply = ads.SearchGoogleAdsResponse.pb()(field_mask=mask)
        for row in rows[start : start + PAGE_SIZE]:
            mask.MergeMessage(row, reply.results.add())
        if start + PAGE_SIZE < len(rows):
            reply.next_page_token = str(start + PAGE_SIZE)
        return reply

    def _mutate(self, customer, service, request):
        things, temporary = copy.deepcopy(self.things), {}
        if service == "googleAds":
            reply = ads.MutateGoogleAdsResponse.pb()()
            for wrapper in request.mutate_operations:
                kind = wrapper.WhichOneof("operation").removesuffix("_operation")
                operation = getattr(wrapper, f"{kind}_operation")
                result = getattr(reply.mutate_operation_responses.add(), f"{kind}_result")
                result.resource_name = self._apply(things, temporary, customer, kind, operation)
        else:
            module = (
                campaigns.MutateCampaignsResponse
                if service == "campaigns"
                else budgets.MutateCampaignBudgetsResponse
            )
            reply = module.pb()()
            for operation in request.operations:
                name = self._apply(things, temporary, customer, _KINDS[service], operation)
                reply.results.add(resource_name=name)
        if request.validate_only:
            return type(reply)()
        self.things = things
        return reply

    def _apply(self, things, temporary, customer, kind, operation):
        verb = operation.WhichOneof("operation")
        if kind not in _KINDS.values():
            return f"customers/{customer}/others/1"
        if verb == "create":
            new = copy.deepcopy(operation.create)
            new.id = next(self._ids)
            name = (campaign if kind == "campaign" else budget)(new.id, customer)
            temporary[new.resource_name], new.resource_name = name, name
            new.status = new.status or 2  # ENABLED, for both kinds
            if kind == "campaign":
                if not (new.name and new.advertising_channel_type):
                    raise Refused("fieldError", "REQUIRED")
                new.campaign_budget = temporary.get(new.campaign_budget, new.campaign_budget)
            things[name] = new
            return name
        name = operation.remove or operation.update.resource_name
        if name not in things:
            raise Refused("mutateError", "RESOURCE_NOT_FOUND")
        if verb == "remove":
            things[name].status = "REMOVED"
        else:
            for path in operation.update_mask.paths:
                _check_path(path, operation.update.DESCRIPTOR)
            operation.update_mask.MergeMessage(operation.update, things[name])
        return name
