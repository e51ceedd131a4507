import itertools
from contextlib import closing

import pytest

from gateway.operations.actions import undo
from gateway.operations.reports import review
from tests.support.gateway import CLASSES
from tests.support.kubernetes import Kubernetes
from tests.support.waiting import wait_for

from . import samples
from .relay import Relay

_numbers = itertools.count(1)
# Gadgets are in two groups, and Kubernetes has services of its own.
CUSTOM = [("Widget", "a.test"), ("Gadget", "a.test"), ("Gadget", "b.test"), ("Service", "a.test")]


class Desk:
    """An agent, an approver and an operator in front of a namespace of their own."""

    def __init__(self, gateway, cluster):
        self.gateway, self.cluster, self.agent = gateway, cluster, gateway.agent()
        self.ns = f"shop-{next(_numbers)}"
        cluster.create("/api/v1/namespaces", samples.namespace(self.ns))
        wait_for(lambda: self.live("serviceaccounts", "default"), every=0.01)

    def configuration(self, *, grants=None, rules=(), **settings):
        """`grants` are (classes, resources) for the group `staff`."""
        access = {} if settings.get("in_cluster") else {"kubeconfig": {"secret": "kubeconfig"}}
        target = {"kind": "kubernetes", "network": {"allow": ["127.0.0.1/32"]}, **access}
        return {
            "targets": {"prod": target | settings},
            "grants": [
                {"to": "group:staff", "target": "prod", "classes": classes, "resources": resources}
                for classes, resources in grants or [(CLASSES, ["*"])]
            ],
            "rules": [{"name": f"rule-{n}", **rule} for n, rule in enumerate(rules)],
        }

    def install(self, kubeconfig=None, **options):
        secrets = {"kubeconfig": kubeconfig or self.cluster.kubeconfig()}
        self.gateway.install(self.configuration(**options), secrets)
        return self

    def path(self, plural, name="", group=None):
        group = group or {"deployments": "apps", "jobs": "batch"}.get(plural)
        root = f"/apis/{group}/v1" if group else "/api/v1"
        return f"{root}/namespaces/{self.ns}/{plural}/{name}".rstrip("/")

    def given(self, content):
        """Made by a colleague. Gives its path."""
        group, plural = content["apiVersion"].rpartition("/")[0], f"{content['kind'].lower()}s"
        self.cluster.create(self.path(plural, group=group), content)
        return self.path(plural, content["metadata"]["name"], group)

    def live(self, plural, name, group=None):
        return self.cluster.read(self.path(plural, name, group))

    def ask(self, tool, **arguments):
        given = {"namespace": self.ns, **arguments}
        return self.agent.call(f"prod_{tool}", **{k: v for k, v in given.items() if v is not None})

    def held(self, tool, **arguments):
        reply = self.ask(tool, **arguments)
        assert reply.status == "pending", reply
        return reply.id

    def refused(self, tool, code="invalid_arguments", **arguments):
        """Gives the reason."""
        reply = self.ask(tool, **arguments)
        assert (reply.status, reply.code, reply.id) == ("denied", code, None), reply
        return reply.envelope["reason"]

    def approve(self, operation_id):
        self.gateway.approve(operation_id)
        return self.gateway.settled(operation_id)

    def verified(self, operation_id):
        done = self.approve(operation_id)
        assert done["status"] == "verified", done
        return operation_id

    def run(self, tool, **arguments):
        return self.verified(self.held(tool, **arguments))

    def review(self, operation_id, person="approver"):
        return review.of(self.gateway.caller(person), self.gateway.operation(operation_id))

    def objects(self, operation_id, person="approver"):
        return self.review(operation_id, person).effect["objects"]

    def file_undo(self, operation_id):
        return undo.undo(self.gateway.caller("operator"), operation_id).id

    def undo(self, operation_id):
        return self.verified(self.file_undo(operation_id))

    def page(self, operation_id, person="approver", rest="", under="operations"):
        response = self.gateway.client(person).get(f"/{under}/{operation_id}/{rest}")
        assert response.status_code == 200
        return response.text


@pytest.fixture(scope="package")
def cluster():
    with Kubernetes() as server:
        for kind, group in CUSTOM:
            definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
            server.create(definitions, samples.definition(kind, group))
        wait_for(lambda: all(server.read(f"/apis/{g}/v1/{kind.lower()}s") for kind, g in CUSTOM))
        yield server


@pytest.fixture
def bare_desk(gateway, cluster):
    return Desk(gateway, cluster)


@pytest.fixture
def desk(bare_desk):
    return bare_desk.install()


@pytest.fixture
def relay(bare_desk, cluster):
    with closing(Relay(cluster)) as relay:
        bare_desk.install(cluster.kubeconfig(server=relay.url))
        yield relay
