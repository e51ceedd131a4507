import csv
import re

from audit import verify
from tests.support.browser import PHONE, assert_accessible, sign_in

from .helpers import ask, finish


def test_an_auditor_finds_who_changed_a_resource_and_takes_the_evidence(installed, new_page):
    finish(installed, ask(installed, "acme-other"))
    operation_id = finish(installed, ask(installed, "acme-<b>ada@example.com</b>"))
    page = sign_in(new_page(), installed.url, "auditor", installed.password)
    page.goto(f"{installed.url}/audit/")
    with page.expect_download() as whole:
        page.get_by_role("button", name="Export JSON Lines").click()
    lines = whole.value.path().read_bytes().splitlines()
    (exported,) = installed.events(kind="audit.exported", actor=installed.caller("auditor").user_id)
    assert verify.verify(lines).head == exported["hash"]

    page.get_by_label("Resource").fill("acme-<b>ada@example.com</b>")
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()
    assert "example.com" not in page.url and "acme-other" not in page.content()
    assert_accessible(page)
    with page.expect_download() as part:
        page.get_by_role("button", name="Export CSV").click()
    rows = list(csv.DictReader(part.value.path().read_text().splitlines()))
    assert {row["operation"] for row in rows} == {operation_id}

    page.set_viewport_size(PHONE)
    for link in ("acme-<b>ada@example.com</b>", "Receipt"):
        with page.expect_navigation():
            page.get_by_role("link", name=link).first.click()
        assert re.search(r"Voted to approve\s.*\s?approver", page.inner_text("main"))
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert_accessible(page)

    page.goto(f"{installed.url}/audit/chain/")
    assert_accessible(page)
    with page.expect_download() as checkpoint:
        page.get_by_role("button", name="fresh checkpoint").click()
    assert checkpoint.value.path().read_text().split("\n")[1] == str(len(installed.events()))
