"""Makes an installation with a released commit's own code, and leaves work in flight in it.

    python -m tests.upgrade.make_data COMMIT FOLDER [--database-url URL]

FOLDER/data is the data folder. FOLDER/made.json has the ids, tokens and cookies. They age as any
do: the OAuth access tokens last an hour, and sign-ins and waiting requests a day.
"""

import argparse
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import releases
from tests.support.stack import EVERY_CLASS, PASSWORD

from . import targets
from .browser import Browser
from .other_source import stack_on

PEOPLE = {
    "operator": ["--role=operator", "--group=staff"],
    "approver": ["--role=approver", "--role=admin", "--role=auditor", "--group=finance"],
    "guardian": ["--role=approver", "--group=finance"],
}


def make(commit, folder, database_url=None):
    source = releases.check_out(commit, folder / "source")
    with (
        stack_on(source, folder, database_url=database_url) as stack,
        targets.running(folder) as (bank, shop),
    ):
        stack.token = install(stack, targets.configuration(bank, shop))
        server = stack.serve()
        people = {name: Browser(stack.url) for name in PEOPLE}
        for name, browser in people.items():
            browser.sign_in(name)
        made = {
            "commit": commit,
            "port": stack.port,
            "token": stack.token,
            "totp_secret": people["guardian"].add_authenticator_app(),
            # Two, because a refresh ends the access token that it replaces.
            "oauth": {
                agent: people["operator"].connect_by_oauth(agent, ["read", "write"])
                for agent in ("desk", "laptop")
            },
            "operations": leave_work(stack.agent(), people["approver"], bank),
            "cookies": {name: browser.cookies for name, browser in people.items()},
        }
        keep_evidence(stack, people["approver"], made["operations"]["finished"]["operation_id"])
        assert server.stop() == 0, server.output()
        made["targets"] = targets.state_of(bank, shop)
    (folder / "made.json").write_text(json.dumps(made, indent=1))


def install(stack, configuration):
    path = stack.folder / "counterseal.yaml"
    path.write_text(json.dumps(configuration, indent=1))
    add = ["user", "add", "--password-stdin"]
    return stack.batch(
        *[([*add, name, *options], PASSWORD) for name, options in PEOPLE.items()],
        *[(["secret", "set", name], value) for name, value in targets.SECRETS.items()],
        ["config", "apply", path],
        *[["tools", "approve", name, "--yes"] for name in configuration["targets"]],
        ["token", "issue", "--operator=operator", "--agent=assistant", *EVERY_CLASS],
    )[-1].strip()


def leave_work(agent, approver, bank):
    """The envelopes, by name. Each has a resource of its own, so that no test disturbs another."""

    def held(tool, **arguments):
        envelope = agent.call(tool, **arguments)
        assert envelope["status"] == "pending", envelope
        return envelope["operation_id"]

    def pay(account):
        return held("bank_send_payment", account=account, to="Ada", cents=1250)

    def limit(account):
        return held("bank_set_limit", account=account, limit=500)

    def price(item):
        return held("shop_editItem", id=item, body={"price": 45})

    # Of the three payments, only the last is sent here.
    bank.fault("send_payment", "drop_request")
    work = {
        "half_approved": (pay("acme-quorum"), "pending"),
        "unredeemed": (pay("acme-handle"), "approved"),
        "unknown": (pay("acme-lost"), "unknown"),
        "finished": (limit("acme-done"), "verified"),
        "origin_of_standing": (limit("acme-standing"), "verified"),
    }
    stand(approver, work["origin_of_standing"][0])
    for operation, _ in work.values():
        approver.approve(operation)
    work |= {
        "guarded": (limit("acme-guarded"), "pending"),
        "waiting_in_shop": (price("lamp"), "pending"),
        "retried": (limit("acme-retried"), "pending"),
        "spare": (limit("acme-spare"), "pending"),
        "spare_in_shop": (price("desk"), "pending"),
    }
    return {name: agent.wait(operation, status) for name, (operation, status) in work.items()}


def stand(approver, operation):
    """For a limit of up to 900 on the same account."""
    page = f"/operations/{operation}/standing/"
    # The form numbers the arguments, and only a number can have a range.
    field = "a0" if 'name="a0_min"' in approver.get(page).text else "a1"
    approver.submit(
        page,
        digest=approver.review(operation)["digest"],
        max_uses=5,
        until=f"{datetime.now(UTC) + timedelta(days=30):%Y-%m-%d}",
        **{field: "range", f"{field}_min": 0, f"{field}_max": 900},
    )


def keep_evidence(stack, auditor, operation):
    receipt = auditor.get(f"/audit/receipts/{operation}/download/").raise_for_status()
    (stack.folder / "receipt.json").write_bytes(receipt.content)
    # In this order, the export and the backup both hold all that the checkpoint signs.
    files = {"public-key": "key.txt", "checkpoint": "checkpoint.txt", "export": "export.jsonl"}
    *printed, _ = stack.batch(
        *[["audit", command] for command in files],
        ["backup", "create", stack.folder / "backup.tar.gz"],
    )
    for name, text in zip(files.values(), printed, strict=True):
        (stack.folder / name).write_bytes(text.encode())


def main(arguments=None):
    parser = argparse.ArgumentParser(
        "python -m tests.upgrade.make_data",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("commit")
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--database-url", metavar="URL", help="an empty PostgreSQL database")
    given = parser.parse_args(arguments)
    if given.folder.exists() and any(given.folder.iterdir()):
        parser.error(f"{given.folder} is not empty")
    try:
        make(given.commit, given.folder, given.database_url)
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        parser.error(str(missing))
    print(given.folder / "made.json")


if __name__ == "__main__":
    main()
