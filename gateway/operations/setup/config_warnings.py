"""What is probably a mistake in a valid configuration, or not ready yet."""

import asyncio
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from gateway.catalog import misspellings, rulebook
from gateway.catalog.rulebook import Served
from gateway.config.fields import SecretRef
from gateway.config.loading import Parsed, Problem
from gateway.config.safeyaml import Path
from gateway.connectors import pool, runtime
from gateway.connectors.base import TargetError
from gateway.identity import callers
from gateway.identity.models import Workspace
from gateway.vault.models import Secret

Found = Iterator[tuple[Path, str]]
PATIENCE_SECONDS = 10


def about(workspace: str, parsed: Parsed, *, connect: bool) -> list[Problem]:
    """`connect` starts or calls each target, so it is for configurations that may be applied."""
    book = rulebook.build(Workspace.objects.get(name=workspace), parsed.document)
    found = [*_secrets(workspace, parsed), *_people(workspace, parsed), *_unsent(parsed)]
    found += misspellings.in_(book)
    if connect:
        found += runtime.run(_unreachable(book.targets))
    return sorted((parsed.problem(*each) for each in found), key=lambda problem: problem.line)


def secret_references(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, SecretRef):
        yield path, value.secret
    elif isinstance(value, BaseModel | dict):
        for key, item in dict(value).items():
            yield from secret_references(item, (*path, key))


def _secrets(workspace: str, parsed: Parsed) -> Found:
    known = set(Secret.objects.filter(workspace=workspace).values_list("name", flat=True))
    for path, name in secret_references(parsed.document):
        if name not in known:
            yield path, f"the secret is not set yet; run `counterseal secret set {name}`"


def _people(workspace: str, parsed: Parsed) -> Found:
    members = list(callers.members(workspace))
    known = {f"user:{member.user.username}" for member in members}
    known.update(f"group:{group}" for member in members for group in member.groups)
    for index, grant in enumerate(parsed.document.grants):
        if grant.to not in known:
            yield ("grants", index, "to"), f"nobody is {grant.to} yet"
    approvers = [set(member.groups) for member in members if "approver" in member.roles]
    for index, rule in enumerate(parsed.document.rules):
        able = sum(not rule.approvers or bool(groups & {*rule.approvers}) for groups in approvers)
        if rule.then == "approve" and able < rule.quorum:
            among = f" in {' or '.join(rule.approvers)}" if rule.approvers else ""
            yield ("rules", index), f"it needs {rule.quorum} approver(s){among}; there are {able}"


def _unsent(parsed: Parsed) -> Found:
    rules, channels = parsed.document.rules, parsed.document.notifications
    for index, rule in enumerate(rules):
        reached = [each for name, each in channels.items() if each.takes_all or name in rule.notify]
        if rule.remind and not any("reminder" in channel.events for channel in reached):
            advice = "name one in `notify` whose `events` include `reminder`"
            yield ("rules", index, "remind"), f"no channel takes this rule's reminders; {advice}"
    named = {name for rule in rules for name in rule.notify}
    for name, channel in channels.items():
        # A suspension needs no rule, so a channel for that alone is complete.
        if not (channel.takes_all or name in named or set(channel.events) == {"suspended"}):
            why = "no rule names it in `notify`, so it hears of no operation"
            yield ("notifications", name), f"{why}; name it, or set `operations: all`"


async def _unreachable(targets: dict[str, Served]) -> list[tuple[Path, str]]:
    async def problem(served: Served) -> str:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await pool.connector(served.endpoint).listing()
        except (TargetError, TimeoutError) as error:
            return str(error) or f"no answer in {PATIENCE_SECONDS} s"
        return ""

    problems = await asyncio.gather(*map(problem, targets.values()))
    return [
        (("targets", name), f"cannot be reached: {message}")
        for name, message in zip(targets, problems, strict=True)
        if message
    ]
