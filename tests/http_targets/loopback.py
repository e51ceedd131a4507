"""A small HTTP server on loopback that records what arrives, and can lose its reply."""

import http.client
import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    data: bytes

    @property
    def path(self):
        """Decoded before routing, as many frameworks do."""
        return unquote(self.target.partition("?")[0])

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def json(self):
        return json.loads(self.data) if self.data else None


class Loopback:
    """`answer(seen)` gives a status, a body and optionally headers."""

    def __init__(self):
        self.seen = []
        self.lose_reply_to = lambda seen: False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [seen for seen in self.seen if seen.method != "GET"]

    def target(self, **settings):
        return {"kind": "http", "url": self.url, "network": {"allow": ["127.0.0.1/32"]}} | settings


class Relay(Loopback):
    """Stands before a real server of the test's own."""

    def __init__(self, port):
        super().__init__()
        self.port = port

    def answer(self, seen):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {k: v for k, v in seen.headers.items() if k.lower() != "accept-encoding"}
        connection.request(seen.method, seen.target, seen.data or None, headers)
        with connection.getresponse() as response:
            kept = {
                n: response.headers[n]
                for n in ("content-type", "location")
                if n in response.headers
            }
            reply = response.status, response.read(), kept
        connection.close()
        return reply


def _handler(owner):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            data = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen = Seen(self.command, self.requestline.split(" ")[1], self.headers, data)
            owner.seen.append(seen)
            status, body, headers = (*owner.answer(seen), {})[:3]
            if owner.lose_reply_to(seen):
                return
            if not isinstance(body, bytes):
                body = b"" if body is None else json.dumps(body).encode()
                headers = {"content-type": "application/json"} | headers
            self.send_response(status)
            for name, value in {**headers, "content-length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *arguments):
            pass

    return Handler
