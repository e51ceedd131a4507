from playwright.sync_api import expect

from gateway.notifications.models import Message
from tests.support.browser import PHONE, assert_accessible, sign_in

from .support import FINANCE, deliver, posted, slack, webhook


def test_only_this_workspaces_admins_see_or_test_a_channel(gateway, configure, receiver, pay):
    configure(FINANCE, notifications={"payments-room": slack()})
    pay()
    deliver()
    receiver.requests.clear()

    for name in ("operator", "approver", "auditor"):
        person = gateway.client(name)
        assert person.get("/notifications/").status_code == 403
        assert person.post("/notifications/payments-room/test/").status_code == 403
    outsider, admin = gateway.client("outsider"), gateway.client("admin", enforce_csrf_checks=True)
    assert "payments-room" not in outsider.get("/notifications/").text
    assert outsider.post("/notifications/payments-room/test/").status_code == 404
    assert admin.post("/notifications/payments-room/test/").status_code == 403
    assert admin.get("/notifications/payments-room/test/").status_code == 405
    assert receiver.requests == []
    shown = admin.get("/notifications/").text
    assert "payments-room" in shown
    assert "B0/private" not in shown


def test_the_test_button_says_how_it_went_and_ends_a_back_off(
    gateway, configure, receiver, mailpit, pay, new_page, tmp_path
):
    channels = {"mail": mailpit.channel(), "team": slack(operations="routed")}
    configure(FINANCE, notifications={**channels, "pager": webhook(receiver)})
    receiver.status = 503
    pay()
    deliver()
    page = sign_in(new_page(), gateway.url, "admin", gateway.password)
    page.goto(f"{gateway.url}/notifications/")

    page.get_by_role("button", name="Send a test pager").click()
    expect(page.get_by_role("alert")).to_contain_text("The webhook answered 503.")
    assert_accessible(page)
    page.screenshot(path=tmp_path / "channels-desktop.png", full_page=True)
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.screenshot(path=tmp_path / "channels-phone.png", full_page=True)

    receiver.status = 200
    Message.objects.filter(status="retrying").update(due_at="2999-01-01T00:00Z")
    page.get_by_role("button", name="Send a test pager").click()
    expect(page.get_by_text("pager accepted the test message")).to_be_visible()
    deliver()
    assert [m["type"] for m in posted(receiver, "/hook")[-2:]] == ["test", "operation.request"]
    assert len(gateway.events(kind="channel.tested")) == 2


def test_from_an_email_a_signed_in_approver_decides_in_two_taps(
    gateway, configure, mailpit, bank, pay, new_page, tmp_path
):
    configure(FINANCE, notifications={"mail": mailpit.channel()})
    page = new_page(viewport=PHONE, has_touch=True)
    sign_in(page, gateway.url, "approver", gateway.password)
    held = pay(48_000)
    deliver()
    page.goto("about:blank")
    page.set_content(mailpit.take()["approver"]["HTML"])
    page.screenshot(path=tmp_path / "mail-phone.png")

    page.get_by_role("link", name="Review").tap()
    page.get_by_role("button", name="Approve", exact=True).tap()

    expect(page.get_by_text("Done, and confirmed by reading the target")).to_be_visible()
    assert gateway.settled(held.id)["status"] == "verified"
    assert len(bank.calls("send_payment")) == 1
