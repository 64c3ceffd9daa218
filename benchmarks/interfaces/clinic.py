"""The clinician's features that come in sizes: tracing, correcting, an archive, a sheet and an export."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import echofuse as ef
from benchmarks.harness import timed
from benchmarks.interfaces import ways
from benchmarks.interfaces.bench import Bench, Feature, Wait, Way, Ways, staged, whole
from benchmarks.interfaces.inputs import draw_loop, draw_loops
from echofuse.domain.tracing import Tracing
from echofuse.echo.corrections import Corrections
from echofuse.echo.pipeline import correct
from echofuse.readers.loops.dicom.writer import write_dicom
from tests.service.clients import LiveClient
from tests.service.clinic.samples import API, get, imported_study, ok

ARCHIVE = "archive"
"""The folder, beside the inputs, that the site imports."""

_EDITS = 3
_SOURCE = "echopac mid-layer"


@cache
def _traced(file: Path) -> Tracing:
    """A file's first tracing is the one that is timed. Its correction starts from it."""
    return ef.trace(ef.read_loop(file))


def _traced_by_rest(client: LiveClient, file: Path) -> str:
    [loop_id] = ways.upload(client, "loops", [file])
    if not get(client, f"loops/{loop_id}")["version"]:
        ways.run_job(client, "trace", loop_id=loop_id)
    return loop_id


def _trace(bench: Bench, frames: int, seed: int) -> Ways:
    [file] = draw_loop(frames, seed, bench.folder)
    client = bench.researchers["rest"]
    return Ways(
        whole(partial(_traced, file)),
        bench.command(["trace", file]),
        whole(lambda: ways.run_job(client, "trace", loop_id=ways.upload(client, "loops", [file])[0])),
        staged(partial(ways.drop_study, bench.pages["clinician"], [file])),
    )


def _correct(bench: Bench, frames: int, seed: int) -> Ways:
    """The median of several edits of the end-systolic contour, each until its numbers and curves show."""
    [file] = draw_loop(frames, seed, bench.folder)
    shifts = [np.array([pixels, 0]) for pixels in range(1, _EDITS + 1)]

    def typical(edits: Callable[[], Iterator[float]]) -> Way:
        return lambda: Wait(seconds := median(edits()), seconds)

    def by_library() -> Iterator[float]:
        loop, tracing = ef.read_loop(file), _traced(file)
        for shift in shifts:
            drawn = Corrections(contours={tracing.es_frame: tracing.contours[tracing.es_frame] + shift})
            yield timed(partial(correct, loop, tracing, drawn))[1]

    def by_rest() -> Iterator[float]:
        loop_id = _traced_by_rest(client := bench.researchers["rest"], file)
        tracing = get(client, f"loops/{loop_id}/tracing")["saved"]["tracing"]
        frame = tracing["es_frame"]
        for version, shift in enumerate(shifts, start=1):
            params = {"based_on": version, "contours": {frame: (tracing["contours"][frame] + shift).tolist()}}
            yield timed(partial(ways.run_job, client, "correct", loop_id=loop_id, **params))[1]

    def by_page() -> Iterator[float]:
        ways.drop_study(page := bench.pages["clinician"], [file])
        for _ in shifts:
            yield ways.drag_contour(page)

    return Ways(typical(by_library), None, typical(by_rest), typical(by_page))


def _archive(bench: Bench, studies: int, seed: int) -> Ways:
    """Each study has one loop, and each way its own patients, or the site would skip them."""
    loops = [ef.read_loop(file) for file in draw_loops(studies, seed, bench.folder)]
    folder, page = bench.folder / ARCHIVE, bench.pages["clinician"]

    def filled(name: str, way: Way) -> Way:
        def run() -> Wait:
            shutil.rmtree(folder)
            folder.mkdir()
            for index, loop in enumerate(loops):
                content = write_dicom(loop, patient_id=f"{name}-{studies}-{seed}-{index}")
                (folder / f"{index}.dcm").write_bytes(content)
            return way()

        return run

    def until_traced(start: Callable[[], object]) -> None:
        start()
        bench.clinician.wait_until_idle()

    def by_page() -> float:
        page.goto("/worklist")
        page.get_by_role("button", name="Import the archive").click()
        return timed(partial(until_traced, partial(ways.start_job, page, page.locator("#confirm .primary"))))[
            1
        ]

    return Ways(
        command=filled("COMMAND", bench.command(["archive", folder, "--output", f"{studies}-{seed}.csv"])),
        rest=filled(
            "REST", whole(lambda: until_traced(lambda: ways.run_job(bench.clinician, "import_folder")))
        ),
        page=filled("PAGE", staged(by_page)),
    )


@cache
def _imported(client: LiveClient, number: int) -> str:
    """The record number of a patient with a study of imported strain."""
    imported_study(client, f"SHEET-{number}", -12 - number % 9, _SOURCE, name=f"Simulated Patient{number}")
    return f"SHEET-{number}"


def _draw_sheet(bench: Bench, studies: int, seed: int) -> Path:
    outcomes = np.random.default_rng(seed).choice(["yes", "no"], studies)
    rows = [
        f"{_imported(bench.clinician, number)},2026-03-09,{said}\n" for number, said in enumerate(outcomes)
    ]
    (file := bench.folder / "sheet.csv").write_text("MRN,Cath date,CAD\n" + "".join(rows))
    return file


def _enter_sheet(client: LiveClient, file: Path) -> None:
    def send(**options: str) -> Any:
        return ok(client.upload(f"{API}/cohorts/sheets", file, options=json.dumps(options)))

    assert send(fingerprint=send()["fingerprint"])["sheet_id"]


def _undo_sheets(client: LiveClient) -> None:
    for sheet in get(client, "cohorts/sheets"):
        ok(client.post(f"{API}/cohorts/sheets/undo", json={"sheet_id": sheet["id"]}))


def _sheet(bench: Bench, studies: int, seed: int) -> Ways:
    """Outcomes from a sheet: its preview, and entering it."""
    file, page = _draw_sheet(bench, studies, seed), bench.pages["clinician"]

    def afresh(way: Way) -> Way:
        def run() -> Wait:
            _undo_sheets(bench.clinician)
            return way()

        return run

    def drop() -> None:
        page.locator("#sheet input").set_input_files(file)
        ways.until(page, "#preview .primary:enabled")
        page.locator("#preview .primary").dispatch_event("click")
        ways.until(page, "#toasts .good")

    def by_page() -> float:
        page.goto("/cohort/sheets")
        return timed(drop)[1]

    return Ways(
        rest=afresh(whole(partial(_enter_sheet, bench.clinician, file))), page=afresh(staged(by_page))
    )


def _deidentify(bench: Bench, studies: int, seed: int) -> Ways:
    _undo_sheets(bench.clinician)
    _enter_sheet(bench.clinician, _draw_sheet(bench, studies, seed))
    page = bench.pages["clinician"]

    def by_page() -> float:
        page.goto("/cohort")
        page.get_by_role("row", name="EchoPAC").get_by_role("button", name="Export").click()
        return ways.start_job(page, page.locator("dialog[open] .primary"))

    by_rest = partial(ways.run_job, bench.clinician, "deidentify", source=_SOURCE)
    return Ways(rest=whole(by_rest), page=staged(by_page))


FEATURES = [
    Feature("trace", "frames", (30, 90, 900), _trace),
    Feature("correct", "frames", (30, 90, 900), _correct),
    Feature("import_folder", "studies", (1, 2, 20), _archive),
    Feature("sheet", "studies", (4, 20, 200), _sheet),
    Feature("deidentify", "studies", (4, 20, 200), _deidentify),
]
