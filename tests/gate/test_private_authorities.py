"""A target behind a private authority, which wants a client certificate."""

import json
import ssl

import pytest
import trustme

from tests.gate.fleet import DOCUMENT, Fleet
from tests.http_targets.steps import approved, install

CA, OTHER = trustme.CA(), trustme.CA()
OURS = CA.issue_cert("counterseal.test")
TLS = {"ca": CA.cert_pem.bytes().decode(), "certificate": {"secret": "c"}, "key": {"secret": "k"}}


def text(blob):
    return blob.bytes().decode()


@pytest.fixture
def fleet():
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    CA.issue_cert("127.0.0.1").configure_cert(server)
    CA.configure_trust(server)
    server.verify_mode = ssl.CERT_REQUIRED
    made = Fleet()
    made._server.socket = server.wrap_socket(made._server.socket, server_side=True)
    made.url = made.url.replace("http:", "https:")
    with made:
        yield made


@pytest.fixture
def connect(gateway, fleet, tmp_path):
    def agent(tls, key=OURS):
        (document := tmp_path / "fleet.json").write_text(json.dumps(DOCUMENT))
        target = fleet.target(openapi=str(document), **({"tls": tls} if tls else {}))
        saved_on_windows = "\ufeff" + text(OURS.cert_chain_pems[0]).replace("\n", "\r\n")
        secrets = {"c": saved_on_windows, "k": text(key.private_key_pem)}
        return install(gateway, "fleet", target, secrets=secrets)

    return agent


def test_a_write_runs_and_is_verified(gateway, fleet, connect):
    held = connect(TLS).call("fleet_resize", id="a", body={"size": 2})
    assert approved(gateway, held)["status"] == "verified"
    assert fleet.servers["a"] == {"size": 2}


@pytest.mark.parametrize(
    ("tls", "key", "words"),
    [
        (None, OURS, "is not trusted"),
        (TLS | {"ca": text(OTHER.cert_pem)}, OURS, "is not trusted"),
        (TLS | {"ca": {"secret": "k"}}, OURS, "authority is not a certificate"),
        (TLS, OTHER, "not its key's"),
        ({"ca": TLS["ca"]}, OURS, "127.0.0.1"),
    ],
)
def test_with_the_wrong_papers_nothing_arrives(fleet, connect, tls, key, words):
    reply = connect(tls, key).call("fleet_show", id="a")
    assert reply.is_error
    assert words in reply.text
    assert fleet.seen == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tls": {"ca": "/etc/ssl/ca.pem"}}, "the certificate itself"),
        ({"tls": {"certificate": TLS["ca"]}}, "together"),
        ({"tls": TLS | {"certificate": text(OURS.private_key_and_cert_chain_pem)}}, "private key"),
        ({"tls": TLS, "url": "http://127.0.0.1:1"}, "https://"),
    ],
)
def test_mistakes_in_the_file_are_named(gateway, fleet, changes, words):
    with pytest.raises(Exception, match=words):
        gateway.apply({"targets": {"fleet": fleet.target(raw=True) | changes}})
