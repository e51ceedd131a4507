"""The approver's phone."""

from playwright.sync_api import expect

from tests.postgresql.test_in_a_browser import look
from tests.support.browser import PHONE, sign_in

from .samples import configmap, deployment, new_image, secret


def test_a_diff_is_read_and_approved_on_a_phone(desk, gateway, new_page):
    desk.given(deployment())
    desk.given(configmap(a="1"))
    patching = desk.held("patch", kind="deploy", name="web", patch=new_image("app:2"))
    applying = desk.held("apply", manifest=[configmap(a="2"), secret(password="hunter22")])
    deleting = desk.held("delete", kind="ns", name=desk.ns)
    page = sign_in(new_page(viewport=PHONE), gateway.url, "approver", gateway.password)

    for name, held in {"manifest": applying, "namespace": deleting, "patch": patching}.items():
        page.goto(f"{gateway.url}/operations/{held}/")
        look(page, f"kubernetes-{name}")
    expect(page.locator(".diff .added")).to_contain_text("image: app:2")
    expect(page.locator(".diff .added")).to_be_in_viewport()
    page.get_by_role("button", name="Approve").click()

    expect(page.get_by_text("Done, and confirmed by reading the target")).to_be_visible()
    look(page, "kubernetes-verified")
    assert "app:2" in str(desk.live("deployments", "web")["spec"])
