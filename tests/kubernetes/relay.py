"""A loopback server with the cluster's certificate, for faults between us and the cluster."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    """`answer(method, path, headers, body)` gives a status and a body, or None to hang up."""

    def __init__(self, cluster, answer):
        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if found := answer(self.command, self.path, self.headers, body):
                    self.send_response(found[0])
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(found[1])))
                    self.end_headers()
                    self.wfile.write(found[1])

            do_GET = do_PATCH = do_PUT = do_POST = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        cluster.certificate.configure_cert(context)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"https://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,)).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Relay(Server):
    """`faults[n]` takes the nth real write, as a function that would deliver it."""

    def __init__(self, cluster):
        super().__init__(cluster, self._answer)
        self.cluster, self.faults, self.writes, self.down = cluster, {}, [], False

    def _answer(self, method, path, headers, body):
        def deliver():
            kept = {
                n: headers[n] for n in ("Authorization", "Accept", "Content-Type") if headers[n]
            }
            response = self.cluster.http.request(method, path, headers=kept, content=body)
            return response.status_code, response.content

        if self.down:
            return None
        if method == "GET" or "dryRun" in path or b'"dryRun"' in body:
            return deliver()
        self.writes.append(path.partition("?")[0])
        return self.faults.get(len(self.writes), lambda deliver: deliver())(deliver)
