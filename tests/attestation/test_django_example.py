"""The manual's Django view, in a process of its own behind the gateway."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from counterseal_client.attestation import HEADER
from gateway.connectors import attestation
from tests.http_targets.loopback import Relay
from tests.support import programs
from tests.support.processes import Process
from tests.support.waiting import free_port, is_listening

from . import manual

pytestmark = pytest.mark.extended

SETTINGS = """
SECRET_KEY, ALLOWED_HOSTS, INSTALLED_APPS, ROOT_URLCONF = "test", ["127.0.0.1"], ["shop"], "urls"
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.sqlite3"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
"""
URLS = """
from django.urls import path
from shop import views
urlpatterns = [path("orders/<order>/refunds", views.refund)]
"""


class Shop(Relay):
    """With `intercepting`, a request stops here, so that the test has a token not yet used."""

    intercepting = False

    def answer(self, seen):
        return (400, {}) if self.intercepting else super().answer(seen)


@pytest.fixture
def shop(gateway, install_shop, tmp_path):
    (tmp_path / "shop").mkdir()
    files = {"shop/__init__.py": "", "shop/models.py": manual.MODELS, "shop/views.py": manual.VIEWS}
    files |= {"urls.py": URLS, "settings.py": f"{SETTINGS}COUNTERSEAL_PUBLIC_URL = '{gateway.url}'"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    django, port = [sys.executable, "-m", "django"], free_port()
    options = {"cwd": tmp_path, "env": programs.environment(DJANGO_SETTINGS_MODULE="settings")}
    subprocess.run([*django, "migrate", "--run-syncdb"], check=True, **options)
    command = [*django, "runserver", "--noreload", f"127.0.0.1:{port}"]
    server = Process(command, tmp_path / "log", ready=lambda: is_listening(port), **options).start()

    def refunds():
        with closing(sqlite3.connect(tmp_path / "shop.sqlite3")) as database:
            rows = database.execute('SELECT "order", cents, approvers FROM shop_refund ORDER BY id')
            return [(order, cents, json.loads(names)) for order, cents, names in rows]

    try:
        with Shop(port) as relay:
            relay.refunds = refunds
            install_shop(relay)
            yield relay
    finally:
        server.kill()


def test_only_what_was_approved_is_refunded_and_only_once(
    gateway, shop, refund, approved, monkeypatch
):
    def intercepted(*arguments):
        shop.intercepting = True
        approved(*arguments)
        return shop.writes[-1]

    def send(seen, **changes):
        sent = {"target": seen.target, "data": seen.data, "token": seen.headers[HEADER]}
        sent |= {"type": "application/json", **changes}
        headers = {"Content-Type": sent["type"], HEADER: sent["token"]}
        url = f"http://127.0.0.1:{shop.port}{sent['target']}"
        headers = {name: value for name, value in headers.items() if value}
        return gateway.http.post(url, content=sent["data"], headers=headers)

    def refusal(seen, **changes):
        answer = send(seen, **changes)
        assert (answer.status_code, shop.refunds()) == (403, first)
        return answer.json()["error"]

    first = [("Zoë 10%+4", 1250, ["approver"])]
    assert approved(1250, order="Zoë 10%+4", note="a&b é")["executed"] == "yes"
    assert shop.refunds() == first
    assert (send(shop.writes[-1]).status_code, shop.refunds()) == (409, first)

    allowed = gateway.settled(refund(99).id)
    assert (allowed["status"], shop.refunds()) == ("failed", first)
    assert "needs 1 approver(s), and has 0" in json.dumps(allowed["result"])

    unused = intercepted(300)
    assert "no attestation" in refusal(unused, token=None)
    assert "another request" in refusal(unused, data=b'{"cents":30000}')
    assert "another request" in refusal(unused, target="/orders/7/refunds")
    assert "another request" in refusal(unused, target=f"{unused.target}?note=x")
    assert "another request" in refusal(unused, type="application/x-www-form-urlencoded")
    assert "Audience" in refusal(intercepted(400, "outlet_refund"))
    monkeypatch.setattr(attestation, "LIFETIME_SECONDS", -10)
    assert "expired" in refusal(intercepted(500))

    assert [send(unused).status_code, send(unused).status_code] == [201, 409]
    assert shop.refunds() == [*first, ("1042", 300, ["approver"])]
