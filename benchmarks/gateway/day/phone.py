"""An approver in Chromium, on a phone's screen. The page itself reports each tap."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote_plus

from playwright.sync_api import Locator, Page, Request, sync_playwright

from tests.support import browser, programs
from tests.support.passkeys import add_in_browser
from tests.support.stack import PASSWORD, Stack

# Not `touchend`: Playwright cancels a touch, and makes another, if a live part is swapped under it.
COUNTING = 'addEventListener("click", (event) => event.pointerType === "touch" && tapped(), true)'
DECIDING = re.compile(r"/(decide|batch|standing)/")


class Phone:
    def __init__(self, page: Page, stack: Stack) -> None:
        # Browsers allow no passkey at an IP address.
        self.page, self.url = page, stack.url.replace("127.0.0.1", "localhost")
        self.taps = 0
        # For each deciding form that was sent: its fields, and the text of the page that sent it.
        self.decisions: list[tuple[str, str]] = []
        self._text = ""
        page.context.expose_function("tapped", self.tap_outside)
        page.context.add_init_script(COUNTING)
        page.on("request", self._sent)

    def sign_in(self) -> None:
        browser.sign_in(self.page, self.url, "approver", PASSWORD)
        self.key = add_in_browser(self.page, self.url)

    def tap_outside(self) -> None:
        """On what belongs to the phone and not to the page, such as a notification."""
        self.taps += 1

    def open(self, path: str) -> None:
        """From a notification or a link."""
        self.tap_outside()
        self.page.goto(self.url + path)

    def press(self, words: str) -> None:
        self._text = self.page.text_content("main") or ""
        with self.page.expect_navigation():
            self.page.locator("main a, main button").filter(has_text=re.compile(words)).tap()

    def choose(self, field: Locator, value: str) -> None:
        """One tap opens the phone's own list, and one picks from it."""
        self.tap_outside()
        self.tap_outside()
        field.select_option(value)

    def _sent(self, request: Request) -> None:
        if request.method == "POST" and DECIDING.search(request.url):
            self.decisions.append((unquote_plus(request.post_data or ""), self._text))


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
