"""What the tests of HTTP targets through the gateway have in common."""

import base64

from gateway.operations.actions import undo as undoing

CLASSES = ["read", "write", "operate", "destructive"]


def install(gateway, name, target, *, resources=("*",), rules=(), secrets=None):
    grant = {"to": "group:staff", "target": name, "classes": CLASSES, "resources": list(resources)}
    gateway.install({"targets": {name: target}, "grants": [grant], "rules": list(rules)}, secrets)
    return gateway.agent()


def approved(gateway, held, *statuses):
    """The envelope once a person has approved the call, and it has come to rest."""
    assert held.status == "pending", held
    gateway.approve(held.id)
    return gateway.settled(held.id, *statuses)


def payload(gateway, held):
    return gateway.operation(held.id).payload


def undo(gateway, done):
    """The operator's request for the inverse, which waits for approval like any other."""
    return undoing.undo(gateway.caller("operator"), done.id)


def encoded(content):
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def statuses(envelope):
    return [step["status"] for step in envelope["steps"]]
