"""A relay on loopback, in front of a test's own database, that loses one message."""

import socket
import threading
from contextlib import suppress

COMMIT = b"COMMIT\0"


class Cable:
    """`fault` is used once, on the first client message that holds `at`.

    before: the message is dropped, and both ends are cut.
    after:  the server gets it, and its answer is dropped.
    late:   the client is cut at once, and the server gets it on `deliver()`.
    """

    def __init__(self, port):
        self._server_port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.fault, self.at, self.commits = None, COMMIT, 0
        self.down = self.down_after_the_fault = False
        self._delivering = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def deliver(self):
        self._delivering.set()

    def close(self):
        self.deliver()
        _cut(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError):
            if self.down:
                return
            with socket.create_connection(("127.0.0.1", self._server_port)) as server:
                muted = threading.Event()
                answers = threading.Thread(target=_answer, args=[server, client, muted])
                answers.start()
                try:
                    self._ask(client, server, muted, answers)
                finally:
                    _cut(server)

    def _ask(self, client, server, muted, answers):
        while data := client.recv(65536):
            self.commits += COMMIT in data
            if not (self.fault and self.at in data):
                server.sendall(data)
                continue
            fault, self.fault, self.down = self.fault, None, self.down_after_the_fault
            muted.set()
            if fault == "late":
                _cut(client)
                self._delivering.wait()
            if fault != "before":
                server.sendall(data)
                answers.join()
            return


def _answer(server, client, muted):
    with suppress(OSError):
        while (data := server.recv(65536)) and not muted.is_set():
            client.sendall(data)
    _cut(client)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
