"""`serve --demo`: people, a maintenance desk and a few requests, in the demo's own data folder."""

import asyncio
import io
import json
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import click
from django.conf import settings
from ruamel.yaml import YAML

from gateway import demo
from gateway.catalog import rulebook
from gateway.config import loading
from gateway.config.fields import CLASSES
from gateway.demo import agent
from gateway.identity import credentials, people, tokens
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership
from gateway.operations.checks import passkeys
from gateway.operations.control.administration import HOST
from gateway.operations.setup import configuration, yaml_edits
from gateway.operations.upstream import pinning

WORKSPACE, TARGET = "default", "desk"
SCRIPTED_AGENT, YOUR_AGENT = "shift-assistant", "my-agent"
# login: roles, groups, what it is for
PEOPLE = {
    "approver": (["approver"], [], "decides requests: start here"),
    "operator": (["operator"], ["maintenance"], "the agents act for this person"),
    "admin": (["admin", "auditor", "approver"], [], "targets, rules, people and the audit"),
}
SIGNED_RULE = {
    "name": "urgent-orders-are-signed",
    "when": f'tool == "send_ticket" && args.to == "{agent.SIGNED_SUPPLIER}"',
    "then": "approve",
    "signature": True,
}


@dataclass
class Seeded:
    """Kept in the demo's folder, so that what was printed still works after a restart."""

    passwords: dict[str, str] = field(default_factory=dict)
    tokens: dict[str, str] = field(default_factory=dict)


def seed() -> Seeded:
    """Add what is missing, and leave alone whatever was tried out in earlier runs."""
    path = settings.DATA_DIR / "sign-ins.json"
    seeded = _recall(path)
    for login in PEOPLE:
        _ensure_person(login, seeded.passwords.setdefault(login, secrets.token_urlsafe(9)))
    _ensure_desk()
    for name in (SCRIPTED_AGENT, YOUR_AGENT):
        if not credentials.authenticate(seeded.tokens.get(name, "")):
            seeded.tokens[name] = _new_token(name)
    path.touch(mode=0o600)
    path.write_text(json.dumps(asdict(seeded)))
    return seeded


def announce_and_file(seeded: Seeded, url: str) -> None:
    """`url` is where this machine reaches the gateway, which is ready."""
    click.echo(_welcome(seeded))
    with _setbacks_told():
        links = asyncio.run(agent.file_requests(url, seeded.tokens[SCRIPTED_AGENT]))
        click.echo("\n  ".join(["Waiting for your decision:", *links]))


def offer_signing(seeded: Seeded, url: str) -> None:
    """Runs for good. A passkey signs only what is asked for later, so each gets a new request."""
    seen = 0
    while passkeys.origin():
        with _setbacks_told():
            if newest := passkeys.live().filter(pk__gt=seen).last():
                seen = newest.pk
                _ensure_signed_rule()
                link = asyncio.run(agent.file_an_order_to_sign(url, seeded.tokens[SCRIPTED_AGENT]))
                click.echo(
                    f"Waiting for your signature:\n  {passkeys.origin()}{urlsplit(link).path}"
                )
        time.sleep(1)


@contextmanager
def _setbacks_told() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Its access or its tools may have been taken away, to see.
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        click.echo(f"The scripted agent could not file its requests: {error}", err=True)


def _ensure_signed_rule() -> None:
    """Not from the start: with it, adding or changing a target takes an admin's passkey."""
    if all(rule.name != SIGNED_RULE["name"] for rule in rulebook.current(WORKSPACE).document.rules):
        source = configuration.source(WORKSPACE)
        amended = yaml_edits.amended(source, {("rules", yaml_edits.APPEND): SIGNED_RULE})
        configuration.apply(WORKSPACE, configuration.parse_edited(WORKSPACE, amended), actor=HOST)


def _recall(path: Path) -> Seeded:
    try:
        return Seeded(**json.loads(path.read_text()))
    except (FileNotFoundError, ValueError, TypeError):
        return Seeded()


def _ensure_person(login: str, password: str) -> None:
    member = Membership.objects.filter(workspace=WORKSPACE, user__username=login).first()
    if member is None:
        roles, groups, _ = PEOPLE[login]
        people.add(WORKSPACE, login, password=password, roles=roles, groups=groups, actor=HOST)
    elif not member.user.check_password(password):
        member.user.set_password(password)
        member.user.save(update_fields=["password"])


def _ensure_desk() -> None:
    folder = Path(demo.__file__).resolve().parent
    database = str(settings.DATA_DIR / "desk.sqlite3")
    command = [sys.executable, "-P", "-m", "gateway.demo.desk", database]
    known = rulebook.current(WORKSPACE).document.targets.get(TARGET)
    if known is None or known.command != command:
        yaml, text = YAML(), io.BytesIO()
        yaml.width, yaml.preserve_quotes = 200, True
        yaml.indent(sequence=4, offset=2)
        document = yaml.load(folder / "counterseal.yaml")
        target = document["targets"][TARGET]
        target["command"] = command
        target.insert(2, "env", {"PYTHONPATH": str(folder.parents[1])})
        yaml.dump(document, text)
        configuration.apply(WORKSPACE, loading.parse(text.getvalue()), actor=HOST)
    elif rulebook.current(WORKSPACE).targets[TARGET].state.pinned_hash:
        return
    state = pinning.refresh(WORKSPACE, TARGET)
    if state.error:
        raise Mistake(f"The demo's maintenance desk did not start: {state.error}")
    pinning.approve(WORKSPACE, TARGET, state.seen_hash, actor=HOST)


def _new_token(name: str) -> str:
    try:
        operator = people.find(WORKSPACE, "operator")
        return tokens.issue(operator, name, classes=CLASSES, actor=HOST)[1]
    except Mistake as mistake:  # Revoked in an earlier run; the pages can restore it.
        click.echo(f"No token for {name}: {mistake}", err=True)
        return ""


def _welcome(seeded: Seeded) -> str:
    server = {
        "type": "http",
        "url": f"{settings.PUBLIC_URL}/mcp",
        "headers": {"Authorization": f"Bearer {seeded.tokens[YOUR_AGENT]}"},
    }
    sign_ins = [
        f"  {login:<10}{seeded.passwords[login]:<14}{purpose}"
        for login, (_, _, purpose) in PEOPLE.items()
    ]
    signing = (
        f"\nTo sign an approval, sign in at {passkeys.origin()}/accounts/2fa/ and add a passkey.\n"
        "The demo then adds a rule with `signature: true`, and its agent asks for an urgent order."
    )
    return "\n".join(
        [
            f"\nThe Counterseal demo is at {click.style(settings.PUBLIC_URL, bold=True)}\n",
            f"  {'Login':<10}Password",
            *sign_ins,
            *([signing] if passkeys.origin() else []),
            f"\nTo connect an agent of your own, and ask it about the project {agent.PROJECT}:\n",
            json.dumps({"mcpServers": {"counterseal": server}}, indent=2),
            f"\nCtrl-C stops the demo. To start afresh, delete {settings.DATA_DIR}\n",
        ]
    )
