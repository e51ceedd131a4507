"""Middleware that writes into every link and form what no template may forget: the page's
workspace, and the mark by which `repeats` knows a form again.

It reads only our own markup. Users' text has been escaped by then, and holds no tag.
"""

import html
import re
import secrets
from collections.abc import Callable
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.utils.html import format_html

from . import repeats, workspaces

Handler = Callable[[HttpRequest], HttpResponseBase]

_FORM = re.compile(r"<form\b[^<>]*>")
_LINKING_TAG = re.compile(r"<(?:a|form)\b[^<>]*>|<\w[^<>]* hx-(?:get|post)=[^<>]*>")
_ADDRESS = re.compile(r'( (?:href|action|hx-get|hx-post)=")([^"]*)')


def middleware(get_response: Handler) -> Handler:
    def stamp(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        workspace = workspaces.shown(request)
        # Someone who has one workspace keeps short addresses.
        in_links = workspace if workspace and workspaces.is_in_several(request) else ""
        for header in ("Location", "HX-Redirect"):
            if in_links and header in response:
                response[header] = carrying(response[header], in_links)
        if _is_page(response):
            assert isinstance(response, HttpResponse)
            page = response.content.decode()
            if in_links:
                page = _LINKING_TAG.sub(lambda tag: _with_links(tag[0], in_links), page)
            response.content = _FORM.sub(
                lambda tag: _with_fields(tag[0], workspace, in_links), page
            )
        return response

    return stamp


def carrying(address: str, workspace: str) -> str:
    """One of our own addresses, naming the workspace unless it names one already."""
    if not address.startswith(("/", "?")) or address.startswith("//"):
        return address
    parts = urlsplit(address)
    query = QueryDict(parts.query, mutable=True)
    query.setdefault(workspaces.KEY, workspace)
    if onward := query.get("next"):
        query["next"] = carrying(onward, workspace)
    return parts._replace(query=query.urlencode()).geturl()


def _is_page(response: HttpResponseBase) -> bool:
    is_html = response.get("Content-Type", "").startswith("text/html")
    return is_html and not response.streaming and "Content-Disposition" not in response


def _with_links(tag: str, workspace: str) -> str:
    return _ADDRESS.sub(lambda m: m[1] + html.escape(carrying(html.unescape(m[2]), workspace)), tag)


def _with_fields(tag: str, workspace: str, in_links: str) -> str:
    """They come first, so that a form's own choice of workspace is the one that is read."""
    posts = 'method="post"' in tag
    fields = {
        workspaces.KEY: workspace if posts else in_links,
        # A form that only looks is answered afresh each time.
        repeats.FIELD: secrets.token_urlsafe() if posts and "data-looks" not in tag else "",
    }
    # After Back, a browser would lay old values over the state that the page now shows, by
    # position. drafts.js keeps them by name instead.
    if posts and workspace and "data-quiet" not in tag:
        tag = tag.removesuffix(">") + ' autocomplete="off">'
    hidden = '<input type="hidden" name="{}" value="{}">'
    return tag + "".join(format_html(hidden, *field) for field in fields.items() if field[1])
