"""A small OIDC provider and document host on loopback."""

import base64
import hashlib
import json
import secrets
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

CLIENT_ID, CLIENT_SECRET = "counterseal", "the provider's secret"


def new_key():
    return rsa.generate_private_key(65537, 2048)


def certificate(folder, host):
    """A file with a key and a self-signed certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    day = timedelta(days=1)
    subject = x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([subject]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (path := folder / f"{host}.pem").write_bytes(private + signed.public_bytes(pem))
    return path


class Issuer(ThreadingHTTPServer):
    """Signs in whoever `claims` describes, without asking. `documents` are served as they are."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._first_key = new_key()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.reset()

    def reset(self):
        self.key, self.keys = self._first_key, {"one": self._first_key}
        self.claims, self.profile, self.documents, self.asked, self.requests = {}, {}, {}, {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def sign(self, claims, key=None, kid="one"):
        claims = {"iss": self.url, "exp": time.time() + 300, **claims}
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, key or self.key, "RS256", headers={"kid": kid})

    def answer(self, path, fields):
        """A status, a body and headers."""
        self.requests.append(path)
        if path in self.documents:
            return self.documents[path]
        if path == "/.well-known/openid-configuration":
            names = ("authorization", "token", "userinfo")
            endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints}, {}
        if path == "/keys":
            to_jwk = jwt.algorithms.RSAAlgorithm.to_jwk
            keys = [{**to_jwk(k.public_key(), True), "kid": kid} for kid, k in self.keys.items()]
            return 200, {"keys": keys}, {}
        if path == "/authorization":
            self.asked = {**fields, "code": secrets.token_hex()}
            back = urlencode({name: self.asked[name] for name in ("code", "state")})
            return 302, {}, {"Location": f"{fields['redirect_uri']}?{back}"}
        if path == "/token":
            return self._token(fields)
        if path == "/userinfo":
            return 200, {"sub": self.claims["sub"], **self.profile}, {}
        return 404, {}, {}

    def _token(self, fields):
        digest = hashlib.sha256(fields.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        expected = (self.asked["code"], self.asked["code_challenge"], CLIENT_SECRET)
        if (fields["code"], challenge, fields["client_secret"]) != expected:
            return 400, {"error": "invalid_grant"}, {}
        claims = {"aud": CLIENT_ID, "nonce": self.asked["nonce"], "auth_time": int(time.time())}
        return 200, {"access_token": "opaque", "id_token": self.sign(claims | self.claims)}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, body, headers = self.server.answer(parts.path, dict(parse_qsl(form or parts.query)))
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
