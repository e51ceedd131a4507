"""`serve --demo` listens on 127.0.0.1, and offers signing on localhost."""

import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.demo.driving import Demo
from tests.support.browser import sign_in
from tests.support.passkeys import add_in_browser
from tests.support.stack import Stack
from tests.support.waiting import wait_for


def test_a_newcomer_adds_a_passkey_and_signs_an_order(tmp_path, page):
    with Stack(tmp_path) as stack:
        demo = Demo(stack)
        url = re.search(r"(http://localhost:\d+)/accounts/2fa/", demo.printed)[1]
        sign_in(page, url, "approver", demo.passwords["approver"])
        key = add_in_browser(page, url)
        offered = re.compile(r"Waiting for your signature:\n  (\S+)\n")
        wait_for(lambda: offered.search(demo.process.output()), timeout=120)

        page.goto(offered.search(demo.process.output())[1])
        page.click("[value=approve]")

        expect(page.locator("#status")).to_contain_text("Verified")
        assert key.touches == 1
        with closing(sqlite3.connect(tmp_path / "data/demo/desk.sqlite3")) as desk:
            sent = desk.execute("SELECT recipient FROM dispatches").fetchall()
        assert sent == [("urgent@pumpworks.example",)]
        assert "Traceback" not in demo.process.output()
