"""Steps by command, REST and page. Each ends when the user has the answer."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.harness import timed
from benchmarks.interfaces.meter import Peak
from tests.service.clients import LiveClient
from tests.service.live import LiveServer, environment

_PATIENCE_MS = 120_000
_RESULT_SHOWS = """() => {
  if (!location.pathname.startsWith("/jobs/") || document.readyState === "loading") return false;
  if (document.querySelector("#job[every]")) return false;
  const first = document.querySelector("#job plotly-figure");
  return !first || first.matches("[drawn]") || first.getBoundingClientRect().top > innerHeight;
}"""
_TIME_THE_EDIT = """() => {
  let released;
  addEventListener("pointerup", () => (released = performance.now()), { capture: true, once: true });
  const changed = (selector) => new Promise((resolve) => {
    const within = { childList: true, subtree: true };
    new MutationObserver(resolve).observe(document.querySelector(selector), within);
  });
  Promise.all(["[data-measure=gls]", "[data-curves] svg"].map(changed)).then(() => {
    requestAnimationFrame(() => (window.editTook = (performance.now() - released) / 1000));
  });
  window.editTook = 0;
}"""


def until(page: Page, selector: str) -> None:
    """Looks every 20 ms. A locator's pauses grow to half a second, which would count against the page."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=20)


def by_command(arguments: Sequence[object], folder: Path, peak: Peak, **settings: object) -> None:
    command = [sys.executable, "-m", "echofuse_cli", *map(str, arguments)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen(command, cwd=folder, env=environment(**settings), **pipes) as process:
        with peak.watching(process):
            _, errors = process.communicate()
        if process.returncode:
            raise RuntimeError(errors.decode())


def upload(client: LiveClient, collection: str, files: Sequence[Path]) -> list[str]:
    return [client.upload(f"/api/v1/{collection}", file).raise_for_status().json()["id"] for file in files]


def run_job(client: LiveClient, kind: str, **params: Any) -> dict[str, Any]:
    address = f"/api/v1/jobs/{client.submit(kind, **params)}?wait=30"
    while not (job := client.get(address).raise_for_status().json())["finished_at"]:
        pass
    if job["state"] != "succeeded":
        raise RuntimeError(job["error"])
    return job


def start_job(page: Page, button: Locator) -> float:
    """Seconds from pressing the button until the result shows, with its first figure if that is in sight."""

    def run() -> None:
        button.dispatch_event("click")
        page.wait_for_function(_RESULT_SHOWS, polling=20)

    seconds = timed(run)[1]
    if not page.evaluate("() => document.querySelector('#job h1 + .badge.good')"):
        raise RuntimeError(page.locator("main").inner_text())
    return seconds


def drop_table(page: Page, file: Path) -> float:
    """Seconds from the drop until the table's page shows."""

    def drop() -> None:
        page.locator("drop-zone input").set_input_files(file)
        page.wait_for_url("**/datasets/*")

    page.goto("/datasets")
    return timed(drop)[1]


def drop_study(page: Page, files: list[Path]) -> float:
    """A clinician's drop, until every loop is traced and the strain curves show."""

    def drop() -> None:
        page.locator("#drop input").first.set_input_files(files)
        until(page, "#study:not(:has(.loop-tile[data-state=tracing])) [data-curves] path")

    page.goto("/worklist")
    return timed(drop)[1]


def drag_contour(page: Page) -> float:
    """Seconds from letting go of a point until the new numbers and curves show."""
    until(page, "[data-saving][hidden]")
    page.locator("[data-do=go-es]").click()
    page.locator(".handles circle").nth(3).hover()
    page.mouse.down()
    box = page.locator(".handles circle").nth(3).bounding_box()
    assert box
    page.mouse.move(box["x"] + box["width"], box["y"])
    page.evaluate(_TIME_THE_EDIT)
    page.mouse.up()
    return page.wait_for_function("() => window.editTook", polling=200).json_value()


@contextmanager
def signed_in_pages(server: LiveServer, roles: dict[str, str], folder: Path) -> Iterator[dict[str, Page]]:
    """A browser for each user, by name. Each has a profile, without which no script stays compiled."""
    with sync_playwright() as driver:
        pages = {}
        for name, role in roles.items():
            context = driver.chromium.launch_persistent_context(
                folder / name,
                executable_path=shutil.which("chromium-headless-shell"),
                base_url=server.url,
                viewport={"width": 1440, "height": 900},
            )
            context.set_default_timeout(_PATIENCE_MS)
            secret = server.link(name, role).rpartition("/")[2]
            context.request.post("/api/v1/session/link", data={"secret": secret}, fail_on_status_code=True)
            pages[name] = context.new_page()
        yield pages
