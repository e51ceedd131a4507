"""Following the links to the rest of a long value."""

import html
import re

HTMX = {"HX-Request": "true"}
REST = re.compile(r'<span class="rest">.*?hx-(?:get|post)="([^"]+)".*?</span>')


def links(response, section):
    found = map(html.unescape, REST.findall(response.text))
    return [url for url in found if f"section={section}&" in url]


def rest_of(fetch, url):
    body = fetch(url, headers=HTMX).text
    onward = REST.search(body)
    rest = rest_of(fetch, html.unescape(onward[1])) if onward else ""
    return html.unescape(REST.sub("", body)) + rest


def start(url):
    return int(url.rpartition("=")[2])
