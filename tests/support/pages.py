"""A page's links and forms, as a browser without scripts would use them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin


@dataclass
class Form:
    action: str
    attributes: dict
    fields: dict = field(default_factory=dict)
    buttons: list = field(default_factory=list)

    @property
    def posts(self):
        return self.attributes.get("method") == "post"

    def send(self, browser, follow=False, **changes):
        return browser.post(self.action, self.fields | changes, follow=follow)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.address = response.wsgi_request.get_full_path()
        self.links, self.forms, self._form, self._textarea = [], [], None, None
        self.feed(response.text)

    def form(self, having):
        """The one that posts, and has a field of this name or this in its address."""
        (found,) = (f for f in self.forms if f.posts and (having in f.fields or having in f.action))
        return found

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        for link in filter(None, [tag == "a" and given.get("href"), given.get("hx-get")]):
            if link.startswith(("/", "?")):
                self.links.append(urljoin(self.address, link))
        if tag == "form":
            self._form = Form(urljoin(self.address, given.get("action", "")), given)
            self.forms.append(self._form)
        elif self._form and "name" in given and "disabled" not in given:
            self._control(tag, given)

    def _control(self, tag, given):
        if tag == "button":
            self._form.buttons.append({given["name"]: given.get("value", "")})
            return
        values = self._form.fields.setdefault(given["name"], [])
        if tag == "textarea":
            self._textarea = values
            values.append("")
        elif tag == "input" and (
            given.get("type") not in ("checkbox", "radio") or "checked" in given
        ):
            values.append(given.get("value") or "")

    def handle_data(self, data):
        if self._textarea:
            self._textarea[-1] += data

    def handle_endtag(self, tag):
        self._textarea = None
        if tag == "form":
            self._form = None
