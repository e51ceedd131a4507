"""The names that people see and type, and the stored ones that they stand for."""

import unicodedata
from collections.abc import Iterable

from django.utils.translation import gettext_lazy as _

from audit import export
from audit.search import Search
from gateway.catalog import publishing
from gateway.catalog.rulebook import Rulebook
from gateway.identity.models import Membership

# Those who act in the audit and are no person.
ACTORS = {"host": _("Command line"), "system": _("Counterseal"), "sso": _("Single sign-on")}


def folded(text: str) -> str:
    """Without differences of case or of encoding. SQLite's own folding knows only ASCII."""
    return unicodedata.normalize("NFKC", text).casefold()


def published(book: Rulebook, target: str, tool: str) -> str:
    """What agents call a tool. A target that was removed is taken to have had the usual prefix."""
    if pinned := book.tool(target, tool):
        return pinned.published_name
    settings = book.document.targets.get(target)
    return publishing.tool_name(settings.prefix_for(target) if settings else f"{target}_", tool)


def tools_called(book: Rulebook, typed: str) -> list[tuple[str, str]]:
    """Each target and tool that the text may mean, by its own name or its published one."""
    wanted = folded(typed)
    pinned = [
        (target, tool.name)
        for target, served in book.targets.items()
        for tool in served.tools.values()
        if wanted in map(folded, (tool.name, tool.published_name, *tool.earlier_names))
    ]
    if pinned:
        return pinned
    # The tool or its target may be gone, and its operations are still there.
    prefixes = {name: each.prefix_for(name) for name, each in book.document.targets.items()}
    under_a_prefix = [
        (target, typed[len(prefix) :])
        for target, prefix in prefixes.items()
        if wanted.startswith(prefix.casefold())
    ]
    cuts = [at for at, letter in enumerate(typed[:32]) if letter == "_"]
    return under_a_prefix + [(typed[:at], typed[at + 1 :]) for at in cuts]


def people_called(workspace: str, typed: str) -> list[str]:
    """The ids of members, revoked ones too. The exact spelling comes first."""
    wanted = folded(typed)
    members = Membership.objects.filter(workspace=workspace).values_list("user", "user__username")
    found = [(name != typed, user) for user, name in members if folded(name) == wanted]
    return [user for _inexact, user in sorted(found)]


def erased(workspace: str, user_ids: Iterable[str]) -> set[str]:
    """Those erased here. An account keeps its name for as long as another workspace has it."""
    revoked = Membership.objects.filter(workspace=workspace, revoked_at__isnull=False)
    candidates = set(revoked.values_list("user", flat=True)).intersection(user_ids)
    if not candidates:
        return set()
    lines = Search(kind="person.erased").events(workspace).values_list("line", flat=True)
    return candidates & {str(export.readable(line).get("subject")) for line in lines}
