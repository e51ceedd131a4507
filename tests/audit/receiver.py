"""A webhook's other end, on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver:
    def __init__(self):
        self.status = 200
        self.requests = []  # (path, headers, body, the status that it got)
        self.during_request = lambda: None
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append((self.path, dict(self.headers), body, receiver.status))
                receiver.during_request()
                self.send_response(receiver.status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def webhook(self, path="/"):
        return {"url": self.url + path, "secret": "hook", "network": {"allow": ["127.0.0.1/32"]}}

    def close(self):
        self._server.shutdown()
        self._server.server_close()
