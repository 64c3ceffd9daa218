"""A real server, a real Chromium, and the checks that every page must pass."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.service.live import LiveServer

WIDTHS = {"phone": 390, "tablet": 820, "wide": 1440}
PATIENCE_MS = 90_000
DRAW_FIRST = """async ([figure]) => {
  figure?.scrollIntoView();
  while (figure?.isConnected && !figure.matches("[drawn]")) await new Promise(requestAnimationFrame);
}"""
AXE_OPTIONS = {
    "resultTypes": ["violations"],
    "preload": False,
    "selectors": False,
    "rules": {"region": {"enabled": False}},  # slow, and never serious
}
REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip(
        "playwright.sync_api", reason="needs Playwright: install the checks extra"
    )
    # The shell is the same browser without its window, at half the processor time.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("needs Debian's chromium-headless-shell or chromium package")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with LiveServer(tmp_path_factory.mktemp("site")) as live:
        yield live


@pytest.fixture
def visit(browser, request):
    """Open a browser for a user, or signed out. Its console must stay clean and its requests at home.

    An HTTP error that the test provokes is announced beforehand, as in `page.refusals.append(422)`.
    """
    pages, faults = [], []

    def watch(page, origin):
        def fail(fault):
            faults.append(fault)
            page.close()  # whatever the test waits for may never come

        def on_console(message):
            refusal = REFUSAL.match(message.text)
            if refusal and int(refusal[1]) in page.refusals:
                page.refusals.remove(int(refusal[1]))
            elif message.type == "error":
                fail(f"{message.text} ({message.location['url']})")

        def on_request(sent):
            if not sent.url.startswith((f"{origin}/", "data:", "blob:")):
                fail(f"a request left the host: {sent.url}")

        page.refusals = []
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: fail(error.stack or error.message))

    def open_page(name=None, role=None, *, site=None):
        site = site or request.getfixturevalue("server")
        context = browser.new_context(
            base_url=site.url, viewport={"width": WIDTHS["wide"], "height": 900}, reduced_motion="reduce"
        )
        context.set_default_timeout(PATIENCE_MS)
        pages.append(page := context.new_page())
        watch(page, site.url)
        if name:
            secret = site.link(name, role).rpartition("/")[2]
            assert context.request.post("/api/v1/session/link", data={"secret": secret}).ok
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []


@pytest.fixture(scope="session")
def check():
    """Assert that a page fits a phone, a tablet and a wide screen, and that axe-core finds nothing serious.

    With ECHOFUSE_SCREENSHOTS naming a folder, a picture at each width is left there.
    """
    axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="needs the checks extra").Axe()
    folder = os.environ.get("ECHOFUSE_SCREENSHOTS")

    def check_page(page, name):
        page.wait_for_load_state()
        while (undrawn := page.locator("plotly-figure:not([drawn]):visible")).count():
            undrawn.evaluate_all(DRAW_FIRST)
        for label, width in WIDTHS.items():
            page.set_viewport_size({"width": width, "height": 900})
            # Figures follow their panel a frame later.
            page.evaluate(
                "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
            )
            if folder:
                page.evaluate("() => scrollTo(0, 0)")
                page.screenshot(path=Path(folder) / f"{name}-{label}.png", full_page=True)
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width, f"{name} is too wide"
        found = axe.run(page, options=AXE_OPTIONS)
        serious = [
            (violation["id"], node["html"], node["failureSummary"])
            for violation in found.response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:3]
        ]
        assert serious == [], name

    return check_page
