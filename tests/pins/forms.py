"""Sending a page's form as a browser would."""

import html
from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.forms, self._open = [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({"action": given.get("action"), "fields": {}, "buttons": {}})
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self._add(given["name"], given.get("value") or "")
        elif tag in ("button", "textarea", "select"):
            self._open, self._value = (tag, given.get("name")), given.get("value") or ""
            if tag == "textarea":
                self._add(given["name"], "")
        elif tag == "option":
            values = self.forms[-1]["fields"].setdefault(self._open[1], [])
            self._choosing = "selected" in given or not values
            if self._choosing:
                values[:] = [given.get("value")]

    def handle_data(self, text):
        tag, name = self._open or (None, None)
        if tag == "button" and self.forms:
            self.forms[-1]["buttons"][text.strip()] = {name: self._value} if name else {}
        elif tag == "textarea":
            self.forms[-1]["fields"][name] = [text.removeprefix("\n")]
        elif tag == "select" and self.forms[-1]["fields"].get(name) == [None]:
            self.forms[-1]["fields"][name] = [text]

    def handle_endtag(self, tag):
        if self._open and tag == self._open[0]:
            self._open = None

    def _add(self, name, value):
        self.forms[-1]["fields"].setdefault(name, []).append(value)


class Tab:
    def __init__(self, gateway, name="admin"):
        self.client = gateway.client(name)

    def open(self, path):
        return self._show(self.client.get(path, follow=True))

    def form(self, button):
        return next(form for form in _Forms(self.page).forms if button in form["buttons"])

    def press(self, button, **typed):
        form = self.form(button)
        pressed, action = form["buttons"][button], (form["action"] or "").partition("#")[0]
        address = self.address.partition("?")[0] + action if action[:1] == "?" else action
        fields = form["fields"] | typed | pressed
        return self._show(self.client.post(address or self.address, fields, follow=True))

    def _show(self, response):
        self.page, self.address = response.content.decode(), response.wsgi_request.get_full_path()
        return html.unescape(self.page)
