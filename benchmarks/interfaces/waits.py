"""What users wait for besides the methods: installing, starting, a first job, a whole study, its report."""

import subprocess
import venv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.harness import timed
from benchmarks.interfaces.features import draw_loop
from benchmarks.interfaces.ways import by_command, drag_contour, drop_study, run_job, upload
from echofuse.domain.views import VIEW_SEGMENTS
from tests.service.clients import LiveClient, wait_until
from tests.service.live import ROOT, LiveServer

Row = tuple[str, float]
_EDITS = 5


def installing(folder: Path, seed: int) -> Iterator[Row]:
    """A new environment has compiled nothing yet, so its first commands are the slowest there will be."""
    programs = folder / "environment" / "bin"
    loop = draw_loop(90, seed, folder)[0]

    def seconds(*command: object) -> float:
        return timed(
            partial(subprocess.run, list(map(str, command)), cwd=folder, check=True, capture_output=True)
        )[1]

    venv.create(programs.parent, with_pip=True)
    yield "`pip install .`", seconds(programs / "pip", "install", ROOT)
    yield "The first `echofuse trace` after installing", seconds(programs / "echofuse", "trace", loop)
    yield "The second", seconds(programs / "echofuse", "trace", loop)


def starting(server: LiveServer, folder: Path, seed: int) -> Iterator[Row]:
    """Starts the server, on an empty data folder."""
    loop = draw_loop(90, seed, folder)
    yield "`echofuse --help`", by_command(["--help"], folder).seconds
    yield "`echofuse serve`, until it answers", timed(server.start)[1]
    client = server.client("first", "researcher")

    def first_job() -> None:
        run_job(client, "trace", loop_id=upload(client, "loops", loop)[0])

    yield "A tracing submitted at that moment", timed(first_job)[1]


def a_study(server: LiveServer, page: Page, folder: Path, seed: int) -> Iterator[Row]:
    client = server.client("clinician")
    first, by_rest, by_page = (
        [path for view in VIEW_SEGMENTS for path in draw_loop(90, seed + index, folder, view)]
        for index in (1, 2, 3)
    )
    drop_study(page, first[:1])
    page.goto("about:blank")
    intake, seconds = timed(lambda: _file(client, by_rest))
    yield "Three views of 90 frames, upload to strain: REST", seconds
    yield "The same on the page", drop_study(page, by_page)

    numbers, curves = zip(*(drag_contour(page) for _ in range(_EDITS)), strict=True)
    page.goto("about:blank")
    yield "A contour edit on the page, until its numbers show", median(numbers)
    yield "Until its curves show", median(curves)
    yield "The same by REST", median(_edits(client, intake["results"][0]["loop_id"]))
    for format in ("pdf", "xlsx"):
        address = f"/api/v1/studies/{intake['study_id']}/report/download?format={format}"
        answer, seconds = timed(partial(client.get, address))
        answer.raise_for_status()
        yield f"The first report as {format}", seconds


def _edits(client: LiveClient, loop_id: str) -> Iterator[float]:
    tracing = client.get(f"/api/v1/loops/{loop_id}/tracing").json()["saved"]["tracing"]
    frame = tracing["es_frame"]
    for version in range(1, _EDITS + 1):
        drawn = {frame: [[x + version, y] for x, y in tracing["contours"][frame]]}
        yield timed(partial(run_job, client, "correct", loop_id=loop_id, based_on=version, contours=drawn))[1]


def _file(client: LiveClient, files: list[Path]) -> dict:
    parts = [("file", (file.name, file.read_bytes())) for file in files]
    intake = client.post("/api/v1/studies/files", files=parts).raise_for_status().json()
    progress = f"/api/v1/studies/{intake['study_id']}/progress"
    wait_until(lambda: not client.get(progress).json()["tracing"], every_s=0.05)
    return intake
