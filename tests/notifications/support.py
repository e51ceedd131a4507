import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.db.models import F

from gateway.notifications import delivery, outbox, reminders
from gateway.notifications.models import Message, Notice, Reminder
from tests.support import programs
from tests.support.processes import Process
from tests.support.remote import http_client
from tests.support.waiting import free_port, is_listening

KEY = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZSB0ZXN0cw=="
LOOPBACK = {"allow": ["127.0.0.1/32"]}
FINANCE = {"then": "approve", "when": 'class != "read"', "approvers": ["finance"]}


def slack(**more):
    channel = {"kind": "slack", "url": {"secret": "slack-url"}, "network": LOOPBACK}
    return {**channel, "operations": "all", **more}


def webhook(receiver, **more):
    channel = {"kind": "webhook", "url": f"{receiver.url}/hook", "signing_key": {"secret": "hook"}}
    return {**channel, "network": LOOPBACK, "operations": "all", **more}


def posted(receiver, path):
    return [json.loads(body) for p, _, body, _ in receiver.requests if p.startswith(path)]


def deliver():
    """What the scheduler and a worker do between them. Playwright owns this thread's loop."""

    def work():
        reminders.send_due()
        while due := outbox.due_channels():
            for pair in due:
                delivery.drain(*pair)
        connection.close()

    with ThreadPoolExecutor(1) as worker:
        worker.submit(work).result()


def later(**span):
    """Time passes for the outbox."""
    span = timedelta(**span)
    Reminder.objects.update(due_at=F("due_at") - span)
    for model in (Message, Notice):
        model.objects.update(due_at=F("due_at") - span, created_at=F("created_at") - span)


class Mailpit:
    def __init__(self, folder, *options):
        self.port, self.smtp = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [programs.require("mailpit"), "--disable-version-check", "--smtp-disable-rdns"]
        command += ["--listen", f"127.0.0.1:{self.port}", "--smtp", f"127.0.0.1:{self.smtp}"]
        command += ["--database", folder / "mail.db", *options]
        self.process = Process(command, folder / "mailpit.log", ready=self._listens)
        self.http = http_client(base_url=f"{self.url}/api/v1")

    def _listens(self):
        return is_listening(self.port) and is_listening(self.smtp)

    def __enter__(self):
        self.process.start()
        return self

    def __exit__(self, *error):
        self.http.close()
        self.process.kill()

    def channel(self, **more):
        server = {"host": "127.0.0.1", "port": self.smtp, "security": "none", "network": LOOPBACK}
        return {"kind": "email", "from": "Counterseal <seal@example.com>", **server, **more}

    def empty(self):
        self.http.delete("/messages").raise_for_status()

    def everything(self):
        """Every message's headers and bodies, decoded."""
        entries = self.http.get("/messages").json()["messages"]
        return "\n".join(self.http.get(f"/message/{entry['ID']}").text for entry in entries)

    def take(self):
        """What has come since last time, by the recipient's name. Nobody may have got two."""
        found = {}
        for entry in self.http.get("/messages").json()["messages"]:
            mail = self.http.get(f"/message/{entry['ID']}").json()
            mail["Headers"] = self.http.get(f"/message/{entry['ID']}/headers").json()
            (to,) = mail["To"] + (mail["Cc"] or []) + (mail["Bcc"] or [])
            name = to["Address"].partition("@")[0]
            assert name not in found, f"{name} got two"
            found[name] = mail
        self.empty()
        return found
