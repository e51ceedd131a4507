"""The checklist, and the choice of someone who works alone."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from gateway.catalog import rulebook
from gateway.console.admin import amending, pages
from gateway.identity.callers import Caller
from gateway.operations.setup.amendments import Amendment
from gateway.operations.setup.yaml_edits import REMOVE, Changes

from . import guide
from .checklist import Checklist


@pages.page(pages.FORM)
def checklist(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.method == "POST":
        guide.follow(request, caller.workspace, False)
        return redirect("/")
    found = Checklist(caller)
    guide.follow(request, caller.workspace, found.next is not None)
    context = {"checklist": found, "next": found.next, "book": rulebook.current(caller.workspace)}
    return render(request, "setup/checklist.html", context)


@pages.page(pages.FORM)
def self_approval(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    now = book.document.self_approval
    # The form says which way it meant, so that an older tab cannot turn the choice round.
    allow = request.POST.get("allow") == "yes" if request.method == "POST" else not now
    here = amending.Page(
        request, caller, book, "setup/self_approval.html", reverse("setup"), {"allow": allow}
    )
    changes: Changes = {("self_approval",): allow or REMOVE} if allow != now else {}
    done = _("Approvers can now approve their own agents' requests.")
    return here.save(Amendment(changes), done if allow else _("Self-approval is off."))
