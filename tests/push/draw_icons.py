"""Draws the home-screen icons from logo.svg: `python -m tests.push.draw_icons`."""

from playwright.sync_api import sync_playwright

from tests.support.browser import FLAGS
from tests.support.programs import ROOT, require

STATIC = ROOT / "gateway/console/static/counterseal"


def draw(page, name, size, mark, *, share, background):
    page.set_viewport_size({"width": size, "height": size})
    centred = f"margin:0;height:100vh;display:grid;place-items:center;background:{background}"
    page.set_content(f"<style>body{{{centred}}}svg{{width:{share}vw}}</style>{mark}")
    page.screenshot(path=STATIC / f"icons/{name}.png", omit_background=True)


if __name__ == "__main__":
    logo = (STATIC / "logo.svg").read_text()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=require("chromium"), args=FLAGS
        ).new_page()
        # Opaque for iOS, and within the middle 80%, which no Android launcher cuts off.
        for size in (180, 192, 512):
            draw(page, size, size, logo, share=76, background="#f6f4ef")
        # Android's status bar uses only the outline.
        outline = logo.replace('fill="#c2452d"', 'fill="none"').replace("#fff8ef", "#fff")
        outline = outline.replace("0 0 32 32", "6 6 20 20")
        draw(page, "status-bar", 96, outline, share=100, background="none")
