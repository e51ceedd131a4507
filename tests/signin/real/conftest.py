"""One real web process for these tests, reached as localhost so that passkeys work."""

import pytest

from tests.signin.conftest import GROUPS
from tests.signin.helpers import PASSWORD
from tests.signin.issuer import CLIENT_ID, CLIENT_SECRET, Issuer, certificate
from tests.support.bank import Bank
from tests.support.stack import Stack

PEOPLE = ("paula", "tomas", "gus", "rita", "lena")


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pem = certificate(folder, "127.0.0.1")
    with (
        Issuer() as provider,
        Issuer(pem) as publisher,
        Bank(folder) as bank,
        Stack(
            folder,
            oidc_issuer=provider.url,
            oidc_client_id=CLIENT_ID,
            oidc_client_secret=CLIENT_SECRET,
            oidc_name="Acme ID",
            oidc_groups=GROUPS,
            oauth_network_allow="127.0.0.1",
        ) as stack,
    ):
        stack.url = f"http://localhost:{stack.port}"
        stack.environment |= {"COUNTERSEAL_PUBLIC_URL": stack.url, "SSL_CERT_FILE": str(pem)}
        stack.install(bank.configuration(), {"bank-token": bank.token})
        add = ["user", "add", "--password-stdin", "--role=operator", "--group=staff"]
        stack.batch(*[([*add, name], PASSWORD) for name in PEOPLE])
        stack.provider, stack.publisher, stack.bank = provider, publisher, bank
        stack.web()
        yield stack
        assert "Traceback" not in stack.logs(), stack.logs()


@pytest.fixture
def callback(issuer):
    """A client's redirect address, on a port that is different each time."""
    issuer.documents["/callback"] = (200, {}, {})
    return f"{issuer.url}/callback"
