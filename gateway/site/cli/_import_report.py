"""What `config import` tells a person: what became of each server, and what to do next."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from gateway import packs
from gateway.catalog.scanner import visible
from gateway.config.fields import CLASSES
from gateway.config.importing.addresses import LOOPBACK_NAMES
from gateway.config.importing.client_files import Client
from gateway.identity import callers
from gateway.operations.setup.importing import Imported, Outcome

_TOKEN_PROMPT = {
    "type": "promptString",
    "id": "counterseal-token",
    "description": "Counterseal token",
    "password": True,
}


def lines(imported: Imported, client: Client, workspace: str, url: str) -> Iterator[str]:
    names = [each.entry.name for each in imported.outcomes]
    for outcome in imported.outcomes:
        name = outcome.entry.name
        if names.count(name) > 1 and outcome.entry.project:
            name += f" in {outcome.entry.project}"
        yield from map(_one_line, _about(name, outcome, imported))
    gated = [each for each in imported.outcomes if each.target]
    if not gated:
        yield "\nNo server was imported. The output is the configuration in force."
        return
    yield "\nNothing has been applied. Next:"
    steps = [*_steps(gated, imported, client, workspace), _paste(gated, client, url)]
    for number, (what, *how) in enumerate(steps, start=1):
        yield f"\n{number}. {_one_line(what)}"
        yield from (f"     {line}" for line in how)


def _about(name: str, outcome: Outcome, imported: Imported) -> Iterator[str]:
    if not outcome.target:
        yield f"{name}: left out, because {outcome.notes[0]}."
        return
    target = imported.document.targets[outcome.target]
    if not outcome.is_new:
        yield f"{name}: already the target {outcome.target}, which stays as it is."
    elif target.pack:
        yield f"{name}: the target {outcome.target}, with the pack {target.pack}."
    else:
        yield f"{name}: the target {outcome.target}{', stateful' if target.stateful else ''}."
    yield from (f"  {note}" for note in outcome.notes)
    if outcome.is_new and target.stateful:
        yield (
            "  If it remembers nothing between calls, remove `stateful`: its waiting requests "
            "then outlast a restart."
        )


def _steps(
    gated: list[Outcome], imported: Imported, client: Client, workspace: str
) -> Iterator[list[str]]:
    def command(words: str) -> str:
        option = "" if workspace == "default" else f" --workspace {shlex.quote(workspace)}"
        return f"counterseal {words}{option}"

    document, targets = imported.document, [each.target for each in gated]
    grants = [grant for grant in document.grants if grant.target in targets]
    members = list(callers.members(workspace))
    operators = [each.user.username for each in members if "operator" in each.roles]
    granted = [grant.to.removeprefix("user:") for grant in grants if grant.to.startswith("user:")]
    alone = operators if len(operators) == 1 else []
    operator = next(iter(granted + alone), "NAME")
    if not operators or (granted and all(each.user.username != operator for each in members)):
        has_admin = any("admin" in each.roles for each in members)
        more = "" if has_admin else " --role approver --role admin"
        yield [
            "Add the person for whom the agent acts. The password is read from standard input.",
            command(f"user add {shlex.quote(operator)} --role operator{more} --password-stdin"),
        ]
    approvers = [each.user.username for each in members if "approver" in each.roles]
    if not set(approvers) - (set() if document.self_approval else {operator}):
        yield [
            "Add someone else who approves, or later choose “I work alone” on the Set-up page.",
            command("user add APPROVER --role approver --password-stdin"),
        ]
    if lacking := [name for name in targets if all(grant.target != name for grant in grants)]:
        yield [
            f"Nobody has a grant on {', '.join(lacking)}. Write one, or import again with:",
            f"--grant user:{operator}",
        ]
    if unset := [name for each in gated for name in each.unset]:
        yield ["Give the missing secrets.", *(command(f"secret set {name}") for name in unset)]
    used = [target.pack for target in document.targets.values()]
    own = [pack.name for pack in used if isinstance(pack, packs.Applied) and pack.from_file]
    yield [
        "Save the output as counterseal.yaml"
        + (f", in the folder from which {', '.join(own)} is found" if own else "")
        + ". Read it, since applying it starts its commands.",
        command("config apply counterseal.yaml"),
    ]
    if signed_in := [name for name in targets if document.targets[name].per_operator]:
        yield [
            "Run `counterseal serve`, and connect an account as an admin, so that the tools can be "
            "read. Each operator connects their own on the same page.",
            *(f"{settings.PUBLIC_URL}/connections/{name}/" for name in signed_in),
        ]
    admins = [each.user.username for each in members if "admin" in each.roles]
    # The first step makes the operator an admin where there is none.
    admin = operator if operator in admins or not admins else admins[0]
    under = dict.fromkeys(signed_in, f" --as {shlex.quote(admin)}")
    yield [
        "Review and pin the tools.",
        *(command(f"tools approve {name}{under.get(name, '')}") for name in targets),
    ]
    if unclassed := [name for name in targets if not document.targets[name].pack]:
        yield [
            f"Give the tools of {', '.join(unclassed)} their classes, under Targets in the "
            "console. Until then each call counts as destructive and waits for a person, reads too."
        ]
    wanted = {each for grant in grants for each in grant.classes} if not lacking else set(CLASSES)
    classes = " ".join(f"--class {each}" for each in CLASSES if each in wanted)
    agent = "assistant" if client is Client.UNKNOWN else re.sub(r"\W", "-", client.lower())
    yield [
        "Issue a token, and start the gateway unless it runs.",
        command(f"token issue --operator {shlex.quote(operator)} --agent {agent} {classes}"),
        "counterseal serve",
    ]


def _paste(gated: list[Outcome], client: Client, url: str) -> list[str]:
    replaced = ", ".join(dict.fromkeys(each.entry.name for each in gated))
    entry, advice = _entry(client, url)
    return [
        f"In {client}, remove {replaced}: while they stay, the agent can go round the gateway. "
        f"Put this in their place, and restart it. {advice}",
        *json.dumps(entry, indent=2).splitlines(),
    ]


def _entry(client: Client, url: str) -> tuple[dict[str, Any], str]:
    def by_address(token: str) -> dict[str, Any]:
        return {"url": url, "headers": {"Authorization": f"Bearer {token}"}}

    or_oauth = "Without `headers`, the client signs in through the browser instead."
    exported = f"Start it with the token in COUNTERSEAL_TOKEN. {or_oauth}"
    if client is Client.VS_CODE:
        server = {"type": "http", **by_address("${input:counterseal-token}")}
        entry = {"inputs": [_TOKEN_PROMPT], "servers": {"counterseal": server}}
        return entry, f"It asks for the token. {or_oauth}"
    if client is Client.CLAUDE_CODE:
        server, advice = {"type": "http", **by_address("${COUNTERSEAL_TOKEN}")}, exported
    elif client is Client.CURSOR:
        server, advice = by_address("${env:COUNTERSEAL_TOKEN}"), exported
    else:
        env = {"COUNTERSEAL_TOKEN": "TOKEN"}
        parts = urlsplit(url)
        in_clear = parts.scheme == "http" and parts.hostname not in LOOPBACK_NAMES
        arguments = [url, "--allow-http"] if in_clear else [url]
        server = {"command": "counterseal-connect", "args": arguments, "env": env}
        advice = (
            "`pip install ./clients/python`, in a clone of Counterseal, installs the command; give "
            "its full path if the client does not find it. Replace TOKEN"
        ) + (
            ". Without https it travels in clear, which --allow-http accepts."
            if in_clear
            else ", or leave `env` out to sign in through the browser."
        )
    return {"mcpServers": {"counterseal": server}}, advice


def _one_line(text: str) -> str:
    """A name from the file must not pass for a line of ours, or drive the terminal."""
    return visible(text).replace("\n", "<U+000A>")
