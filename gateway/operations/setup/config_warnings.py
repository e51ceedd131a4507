"""What is probably a mistake in a valid configuration, or not ready yet."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from django.dispatch import Signal

from gateway.catalog import misspellings, rulebook
from gateway.catalog.rulebook import Rulebook, Served
from gateway.config.document import Document
from gateway.config.loading import Parsed, Problem
from gateway.config.policy import Rule
from gateway.config.safeyaml import Path
from gateway.config.secret_use import secret_references as secret_references
from gateway.connectors import connection_strings, pool, runtime
from gateway.connectors.base import TargetError
from gateway.identity import callers
from gateway.identity.models import Membership, Workspace
from gateway.operations.checks import accounts
from gateway.operations.upstream import remedies
from gateway.vault.models import Secret

from . import contract_warnings, grant_warnings, rule_warnings

Found = Iterator[tuple[Path, str]]
PATIENCE_SECONDS = 10
# Devices belong to a higher layer, which answers with those of the ids `among` who have one.
who_takes_push = Signal()
_ON_THE_HOST = {
    "secret": "run `counterseal secret set {}`",
    "review": "`counterseal tools approve {}`",
    "remind": "name one in `notify` whose `events` include `reminder`",
    "route": "name it in a rule's `notify`, or set `operations: all`",
}
_ON_A_PAGE = {
    "secret": "set {} under Configuration, Secrets",
    "review": "you have reviewed {} under Targets",
    "remind": "choose one under Notifications",
    "route": "choose its operations under Notifications",
}


def about(workspace: str, parsed: Parsed, *, connect: bool, on_page: bool = False) -> list[Problem]:
    """`connect` starts or calls each target, so it is for configurations that may be applied."""
    book = rulebook.build(Workspace.objects.get(name=workspace), parsed.document)
    found = in_(book, on_page=on_page)
    if connect:
        found += runtime.run(_unreachable(book.targets))
    else:
        found += _miswritten(book, on_page=on_page)
    return sorted((parsed.problem(*each) for each in found), key=lambda problem: problem.line)


def in_(book: Rulebook, *, on_page: bool) -> list[tuple[Path, str]]:
    """The advice names pages for someone in the browser, and else commands and keys."""
    advice, members = _ON_A_PAGE if on_page else _ON_THE_HOST, list(callers.members(book.workspace))
    return [
        *_secrets(book, advice),
        *_unreviewed(book, advice),
        *_disabled(book),
        *_too_few_approvers(book.document, members),
        *_unsent(book.document, members, advice),
        *misspellings.in_(book),
        *grant_warnings.in_(book, members),
        *rule_warnings.in_(book),
        *contract_warnings.in_(book),
    ]


def _secrets(book: Rulebook, advice: dict[str, str]) -> Found:
    known = {secret.name: secret for secret in Secret.objects.filter(workspace=book.workspace)}
    for path, name in secret_references(book.document):
        if name not in known or known[name].is_blank:
            state = "blank" if name in known else "not set yet"
            yield path, f"the secret is {state}; {advice['secret'].format(name)}"


def _miswritten(book: Rulebook, *, on_page: bool) -> Found:
    for name, served in book.targets.items():
        for key, error in connection_strings.faults_in_writing(served.endpoint):
            yield ("targets", name, key), remedies.for_pages(error) if on_page else error


def _unreviewed(book: Rulebook, advice: dict[str, str]) -> Found:
    for name, served in book.targets.items():
        if not served.state.pinned_hash:
            yield ("targets", name), f"its tools are served after {advice['review'].format(name)}"


def _disabled(book: Rulebook) -> Found:
    for name, served in book.targets.items():
        if served.pack_fault:
            yield ("targets", name, "pack"), f"the target is disabled: {served.pack_fault}"


def _approvers(rule: Rule, members: list[Membership]) -> list[str]:
    return [
        member.user_id
        for member in members
        if "approver" in member.roles
        and (not rule.approvers or {*member.groups} & {*rule.approvers})
    ]


def _too_few_approvers(document: Document, members: list[Membership]) -> Found:
    for index, rule in enumerate(document.rules):
        able = len(_approvers(rule, members))
        if rule.then == "approve" and able < rule.quorum:
            among = f" in {' or '.join(rule.approvers)}" if rule.approvers else ""
            yield ("rules", index), f"it needs {rule.quorum} approver(s){among}; there are {able}"


def _unsent(document: Document, members: list[Membership], advice: dict[str, str]) -> Found:
    rules, channels = document.rules, document.notifications
    for index, rule in enumerate(rules):
        reached = [each for name, each in channels.items() if each.takes_all or name in rule.notify]
        if not rule.remind or any("reminder" in channel.events for channel in reached):
            continue
        answers = who_takes_push.send(Rule, among=_approvers(rule, members))
        if not any(takers for _, takers in answers):
            why = "no channel takes this rule's reminders, and none of its approvers takes push"
            yield ("rules", index, "remind"), f"{why}; {advice['remind']}"
    named = {name for rule in rules for name in rule.notify}
    for name, channel in channels.items():
        # A suspension needs no rule, so a channel for that alone is complete.
        if not (channel.takes_all or name in named or set(channel.events) == {"suspended"}):
            why = "no rule names it, so it hears of no operation"
            yield ("notifications", name), f"{why}; {advice['route']}"


async def _unreachable(targets: dict[str, Served]) -> list[tuple[Path, str]]:
    async def problem(served: Served) -> str:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await pool.connector(served.endpoint).listing()
        except (TargetError, TimeoutError) as error:
            return str(error) or f"no answer in {PATIENCE_SECONDS} s"
        return ""

    async def placed(name: str, served: Served) -> list[tuple[Path, str]]:
        if served.endpoint.oauth:
            if served.state.pinned_hash:
                return []  # No person's token is used for settings that are not applied.
            return [(("targets", name), f"needs an account: {accounts.link(served.endpoint)}")]
        if not (message := await problem(served)):
            return []
        faults: connection_strings.Faults = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                faults = await connection_strings.faults(served.endpoint, message)
        return [
            (("targets", name, key), f"cannot be used: {error}") for key, error in faults.items()
        ] or [(("targets", name), f"cannot be reached: {message}")]

    found = await asyncio.gather(*(placed(*each) for each in targets.items()))
    return [each for of_one in found for each in of_one]
