"""`rediss://` against a real Redis that speaks only TLS."""

import pytest
import trustme
from celery import Celery
from kombu.exceptions import OperationalError
from pydantic import ValidationError

from gateway.site import celery, doctor
from gateway.site.settings.environment import Environment
from tests.support.processes import Process
from tests.support.programs import require
from tests.support.waiting import free_port, is_listening


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its certificate is for 127.0.0.1, so `localhost` is a wrong name."""
    folder, port, ca = tmp_path_factory.mktemp("redis"), free_port(), trustme.CA()
    ca.cert_pem.write_to_path(folder / "ca.pem")
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    command = [require("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--tls-port", port]
    command += ["--tls-cert-file", "own.pem", "--tls-key-file", "own.pem"]
    command += ["--tls-auth-clients", "no", "--save", ""]
    process = Process(command, folder / "log", ready=lambda: is_listening(port), cwd=folder)
    process.port, process.ca = port, str(folder / "ca.pem")
    yield process.start()
    process.kill()


@pytest.mark.extended
@pytest.mark.parametrize(
    ("host", "query", "ca_in_environment", "connects"),
    [
        ("127.0.0.1", "", True, True),
        ("127.0.0.1", "?ssl_ca_certs={ca}", False, True),
        ("127.0.0.1", "", False, False),
        ("localhost", "", True, False),
        ("localhost", "?ssl_ca_certs={ca}", False, False),
        ("localhost", "?ssl_check_hostname=false", True, True),
        ("localhost", "?ssl_cert_reqs=none", False, True),
        ("localhost", "?ssl_cert_reqs=CERT_NONE", False, True),
        ("127.0.0.1", "?ssl_cert_reqs=CERT_REQUIRED", False, False),
    ],
)
def test_celery_and_the_doctor_check_the_certificate_and_its_name(
    server, settings, monkeypatch, host, query, ca_in_environment, connects
):
    if ca_in_environment:
        monkeypatch.setenv("SSL_CERT_FILE", server.ca)
    url = f"rediss://{host}:{server.port}/0{query.format(ca=server.ca)}"
    settings.REDIS_URL = Environment(redis_url=url).redis_url

    remedy = doctor._broker().remedy
    app = Celery(fixups=[], set_as_current=False)
    app.conf.update(celery._broker())
    # Not from Celery's pool, which takes addresses that differ only in these options for one.
    with app.connection_for_write() as broker:
        if connects:
            broker.ensure_connection(max_retries=0)
        else:
            with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
                broker.ensure_connection(max_retries=0)

    assert not remedy if connects else "certificate" in remedy


def test_a_misspelt_choice_is_refused():
    with pytest.raises(ValidationError, match="required, optional or none"):
        Environment(redis_url="rediss://127.0.0.1/0?ssl_cert_reqs=no")
