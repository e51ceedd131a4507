import re

import pytest

from tests.signin.helpers import PASSWORD
from tests.support.remote import http_client
from tests.support.waiting import free_port

pytestmark = pytest.mark.extended


def attempt(url, password):
    with http_client() as http:
        page = http.get(f"{url}/accounts/login/").text
        csrf = re.search('name="csrfmiddlewaretoken" value="(.*?)"', page)[1]
        fields = {"login": "gus", "password": password, "csrfmiddlewaretoken": csrf}
        return http.post(f"{url}/accounts/login/", data=fields)


def test_failures_in_two_processes_add_up(site):
    second = site.web(port=free_port())
    assert attempt(second.url, PASSWORD).status_code == 302
    for url in [site.url, second.url] * 2 + [site.url]:
        assert "not correct" in attempt(url, "guess").text
    assert "Too many failed" in attempt(second.url, PASSWORD).text
    second.stop()


def test_behind_a_proxy_each_client_has_its_own_limit(site):
    def register(forwarded):
        headers = {"X-Forwarded-For": forwarded}
        return http.post(f"{site.url}/oauth/register", headers=headers, json={}).status_code

    # Only the last entry is the proxy's own word.
    with http_client() as http:
        assert 429 in (register(f"192.0.2.{n}, 198.51.100.1") for n in range(200))
        assert register("198.51.100.2") == 400
