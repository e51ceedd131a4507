"""`python -m tests.support.dying POINT COMMAND...` is `counterseal COMMAND...`, until POINT.

There the process gets SIGKILL. The product has no such switch; this listens from outside.

- `before:STATUS`: inside the transaction that moves an operation to STATUS, so it never commits.
- `after:STATUS`: as soon as that transaction has committed.
- `publish`: in place of the first message to the broker.
"""

import os
import signal
import sys

import django
import kombu
from django.db import transaction


def die(*arguments, **keywords):
    os.killpg(0, signal.SIGKILL)


def arm(point):
    from approvals.signals import transitioned

    moment, _, status = point.partition(":")

    def on_transition(operation, **details):
        if operation.status == status:
            die() if moment == "before" else transaction.on_commit(die)

    if moment == "publish":
        kombu.Producer.publish = die
    else:
        transitioned.connect(on_transition, weak=False)


if __name__ == "__main__":
    assert os.getpgrp() == os.getpid(), "It kills its process group, so it needs one of its own"
    os.environ["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
    django.setup()
    arm(sys.argv.pop(1))

    from gateway.site.cli import main

    main()
