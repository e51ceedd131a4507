"""An agent and a person that know a gateway only by its address. Both are safe in threads."""

import json
import re
import ssl

import httpx2

from .waiting import wait_for

# Plain HTTP on loopback; without this, each client spends 30 ms on loading certificates.
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def http_client(**options):
    limits = httpx2.Limits(max_keepalive_connections=0)
    return httpx2.Client(verify=_NO_TLS, trust_env=False, timeout=90, limits=limits, **options)


class RemoteAgent:
    def __init__(self, url, token):
        self.url = url
        self.http = http_client(
            headers={
                "Authorization": f"Bearer {token}",
                "Accept": "application/json, text/event-stream",
                "MCP-Protocol-Version": "2025-11-25",
            }
        )

    def result(self, tool, arguments, *, url=None):
        """The MCP result as on the wire. Raises httpx2.HTTPError if none came."""
        call = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        response = self.http.post(f"{url or self.url}/mcp", json=request).raise_for_status()
        text = response.text
        if response.headers["content-type"].startswith("text/event-stream"):
            text = [line[5:] for line in text.splitlines() if line.startswith("data:")][-1]
        message = json.loads(text)
        if "error" in message:
            raise httpx2.HTTPError(str(message["error"]))
        return message["result"]

    def call(self, tool, *, url=None, **arguments):
        """The envelope of the call's operation."""
        result = self.result(tool, arguments, url=url)
        envelope = result.get("_meta", {}).get("dev.counterseal/operation")
        return envelope or json.loads(result["content"][0]["text"])

    def operation(self, operation_id):
        return self.call("get_operation", operation_id=operation_id)

    def wait(self, operation_id, *statuses, timeout=90):
        """The envelope, once the operation has one of these statuses."""
        seen = {}

        def arrived():
            seen.update(self.operation(operation_id))
            return seen["status"] in statuses

        try:
            wait_for(arrived, timeout=timeout, every=0.2)
        except AssertionError:
            raise AssertionError(f"Never {' or '.join(statuses)}: {seen}") from None
        return seen


class RemotePerson:
    def __init__(self, url, login, password):
        self.url = url
        self.http = http_client()
        self.http.get(f"{url}/accounts/login/").raise_for_status()
        form = {"login": login, "password": password, "csrfmiddlewaretoken": self._csrf()}
        response = self.http.post(f"{url}/accounts/login/", data=form)
        assert response.status_code == 302, f"{login} could not sign in: {response.status_code}"

    def _csrf(self):
        return self.http.cookies["csrftoken"]

    def get(self, path, *, url=None, headers=None):
        return self.http.get(f"{url or self.url}{path}", headers=headers)

    def review(self, operation_id, *, url=None):
        return self.get(f"/api/v1/operations/{operation_id}/", url=url).raise_for_status().json()

    def decide(self, operation_id, decision, *, url=None):
        digest = self.review(operation_id, url=url)["digest"]
        return self.http.post(
            f"{url or self.url}/api/v1/operations/{operation_id}/decisions/",
            json={"decision": decision, "digest": digest},
            headers={"X-CSRFToken": self._csrf()},
        )

    def approve(self, operation_id, *, url=None):
        response = self.decide(operation_id, "approve", url=url)
        assert response.is_success, response.text

    def approve_on_the_page(self, operation_id):
        page = f"/operations/{operation_id}/"
        digest = re.search(r'name="digest" value="([^"]+)"', self.get(page).text)[1]
        form = {"decision": "approve", "digest": digest, "csrfmiddlewaretoken": self._csrf()}
        response = self.http.post(f"{self.url}{page}decide/", data=form)
        assert response.status_code == 302, response.text
