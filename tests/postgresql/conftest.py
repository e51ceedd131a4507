import pytest

from gateway.operations.actions import undo
from gateway.operations.reports import review

from .shop import Shop


class Desk:
    """An agent, an approver and an operator in front of the shop."""

    def __init__(self, gateway, shop):
        self.gateway, self.shop, self.agent = gateway, shop, gateway.agent()

    def install(self, secrets=None, **options):
        secrets = {"shop-dsn": self.shop.dsn(), **(secrets or {})}
        self.gateway.install(self.shop.configuration(**options), secrets)
        return self

    def query(self, sql, *params):
        return self.agent.call("db_query", sql=sql, **({"params": list(params)} if params else {}))

    def ask(self, sql, *params, **more):
        given = {"params": list(params)} if params else {}
        return self.agent.call("db_execute", sql=sql, **given, **more)

    def held(self, sql, *params, **more):
        reply = self.ask(sql, *params, **more)
        assert reply.status == "pending", reply
        return reply.id

    def approve(self, operation_id):
        self.gateway.approve(operation_id)
        return self.gateway.settled(operation_id)

    def run(self, sql, *params):
        """Asks, approves, and insists that it is verified."""
        done = self.approve(operation_id := self.held(sql, *params))
        assert done["status"] == "verified", done
        return operation_id

    def review(self, operation_id, person="approver"):
        return review.of(self.gateway.caller(person), self.gateway.operation(operation_id))

    def tables(self, operation_id, person="approver"):
        return {t["name"]: t for t in self.review(operation_id, person).effect["tables"]}

    def file_undo(self, operation_id):
        return undo.undo(self.gateway.caller("operator"), operation_id).id

    def undo(self, operation_id):
        done = self.approve(inverse := self.file_undo(operation_id))
        assert done["status"] == "verified", done
        return inverse

    def page(self, operation_id, person="approver"):
        response = self.gateway.client(person).get(f"/operations/{operation_id}/")
        assert response.status_code == 200
        return response.text


@pytest.fixture
def shop(postgresql):
    return Shop(postgresql)


@pytest.fixture
def bare_desk(gateway, shop):
    return Desk(gateway, shop)


@pytest.fixture
def desk(bare_desk):
    return bare_desk.install()
