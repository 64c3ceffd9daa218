"""The four ways to a result. Each starts from files on disk, and ends when the user has the answer."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import timed
from benchmarks.interfaces.features import Feature
from benchmarks.interfaces.meter import Cost, measure
from tests.service.clients import LiveClient
from tests.service.live import LiveServer

_PATIENCE_MS = 600_000
_TIME_THE_EDIT = """() => {
  let released;
  addEventListener("pointerup", () => (released = performance.now()), { capture: true, once: true });
  const painted = (selector) => new Promise((resolve) => {
    const done = () => requestAnimationFrame(() => resolve((performance.now() - released) / 1000));
    new MutationObserver(done).observe(document.querySelector(selector), { childList: true, subtree: true });
  });
  window.shown = Promise.all(["[data-measure=gls]", "[data-curves]"].map(painted));
}"""


def _until(page: Page, selector: str) -> None:
    """Looks on every frame. A locator's pauses grow to half a second, which would count against the page."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)


def by_command(arguments: Sequence[object], folder: Path) -> Cost:
    command = [sys.executable, "-m", "echofuse_cli", *map(str, arguments)]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        (_, errors), cost = measure(process.communicate, [process])
        if process.returncode:
            raise RuntimeError(errors.decode())
    return cost


def upload(client: LiveClient, collection: str, files: Sequence[Path]) -> list[str]:
    return [client.upload(f"/api/v1/{collection}", file).raise_for_status().json()["id"] for file in files]


def run_job(client: LiveClient, kind: str, **params: Any) -> dict[str, Any]:
    address = f"/api/v1/jobs/{client.submit(kind, **params)}?wait=30"
    while not (job := client.get(address).raise_for_status().json())["finished_at"]:
        pass
    if job["state"] != "succeeded":
        raise RuntimeError(job["error"])
    return job


def by_rest(client: LiveClient, feature: Feature, files: list[Path], model_id: str) -> float:
    """Returns the seconds from submitting the job."""
    params = feature.job_params(upload(client, feature.collection, files), model_id)
    return timed(lambda: run_job(client, feature.kind, **params))[1]


def by_page(page: Page, client: LiveClient, feature: Feature, files: list[Path], model_id: str) -> float:
    """Drop the file and run the form. Returns the seconds from pressing Run, or for a study from the drop.

    Many loops are uploaded through REST, since a drop would trace them.
    """
    if feature.kind == "trace":
        return drop_study(page, files)
    if feature.collection == "loops":
        ids = upload(client, "loops", files)
    else:
        page.goto("/datasets")
        page.locator("drop-zone input").set_input_files(files)
        page.wait_for_url("**/datasets/*")
        ids = [page.url.rpartition("/")[2]]
    page.goto(f"/analyses/{feature.kind}?{urlencode(feature.job_params(ids, model_id), doseq=True)}")
    _until(page, "#analysis:not(:has([data-chosen]:not([data-chosen=null])))")

    def run() -> None:
        page.locator("#analysis .primary").dispatch_event("click")
        _until(page, "#job:not([every]):is(:has([drawn]), :not(:has(plotly-figure)))")

    _, seconds = timed(run)
    if not page.evaluate("() => document.querySelector('#job h1 + .badge.good')"):
        raise RuntimeError(page.locator("#job").inner_text())
    return seconds


def drop_study(page: Page, files: list[Path]) -> float:
    """A clinician's drop, until every loop is traced and the strain curves show."""

    def drop() -> None:
        page.locator("#drop input").first.set_input_files(files)
        _until(page, "#study:not(:has(.loop-tile[data-state=tracing])) [data-curves] path")

    page.goto("/worklist")
    return timed(drop)[1]


def drag_contour(page: Page) -> tuple[float, float]:
    """Seconds from letting go of a point until the new numbers show, and until the new curves do."""
    _until(page, "[data-saving][hidden]")
    page.locator("[data-do=go-es]").click()
    page.locator(".handles circle").nth(3).hover()
    page.mouse.down()
    box = page.locator(".handles circle").nth(3).bounding_box()
    assert box
    page.mouse.move(box["x"] + box["width"], box["y"])
    page.evaluate(_TIME_THE_EDIT)
    page.mouse.up()
    numbers, curves = page.evaluate("() => window.shown")
    return numbers, curves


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
