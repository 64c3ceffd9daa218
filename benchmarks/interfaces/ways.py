"""The four ways to a result. Each starts from files on disk, and ends when the user has the answer."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.interfaces.features import FEATURES, Feature
from benchmarks.interfaces.meter import Cost, measure
from tests.service.clients import LiveClient
from tests.service.live import LiveServer

_PATIENCE_MS = 600_000


def by_library(kind: str, inputs: Sequence[list[Path]]) -> list[Cost]:
    """Run this in a process of its own. The first input is called twice, and timed when warm."""
    feature = FEATURES[kind]
    feature.call(inputs[0])
    return [measure(partial(feature.call, files), [psutil.Process()]) for files in inputs]


def by_command(arguments: Sequence[object], folder: Path) -> Cost:
    command = [sys.executable, "-m", "echofuse_cli", *map(str, arguments)]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors: list[bytes] = []
        cost = measure(lambda: errors.append(process.communicate()[1]), [process])
        if process.returncode:
            raise RuntimeError(errors[0].decode())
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


def by_rest(client: LiveClient, feature: Feature, files: list[Path], model_id: str) -> None:
    run_job(client, feature.kind, **feature.job_params(upload(client, feature.collection, files), model_id))


def by_page(page: Page, client: LiveClient, feature: Feature, files: list[Path], model_id: str) -> None:
    """Drop the file and run the form. Many loops are uploaded through REST, since a drop would trace them."""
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
    page.wait_for_function("() => !document.querySelector('[data-chosen]:not([data-chosen=null])')")
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url("**/jobs/*")
    state = page.locator("live-region:not([every]) h1 + .badge").inner_text().strip()
    if state != "Succeeded":
        raise RuntimeError(page.locator(".notice.bad").inner_text())
    if (figures := page.locator("plotly-figure")).count():
        figures.and_(page.locator("[drawn]")).first.wait_for()
    return None


def drop_study(page: Page, files: list[Path]) -> None:
    """A clinician's drop, until every loop is traced and the strain curves show."""
    page.goto("/worklist")
    page.locator("#drop input").first.set_input_files(files)
    page.locator(".loop-tile:not([data-state=tracing])").nth(len(files) - 1).wait_for()
    page.locator("[data-curves][drawn]").wait_for()


@contextmanager
def signed_in_pages(server: LiveServer, roles: dict[str, str]) -> Iterator[dict[str, Page]]:
    """A browser tab for each of these users, by name."""
    with sync_playwright() as driver:
        browser, pages = driver.chromium.launch(executable_path=shutil.which("chromium-headless-shell")), {}
        for name, role in roles.items():
            context = browser.new_context(base_url=server.url, viewport={"width": 1440, "height": 900})
            context.set_default_timeout(_PATIENCE_MS)
            secret = server.link(name, role).rpartition("/")[2]
            context.request.post("/api/v1/session/link", data={"secret": secret}, fail_on_status_code=True)
            pages[name] = context.new_page()
        yield pages
