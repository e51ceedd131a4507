"""Time the inbox's pages over a long history, on a throw-away SQLite database.

python benchmarks/pages.py [OPERATIONS]
"""

import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import django

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

PEOPLE = {
    "operator": (["operator"], []),
    "approver": (["approver"], ["finance"]),
    "rarely-asked": (["approver"], ["legal"]),
    "auditor": (["auditor"], []),
}
PENDING = 200
CONTRACT = {"class": "operate", "resource": "${{ args.account }}", "sensitive": ["to"]}


def fill(count: int, operator: str) -> None:
    from django.db import transaction
    from django.utils import timezone

    from approvals.models import Operation, Payload

    now = timezone.now()
    for start in range(0, count, 5000):
        operations, payloads = [], []
        for number in range(start, min(count, start + 5000)):
            operation = Operation(
                workspace="default",
                operator_id=operator,
                agent="assistant",
                target="bank",
                tool=f"tool_{number % 7}",
                klass="operate",
                verifiable=True,
                amount_minor=number,
                currency="EUR",
                policy_version=1,
                audience="|finance|",
                handle_ttl=timedelta(minutes=15),
                status="pending" if number < PENDING else "verified",
                created_at=now - timedelta(minutes=number),
                expires_at=now + timedelta(days=1),
            )
            payload = Payload(operation=operation, workspace="default")
            payload.card = {"summary": f"Pay invoice {number}", "resources": ["acme-1"]}
            arguments = f'{{"account":"acme-1","cents":{number},"to":"Northwind"}}'
            payload.request = {"arguments": arguments, "contract": CONTRACT}
            operations.append(operation)
            payloads.append(payload)
        with transaction.atomic():
            Operation.objects.bulk_create(operations)
            Payload.objects.bulk_create(payloads)


def prepare(count: int) -> None:
    from gateway.identity import people
    from gateway.identity.models import User

    for name, (roles, groups) in PEOPLE.items():
        password = os.urandom(16).hex()
        people.add("default", name, password=password, roles=roles, groups=groups, actor="host")
    fill(count, User.objects.get(username="operator").pk)


def measure() -> None:
    from django.test import Client

    from approvals.models import Operation
    from gateway.identity.models import User

    logging.disable(logging.INFO)
    count = Operation.objects.count()
    deep = Operation.objects.order_by("created_at")[count // 10]
    paths = {
        "inbox": "/",
        "live count": "/counts/",
        "history": "/history/",
        "history, 90% deep": f"/history/?after={int(deep.created_at.timestamp())}000000.x",
        "filter, no match": "/history/?tool=none",
        "search, no match": "/history/?q=nothing",
    }
    print(f"{count:,} operations, {PENDING} pending; median processor ms of 3")
    print(f"{'':20}" + "".join(f"{name:>14}" for name in PEOPLE))
    for label, path in paths.items():
        medians = []
        for name in PEOPLE:
            client, times = Client(SERVER_NAME="localhost"), []
            client.force_login(User.objects.get(username=name))
            for _ in range(3):
                began = time.process_time()
                assert client.get(path).status_code == 200
                times.append(time.process_time() - began)
            medians.append(statistics.median(times) * 1000)
        print(f"{label:20}" + "".join(f"{each:14.0f}" for each in medians))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("COUNTERSEAL_DATABASE_URL", None)
        os.environ["COUNTERSEAL_DATA_DIR"] = folder
        os.environ["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
        subprocess.run([sys.executable, "-m", "gateway", "migrate"], check=True, cwd=sys.path[0])
        django.setup()
        prepare(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
        measure()
