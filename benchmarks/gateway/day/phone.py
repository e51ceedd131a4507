"""An approver in Chromium, on a phone's screen. The page reports the taps that it gets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import unquote_plus

from playwright.sync_api import Locator, Page, Request, sync_playwright

from tests.support import browser, programs
from tests.support.passkeys import add_in_browser
from tests.support.stack import PASSWORD, Stack

# Not `touchend`: Playwright cancels a touch, and makes another, if a live part is swapped under it.
COUNTING = 'addEventListener("click", (event) => event.pointerType === "touch" && tapped(), true)'
DECIDING = re.compile(r"/(decide|batch|standing)/")
# In a plan or a batch, each call has a card that links to its operation.
CELLS = """(rows) => rows.map((row) => [
    row.closest(".step, .item")?.querySelector("a.small").pathname.split("/")[2],
    ...[...row.children].map((part) => part.textContent.trim()),
])"""


class Cell(NamedTuple):
    about: str | None  # an operation, or None for all on the page
    name: str
    text: str


class Form(NamedTuple):
    fields: str
    cells: list[Cell]  # of the page that sent it, folded ones included


class Phone:
    def __init__(self, page: Page, stack: Stack) -> None:
        # Browsers allow no passkey at an IP address.
        self.page, self.url = page, stack.url.replace("127.0.0.1", "localhost")
        self.taps = 0
        self.decisions: list[Form] = []
        self._cells: list[Cell] = []
        page.context.expose_function("tapped", self._count_tap)
        page.context.add_init_script(COUNTING)
        page.on("request", self._sent)

    def sign_in(self) -> None:
        browser.sign_in(self.page, self.url, "approver", PASSWORD)
        self.key = add_in_browser(self.page, self.url)

    def open(self, path: str) -> None:
        """From a notification or a link."""
        self._count_tap()
        self.page.goto(self.url + path)

    def press(self, words: str) -> None:
        rows = self.page.locator("main dl.rows > div, main .limit > div:first-child")
        self._cells, before = [Cell(*each) for each in rows.evaluate_all(CELLS)], self.taps
        with self.page.expect_navigation():
            self.page.locator("main a, main button").filter(has_text=re.compile(words)).tap()
        assert self.taps == before + 1, "The page did not report the tap."

    def choose(self, field: Locator, value: str) -> None:
        """One tap opens the phone's own list, and one picks from it."""
        self._count_tap()
        self._count_tap()
        field.select_option(value)

    def _count_tap(self) -> None:
        self.taps += 1

    def _sent(self, request: Request) -> None:
        if request.method == "POST" and DECIDING.search(request.url):
            self.decisions.append(Form(unquote_plus(request.post_data or ""), self._cells))


@contextmanager
def phone_for(stack: Stack) -> Iterator[Phone]:
    with sync_playwright() as playwright:
        program = programs.require("chromium")
        with playwright.chromium.launch(executable_path=program, args=browser.FLAGS) as chromium:
            context = chromium.new_context(
                viewport=browser.PHONE, has_touch=True, permissions=["notifications"]
            )
            context.set_default_timeout(browser.PATIENCE_MS)
            yield Phone(context.new_page(), stack)
