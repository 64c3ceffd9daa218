"""What users wait for that comes in one size: starting, a study, its report, a backup, a new network."""

import subprocess
import venv
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from pathlib import Path

from benchmarks.harness import timed
from benchmarks.interfaces.bench import Bench
from benchmarks.interfaces.inputs import draw_loop
from benchmarks.interfaces.ways import drop_study, run_job, until, upload
from echofuse.domain.views import VIEWS
from tests.service.clients import LiveClient, wait_until
from tests.service.clinic.samples import API, accept, get, measured_study, ok, published_model, sign
from tests.service.data.test_networks import model_files, offer
from tests.service.live import ROOT

type Rows = Iterator[tuple[str, list[float]]]

_VENDOR = "tomtec endocardial"


def _seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    return timed(partial(work, *arguments, **options))[1]


def installing(bench: Bench) -> Rows:
    """A new environment has compiled nothing yet, so its first commands are the slowest there will be."""
    programs = bench.folder / "environment" / "bin"
    [loop] = draw_loop(90, bench.seed, bench.folder)
    run = partial(_seconds, subprocess.run, cwd=bench.folder, check=True, capture_output=True)
    venv.create(programs.parent, with_pip=True)
    yield "`pip install .`", [run([programs / "pip", "install", ROOT])]
    yield (
        "The first `echofuse trace`; the second",
        [run([programs / "echofuse", "trace", loop]) for _ in "12"],
    )


def starting(bench: Bench) -> Rows:
    """Starts the server, on an empty data folder."""
    loop = draw_loop(90, bench.seed + 4, bench.folder)

    def first_job() -> None:
        client = bench.server.client("first", "researcher")
        run_job(client, "trace", loop_id=upload(client, "loops", loop)[0])

    yield "`echofuse --help`", [bench.command(["--help"])().seconds]
    times = [_seconds(bench.server.start), _seconds(first_job)]
    yield "`echofuse serve`, until it answers; a tracing submitted then", times


def a_study(bench: Bench) -> Rows:
    client, page = bench.clinician, bench.pages["clinician"]
    first, by_rest, by_page = (
        [path for view in VIEWS for path in draw_loop(90, bench.seed + index, bench.folder, view)]
        for index in (1, 2, 3)
    )
    drop_study(page, first[:1])
    studies = [_study_on(page.url)]
    bench.close_pages()
    study, seconds = timed(partial(_file, client, by_rest))
    yield "Three views of 90 frames: REST; page", [seconds, drop_study(page, by_page)]
    studies += [_study_on(page.url), study]
    bench.close_pages()
    for loop in get(client, "review")["items"]:
        accept(client, loop["id"])

    loop_id = get(client, f"studies/{study}")["proposed"]["a4c"]
    yield "Measuring a loop again", [_seconds(run_job, client, "measure_again", loop_id=loop_id, based_on=1)]
    accept(client, loop_id)

    model_id = published_model(bench.researchers["rest"])
    by_rest_s = _seconds(run_job, client, "screen_study", study_id=study, model_id=model_id)
    page.goto(f"/studies/{studies[1]}")
    until(page, "[data-curves] path")
    page.locator("[data-do=go-es]").click()
    pressed = _seconds(page.locator("#screen .primary").dispatch_event, "click")
    yield "Screening a study: REST; page", [by_rest_s, pressed + _seconds(until, page, "#screening .finding")]
    bench.close_pages()

    imports = [_seconds(_import_strain, client, each, -18 - index) for index, each in enumerate(studies)]
    comparing = _seconds(run_job, client, "compare_sources", source=_VENDOR, simulated=True)
    yield "Importing a study's strain; comparing three with their tracings", [imports[-1], comparing]

    revision = get(client, f"studies/{study}")["details_revision"]
    ok(client.patch(f"{API}/studies/{study}", json={"uses_import": False, "based_on": revision}))
    yield "Signing", [_seconds(sign, client, study)]
    reports = [f"{API}/studies/{study}/report/download?format={each}" for each in ("pdf", "xlsx", "dicom-sr")]
    times = [_seconds(lambda address: client.get(address).raise_for_status(), each) for each in reports]
    yield "A first report as PDF; Excel; DICOM", times


def the_site(bench: Bench) -> Rows:
    """On all that the benchmark has stored by then."""
    site, backup = bench.server.site.settings.data_dir, bench.folder / "backup.zip"
    commands = [
        bench.command(["labels", "labels", "--simulated"], data_dir=site),
        bench.command(["backup", backup, "--no-encrypt"], data_dir=site),
        bench.command(["restore", backup], data_dir=bench.folder / "restored"),
    ]
    times = [command().seconds for command in commands]
    yield f"`echofuse labels`; `backup` and `restore` of {backup.stat().st_size // 2**20} MB", times


def another_network(bench: Bench) -> Rows:
    """Comes last, since it switches the site's network."""
    client, visits = bench.clinician, []
    for year in range(2023, 2027):
        if year == 2026:
            ok(offer(bench.server.client("admin"), model_files()))
        header = {"patient_id": "VISITOR", "study_date": date(year, 1, 1), "study_uid": f"1.{year}"}
        visits.append(measured_study(client, VIEWS, **header))
    earlier = _seconds(run_job, client, "measure_earlier", study_id=visits[-1])
    yield "After a switch of network: three earlier visits of three views", [earlier]
    job, seconds = timed(partial(run_job, client, "measure_cohort", simulated=True))
    yield f"The other {len(job['result']['visits'])} studies", [seconds]


def _study_on(address: str) -> str:
    return address.rpartition("/")[2].partition("#")[0]


def _file(client: LiveClient, files: list[Path]) -> str:
    parts = [("file", (file.name, file.read_bytes())) for file in files]
    study = ok(client.post(f"{API}/studies/files", files=parts))["study_id"]
    wait_until(lambda: not get(client, f"studies/{study}/progress")["tracing"], every_s=0.05)
    return study


def _import_strain(client: LiveClient, study: str, gls: float) -> None:
    table = f"strain_source,data_origin,glps_endo\n{_VENDOR},simulated,{gls}\n".encode()
    outcome = ok(
        client.upload(f"{API}/studies/{study}/strain", table, options='{"answers": {"patient": "yes"}}')
    )
    assert outcome["saved"], outcome
