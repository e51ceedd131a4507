"""The line above each page that leads an admin on, once they have opened the checklist."""

from django.http import HttpRequest

from gateway.catalog import rulebook
from gateway.console import access, workspaces

from .checklist import Checklist

_KEY = "guided"
# The checklist itself, and the pages on which a request is decided.
_NOT_ON = ("/setup/", "/operations/", "/batch/")


def follow(request: HttpRequest, workspace: str, wanted: bool) -> None:
    chosen = request.session.get(_KEY, {})
    if chosen.get(workspace) != wanted:
        request.session[_KEY] = {**chosen, workspace: wanted}


def checklist_to_show(request: HttpRequest) -> Checklist | None:
    """The inbox of a workspace without a target shows it unasked."""
    workspace = workspaces.shown(request)
    if not workspace or not request.user.is_authenticated or request.path.startswith(_NOT_ON):
        return None
    wanted = request.session.get(_KEY, {}).get(workspace)
    if wanted is None and request.path == "/":
        wanted = not rulebook.current(workspace).targets
    caller = access.caller_in(request, workspace) if wanted else None
    if caller is None or "admin" not in caller.roles:
        return None
    found = Checklist(caller)
    return found if found.next else None
