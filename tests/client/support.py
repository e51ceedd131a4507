import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

CONNECT = str(Path(sys.executable).with_name("counterseal-connect"))
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "PYDANTIC_AI_NO_BANNER": "1",
}
PAY = "bank_send_payment"


def payment(cents=100, **more):
    return {"account": "acme-1", "to": "roofer", "cents": cents, **more}


def paid(bank):
    return sorted(each["cents"] for each in bank.payments())


class Proxy(ThreadingHTTPServer):
    """Before the gateway. It passes each call on, and loses the next `lose` answers."""

    def __init__(self, gateway):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.upstream, self.lose, self.calls = f"{gateway.url}/mcp", 0, 0
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Forward(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        reply = httpx2.post(
            self.server.upstream, content=body, headers=headers, timeout=60, trust_env=False
        )
        if b"tools/call" in body:
            self.server.calls += 1
            if self.server.lose:
                self.server.lose -= 1
                return
        self.send_response(reply.status_code)
        self.send_header("Content-Type", reply.headers.get("content-type", ""))
        self.end_headers()
        self.wfile.write(reply.content)

    def log_message(self, *_):
        pass
