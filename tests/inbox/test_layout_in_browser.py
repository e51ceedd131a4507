"""Every page on a phone, with ordinary text and with text of twice the size."""

from urllib.parse import urlsplit

import pytest
from django.urls import resolve

from gateway.identity.models import ROLES, User
from tests.support.browser import PHONE

from .steps import pay, set_limit

# Words that are split although a line could hold them, and words that lie on other words.
FAULTS = """() => {
  const faults = [], boxes = [], range = document.createRange();
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, parent = text.parentElement;
    const apart = ".visually-hidden, .skip, thead, .editor, select, textarea, svg";
    if (!parent.checkVisibility() || parent.closest(apart)) continue;
    for (const word of text.data.matchAll(/[\\p{L}\\p{N}]+/gu)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const parts = [...range.getClientRects()].filter((part) => part.width);
      const width = parts.reduce((sum, part) => sum + part.width, 0);
      const isWord = /^\\p{L}\\p{Ll}+$/u.test(word[0]) && !parent.closest("pre");
      if (isWord && parts.length > 1 && width < innerWidth / 2) faults.push(`split: ${word[0]}`);
      const floats = parent.closest(".bar, .foot, .workspace, .later");
      if (!floats) boxes.push(...parts.map((part) => [word[0], part]));
    }
  }
  boxes.forEach(([word, a], index) => boxes.slice(index + 1).forEach(([other, b]) => {
    const wide = Math.min(a.right, b.right) - Math.max(a.left, b.left);
    const high = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
    const overlap = wide > 2 && high > Math.min(a.height, b.height) / 3;
    if (overlap) faults.push(`overlap: ${word}, ${other}`);
  }));
  if (document.documentElement.scrollWidth > innerWidth) faults.push("wider than the screen");
  return faults;
}"""
LINKS = """links => links.filter((a) => a.origin === location.origin).map((a) => a.href)"""


@pytest.mark.timeout(600)
def test_words_stay_whole_and_apart(gateway, agent, open_as):
    gateway.add("chief", ROLES, ["staff", "finance"]), gateway.add("chief", ROLES, [], "elsewhere")
    User.objects.update(email="accounts.payable.department@subsidiary.northwind.example.com")
    done = set_limit(agent)
    gateway.approve(done.id), gateway.settled(done.id), gateway.agent("chief")
    pay(agent, 100, "payments.incoming@subsidiary.northwind.example.com"), pay(agent, 200)
    set_limit(agent, 9, "acme-2")
    page = open_as("chief", viewport=PHONE)
    waiting, seen, faults = [page.url], set(), []

    while waiting:
        address = waiting.pop()
        match = resolve(urlsplit(address).path)
        visit = match.route, match.route.endswith(">/") and match.kwargs.get("operation_id")
        if visit in seen or match.route.endswith(("download/", "next/")):
            continue
        seen.add(visit)
        page.goto(address)
        waiting += page.eval_on_selector_all("a[href]", LINKS)
        for size in ("100%", "200%"):
            page.evaluate("size => { document.documentElement.style.fontSize = size }", size)
            faults += [f"{match.route} at {size}: {each}" for each in set(page.evaluate(FAULTS))]

    assert len(seen) > 40
    assert not faults, "\n".join(faults)
