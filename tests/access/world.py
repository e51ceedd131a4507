"""A workspace with one of everything, and the visitors who try their luck on it."""

import itertools
import re
from datetime import timedelta

from django.apps import apps
from django.test import Client
from django.utils import timezone

from approvals.models import Operation
from gateway.catalog import rulebook
from gateway.console.admin.grants import key_of
from gateway.identity import credentials
from gateway.identity.models import ROLES, Token, User, Workspace
from gateway.oauth import invitations
from gateway.operations.actions import delegations, standing
from gateway.operations.control import revocation
from gateway.operations.execution import worker
from gateway.operations.setup import configuration, secrets
from tests.signin.helpers import OAuthClient
from tests.support.bank import SECRETS

# `operator` owns the operations and tokens, and `teammate` is another operator. `newcomer` has no
# role. `outsider` has every role in another workspace.
PEOPLE = ["outsider", "newcomer", "operator", "teammate", "approver", "admin", "auditor"]
# `agent` is the operator's token. `chief's agent` is the token of someone who has every role.
VISITORS = ["anonymous", *PEOPLE, "agent", "chief's agent"]
# What merely asking may change.
BOOKKEEPING = {"last_used_at", "minute", "calls", "checked_at"}


class World:
    """Each method that names a thing makes a new one, and gives the values that routes ask for."""

    def __init__(self, gateway, bank):
        self.gateway, self.bank, self._numbers = gateway, bank, itertools.count(1)
        self.policy = bank.configuration()
        self.policy["rules"] = [
            {"name": "slow", "when": self._on("slow"), "then": "approve", "release": "requester"},
            {"name": "pair", "when": self._on("pair"), "then": "approve", "quorum": 2},
        ]
        gateway.install(self.policy, SECRETS)
        gateway.add("chief", ROLES, ["staff", "finance"])
        # Nothing runs by itself, so that every change is some request's.
        gateway.worker.close()
        self.agent = gateway.agent()
        self.ran(), self.proposal(), self.unknown(), self.invitation(), self.delegation()
        self.browsers = {name: self.browser(name) for name in VISITORS}

    @staticmethod
    def _on(word):
        return f'resources.exists(r, r.startsWith("acme-{word}"))'

    def browser(self, name):
        if name in PEOPLE:
            return self.gateway.client(name)
        tokens = {"agent": self.agent.token, "chief's agent": self.gateway.agent("chief").token}
        headers = {"Authorization": f"Bearer {tokens[name]}"} if name in tokens else {}
        return Client(SERVER_NAME="127.0.0.1", headers=headers)

    def state(self):
        """Every row of the workspace but its audit, its people's passwords, and the target."""
        rows = {
            "workspace": list(Workspace.objects.filter(name="default").values()),
            "passwords": set(User.objects.values_list("id", "password")),
            "target": self.bank.effects(),
        }
        for model in apps.get_models():
            fields = [field.name for field in model._meta.concrete_fields]
            if "workspace" in fields and model._meta.app_label != "audit":
                ours = model.objects.filter(workspace="default").order_by("pk")
                rows[model.__name__] = list(ours.values_list(*sorted({*fields} - BOOKKEEPING)))
        return rows

    def telltales(self, text):
        """What only a member of the workspace can know."""
        ours = r"\bop_\w{8,}|\btok_\w+|acme-|second-approver|bank-token|set_limit"
        found = set(re.findall(f"{ours}|{re.escape(self.bank.url)}", text))
        theirs = Token.objects.filter(workspace="elsewhere", pk__in=found)
        return found - set(theirs.values_list("pk", flat=True))

    # Things

    def nothing(self):
        return {}

    def pending(self, account="acme-plain"):
        number = next(self._numbers)
        held = self.agent.call("bank_set_limit", account=f"{account}-{number}", limit=number)
        digest = self.gateway.operation(held.id).digest
        return {"operation_id": held.id, "digest": digest, "chosen": f"{held.id}:{digest}"}

    def approved(self):
        made = self.pending("acme-slow")
        self.gateway.approve(made["operation_id"])
        return made | {"handle": self.agent.get(made["operation_id"])["handle"]}

    def ran(self):
        made = self.pending()
        self.gateway.approve(made["operation_id"])
        worker.work(made["operation_id"])
        assert self.gateway.operation(made["operation_id"]).status == "verified"
        return made

    def mismatch(self):
        made = self.ran()
        Operation.objects.filter(pk=made["operation_id"]).update(status="mismatch", code="mismatch")
        return made

    def unknown(self):
        made = self.pending()
        Operation.objects.filter(pk=made["operation_id"]).update(status="unknown", maybe_sent=True)
        return made

    def proposal(self):
        origin = self.pending("acme-pair")
        made = standing.propose(
            self.gateway.caller("second-approver"),
            origin["operation_id"],
            digest=origin["digest"],
            within={},
            max_uses=1,
            max_amount_minor=None,
            until=timezone.now() + timedelta(days=1),
        )
        return {"standing_id": made.pk}

    def delegation(self):
        start = timezone.now() + timedelta(days=2 * next(self._numbers))
        giver, taker = self.gateway.caller("approver"), self.gateway.caller("second-approver")
        ends_at = start + timedelta(days=1)
        made = delegations.delegate(giver, taker.user_id, starts_at=start, ends_at=ends_at)
        return {"delegation_id": made.pk}

    def token(self):
        return {"token_id": credentials.authenticate(self.gateway.token()).token_id}

    def oauth_token(self):
        issued = OAuthClient().connect(
            self.gateway.client("operator"), agent=f"desk-{next(self._numbers)}"
        )
        return {"token_id": credentials.authenticate(issued["access_token"]).token_id}

    def revoked_token(self):
        made = self.token()
        revocation.revoke("default", "token", made["token_id"], actor="host")
        return made

    def person(self):
        return {"user_id": self.gateway.add(f"person-{next(self._numbers)}").user_id}

    def invitation(self):
        link = invitations.create("default", ["auditor"], [], self.gateway.caller("admin"))
        newest = invitations.pending("default").first()
        return {"invitation_id": newest.id, "secret": link.split("/")[-2]}

    def secret(self):
        name = f"secret-{next(self._numbers)}"
        secrets.store("default", name, "value", actor="host")
        return {"name": name}

    def version(self):
        book = rulebook.current("default")
        source = configuration.source("default") + f"\n# {next(self._numbers)}\n"
        return {"number": 1, "version": book.version, "source": source}

    def target(self):
        if "bank" not in rulebook.current("default").targets:
            self.gateway.apply(self.policy)
        book = rulebook.current("default")
        seen = book.targets["bank"].state.seen_hash
        return {"name": "bank", "version": book.version, "hash": seen}

    def channel(self):
        """The bank stands in for a chat service. That it refuses the message does not matter."""
        secrets.store("default", "room", self.bank.url, actor="host")
        room = {"kind": "slack", "url": {"secret": "room"}, "network": {"allow": ["127.0.0.1/32"]}}
        version = self.gateway.apply(self.policy | {"notifications": {"room": room}})
        return {"name": "room", "version": version, "url": self.bank.url}

    def grant(self):
        spare = {"to": "group:staff", "target": "bank", "classes": ["read"], "resources": ["y-*"]}
        version = self.gateway.apply(self.policy | {"grants": [*self.policy["grants"], spare]})
        return {"key": key_of(rulebook.current("default").document.grants[-1]), "version": version}

    def client(self):
        return {"authorization": OAuthClient().url().partition("?")[2]}

    def guesses(self):
        """For addresses that are themselves the secret."""
        return {
            "uidb64": "AAAA",
            "token": "guess",
            "secret": "guess",
            "pk": 1,
            "device_id": "guess",
        }
