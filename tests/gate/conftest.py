import pytest

from tests.support.bank import SECRETS


@pytest.fixture
def configure(gateway, bank):
    """Install the bank. Keywords are top-level keys; `contracts` is laid over the bank's own."""

    def install(*rules, contracts=None, timeout="30s", **sections):
        config = {**bank.configuration(timeout=timeout), **sections}
        config["rules"] = [
            {"name": f"rule-{number}", "when": "true", **rule} for number, rule in enumerate(rules)
        ]
        tools = config["targets"]["bank"]["tools"]
        for tool, changes in (contracts or {}).items():
            merged = {**tools[tool], **changes}
            tools[tool] = {key: value for key, value in merged.items() if value is not None}
        gateway.install(config, SECRETS)
        return config

    return install


@pytest.fixture
def agent(gateway):
    return gateway.agent()


@pytest.fixture
def pay(agent):
    def call(cents=100, *, by=agent, tool="send_payment", **more):
        return by.call(
            f"bank_{tool}", **{"account": "acme-1", "to": "roofer", "cents": cents, **more}
        )

    return call


@pytest.fixture
def set_limit(agent):
    def call(limit=5, *, by=agent, **more):
        return by.call("bank_set_limit", **{"account": "acme-1", "limit": limit, **more})

    return call
