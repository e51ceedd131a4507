"""The test bank: a ledger, a server in front of it, and the gateway's configuration for it."""

import sys
import threading

import pytest

from . import bank_server
from .bank_server import TOKEN
from .ledger import Ledger
from .processes import Process
from .waiting import free_port, is_listening, wait_for

SECRETS = {"bank-token": TOKEN}


class Bank(Ledger):
    """Serves from a thread; with `own_process`, from a process that `stop` kills."""

    token = TOKEN

    def __init__(self, folder, *, own_process=False):
        super().__init__(folder / "ledger.sqlite3")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.stdio_command = [sys.executable, bank_server.__file__, self.path]
        self.process = self._thread = None
        if own_process:
            command = [*self.stdio_command, self.port]
            self.process = Process(command, folder / "bank.log", ready=self._listens)

    def _listens(self):
        return is_listening(self.port)

    def start(self):
        if self.process:
            self.process.start()
        elif self._thread is None:
            self._server = bank_server.http_server(Ledger(self.path), self.port)
            self._thread = threading.Thread(target=self._server.run, daemon=True)
            self._thread.start()
            wait_for(lambda: self._server.started, every=0.01)
        return self

    def stop(self):
        """Connections are refused until `start`."""
        if self.process:
            self.process.kill()
        self.release()
        if self._thread:
            self._server.should_exit = True
            self._thread.join(60)
            self._thread = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.heal()
        self.stop()

    def target(self, *, stdio=False, timeout="30s"):
        reach = {
            "url": self.url,
            "network": {"allow": ["127.0.0.1/32"]},
            "auth": {"bearer": {"secret": "bank-token"}},
        }
        if stdio:
            reach = {"command": self.stdio_command}
        return {"kind": "mcp", **reach, "timeout": timeout, "tools": contracts()}

    def configuration(self, **options):
        """A whole configuration, new each time: group `staff` may do anything to `acme-*`."""
        grant = {
            "to": "group:staff",
            "target": "bank",
            "classes": ["read", "write", "operate", "destructive"],
            "resources": ["acme-*"],
        }
        return {"version": 1, "targets": {"bank": self.target(**options)}, "grants": [grant]}


def contracts():
    account = "${{ args.account }}"

    def payment():
        return {
            "class": "operate",
            "resource": account,
            "summary": "Pay ${{ args.to }} from ${{ args.account }}",
            "consequence": "The money leaves the account and cannot be recalled.",
            "reversibility": "irreversible",
            "amount": {"minor": "${{ args.cents }}", "currency": "EUR"},
            "inject": {"reference": "${{ operation.id }}"},
            "observe": {
                "tool": "find_payments",
                "args": {"reference": "${{ operation.id }}"},
                "state": {"payments": "${{ result.json.payments.map(p, p.cents) }}"},
            },
            "expect": {"payments": "${{ [args.cents] }}"},
        }

    return {
        "get_account": {"class": "read", "resource": account},
        "find_payments": {"class": "read", "expose": False},
        "get_note": {"class": "read", "expose": False},
        "set_limit": {
            "class": "write",
            "resource": account,
            "summary": "Set the card limit of ${{ args.account }} to ${{ args.limit }}",
            "consequence": "Card payments up to the new limit go through at once.",
            "reversibility": "reversible",
            "observe": {
                "tool": "get_account",
                "args": {"account": account},
                "state": {"limit": "${{ result.json.limit }}"},
            },
            "expect": {"limit": "${{ args.limit }}"},
            "undo": {
                "tool": "set_limit",
                "args": {"account": account, "limit": "${{ before.limit }}"},
            },
        },
        "send_payment": payment(),
        "pay_once": {**payment(), "idempotency": {"argument": "idempotency_key"}},
        "close_account": {
            "class": "destructive",
            "resource": account,
            "summary": "Close ${{ args.account }}",
            "consequence": "The account and its cards stop working for good.",
            "reversibility": "irreversible",
            "observe": {
                "tool": "get_account",
                "args": {"account": account},
                "state": {"exists": True, "limit": "${{ result.json.limit }}"},
                "absent": 'result.is_error && result.text == "No such account"',
            },
            "expect": {"exists": False},
        },
        "create_note": {
            "class": "write",
            "resource": account,
            "summary": "Attach a note to ${{ args.account }}",
            "confirm": {
                "tool": "get_note",
                "args": {"id": "${{ reply.json.id }}"},
                "state": {"text": "${{ result.json.text }}"},
                "absent": 'result.is_error && result.text == "No such note"',
            },
            "expect": {"text": "${{ args.text }}"},
        },
    }


@pytest.fixture
def bank(tmp_path_factory):
    with Bank(tmp_path_factory.mktemp("bank")) as running:
        yield running
