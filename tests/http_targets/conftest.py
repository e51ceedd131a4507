import pytest

from . import servers
from .described import Described
from .gitea import Interfering, Repository
from .shop import Shop
from .steps import install


@pytest.fixture
def shop():
    with Shop() as running:
        yield running


@pytest.fixture(scope="package")
def gitea():
    with servers.gitea() as server:
        server.api("POST", "/orgs", {"username": "acme"})
        yield server


@pytest.fixture
def gitea_relay(gitea):
    with Interfering(gitea.port) as running:
        yield running


@pytest.fixture
def repository(gitea):
    return Repository(gitea)


@pytest.fixture
def gitea_agent(gateway, gitea, gitea_relay):
    target = gitea_relay.target(pack="gitea", raw=True, auth={"bearer": {"secret": "token"}})
    return install(gateway, "git", target, resources=["acme/*"], secrets={"token": gitea.token})


@pytest.fixture
def api():
    with Described() as running:
        yield running
