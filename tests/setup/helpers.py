from html.parser import HTMLParser

from gateway.catalog import rulebook


class _Form(HTMLParser):
    """What a browser would send from the last POST form of a page's main part."""

    def __init__(self, page):
        super().__init__()
        self.values, self._open = {}, None
        self.feed('<form method="post"' + page.rpartition('method="post"')[2])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        ticks = given.get("type") in ("checkbox", "radio")
        if tag == "input" and (not ticks or "checked" in given):
            self.values.setdefault(given["name"], []).append(given.get("value", ""))
        elif tag in ("select", "textarea"):
            self._open = tag, given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self._open[1]] = [given["value"]]

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = [text.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


def submit(client, page, **changes):
    """Sends the page's form as it stands, with these changes."""
    address = f"{page.request['PATH_INFO']}?{page.request.get('QUERY_STRING', '')}"
    return client.post(address, _Form(page.text).values | changes, follow=True)


def document():
    return rulebook.current("default").document
