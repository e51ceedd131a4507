"""Testing whether a tool classed read really changes nothing."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.catalog import suggestions
from gateway.console.admin.pages import posted
from gateway.identity.errors import Mistake
from gateway.operations.setup import probe as probes
from gateway.policy.refusals import Refusal

from .forms import ProbeForm
from .pages import Page, target_page, worded


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def probe(page: Page) -> HttpResponse:
    tool = page.asked_tool().tool
    if tool and tool.reader:
        if not page.settings.dsn:
            raise Mistake(_("This target's reads need no probe: the gateway makes them itself."))
        raise Mistake(_("A database's tools need no probe: each read runs read-only."))
    if tool is None or tool.can_write or not page.state.pinned_hash:
        raise Http404
    reads = suggestions.observers(tool, page.book.targets[page.name].tools.values())
    # It can observe itself, but then the observing is under suspicion too.
    reads.sort(key=lambda read: read.name == tool.name)
    form = ProbeForm(
        posted(page.request),
        reads=[read.name for read in reads],
        initial={
            "arguments": suggestions.example(tool),
            "observed_with": suggestions.example(reads[0]) if reads else {},
        },
    )
    if form.is_valid():
        given = [form.cleaned_data[key] for key in ("arguments", "observer", "observed_with")]
        try:
            operation = probes.file(page.caller, page.name, tool.name, *given)
        except (Mistake, Refusal) as error:
            form.add_error(None, worded(error))
        else:
            return redirect(operation)
    return page.show("probe", 400 if form.errors else 200, tool=tool, form=form)
