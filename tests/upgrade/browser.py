"""A person's browser whose cookies can be kept, and which knows a gateway only by its address."""

import base64
import hashlib
import hmac
import re
import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.remote import RemotePerson, http_client
from tests.support.stack import PASSWORD

# Never visited: the code is read from the redirect.
CALLBACK = "http://127.0.0.1:7777/callback"


class Browser(RemotePerson):
    def __init__(self, url, cookies=None):
        self.url, self.http = url, http_client()
        for name, value in (cookies or {}).items():
            self.http.cookies.set(name, value, domain=urlsplit(url).hostname)

    @property
    def cookies(self):
        return dict(self.http.cookies)

    @property
    def is_signed_in(self):
        return self.get("/history/").status_code == 200

    def post(self, path, **fields):
        form = {**fields, "csrfmiddlewaretoken": self._csrf()}
        return self.http.post(f"{self.url}{path}", data=form)

    def submit(self, path, **fields):
        """Where the form leads, once it is accepted."""
        response = self.post(path, **fields)
        assert response.status_code == 302, f"{path}: {response.status_code}\n{response.text}"
        return response.headers["location"]

    def sign_in(self, login):
        self.get("/accounts/login/").raise_for_status()
        return self.submit("/accounts/login/", login=login, password=PASSWORD)

    def add_authenticator_app(self):
        page = "/accounts/2fa/totp/activate/"
        secret = re.search(r'id="totp-key">(\w+)<', self.get(page).text)[1]
        self.submit(page, code=totp(secret))
        return secret

    def connect_by_oauth(self, agent, classes):
        """The token endpoint's answer, with the `client_id`."""
        client = {
            "client_name": agent,
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
        }
        registered = self.http.post(f"{self.url}/oauth/register", json=client).raise_for_status()
        named = {"client_id": registered.json()["client_id"], "redirect_uri": CALLBACK}
        verifier = secrets.token_urlsafe(48)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        query = named | {
            "response_type": "code",
            "scope": " ".join(classes),
            "resource": f"{self.url}/mcp",
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        consent = f"/oauth/authorize?{urlencode(query)}"
        back = self.submit(consent, agent=agent, classes=classes, allow="1")
        code = dict(parse_qsl(urlsplit(back).query))["code"]
        tokens = grant(self.url, "authorization_code", code=code, code_verifier=verifier, **named)
        return tokens | {"client_id": named["client_id"]}


def grant(url, grant_type, **fields):
    with http_client() as http:
        response = http.post(f"{url}/oauth/token", data={"grant_type": grant_type, **fields})
    assert response.status_code == 200, response.text
    return response.json()


def totp(secret, steps_ahead=0):
    """RFC 6238, as a phone computes it: with none of the gateway's libraries."""
    step = int(time.time()) // 30 + steps_ahead
    mac = hmac.digest(base64.b32decode(secret), step.to_bytes(8), "sha1")
    number = int.from_bytes(mac[mac[-1] & 15 :][:4]) & 0x7FFFFFFF
    return f"{number % 10**6:06}"
