"""The service under load, as real processes on simulated data. Run it on a quiet machine.

python -m benchmarks.service.load [backlog | recovery | scaling | idle | browsing ...] [--deployed]
"""

import argparse
import os
import random
import re
import signal
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sqlalchemy import select

from benchmarks.harness import print_table
from echofuse.simulate.cohort import simulate_cohort
from echofuse.simulate.phantom import simulate_phantom
from echofuse_backend.identity.audit_models import AuditEvent
from echofuse_backend.jobs.models import Job, State
from echofuse_backend.platform.database import now
from echofuse_worker.lanes import LANES
from tests.service.clients import LiveClient, wait_until
from tests.service.clinic.samples import API, add_view, ok
from tests.service.live import LiveServer, Process
from tests.service.probes import starts
from tests.service.servers import Postgres, Redis

type Row = tuple[str, str]

BACKLOG, IDLE_JOBS, TRACINGS = 1000, 30, 12
USERS, BROWSING_S, PAUSE_S = 50, 25, 2.0


class Bench:
    """A server, and as many workers as each part asks for."""

    def __init__(self, server: LiveServer, folder: Path) -> None:
        self.server, self.folder = server, folder
        self.workers: list[Process] = []
        self.clinician, self.researcher, self.admin = map(server.client, ("clinician", "researcher", "admin"))

    def use_workers(self, number: int) -> None:
        while len(self.workers) > number:
            self.workers.pop().stop()
        self.workers += [self.server.launch("worker") for _ in range(number - len(self.workers))]
        wait_until(
            lambda: all(w.log().count("process warm") >= len(LANES) for w in self.workers), every_s=0.5
        )

    @cached_property
    def loop(self) -> bytes:
        return simulate_phantom("a4c").to_dicom(patient_name="Phantom", patient_id="PHANTOM-1")

    @cached_property
    def research_loop(self) -> str:
        return add_view(self.researcher, "a4c", self.loop)["id"]

    def running_lanes(self) -> int:
        return len(ok(self.admin.get(f"{API}/admin/overview"))["running"])

    def finished(self, job_ids: list[str]) -> tuple[list[Job], float]:
        """Wait for the jobs. Return them, and the seconds from the first start to the last end."""

        def all_ended() -> list[Job] | None:
            with self.server.site.transaction() as db:
                unfinished = select(Job.id).where(Job.finished_at.is_(None)).limit(1)
                chosen = select(Job).where(Job.id.in_(job_ids))
                return None if db.scalar(unfinished) else list(db.scalars(chosen))

        jobs = wait_until(all_ended, every_s=0.5)
        span = max(job.finished_at for job in jobs) - min(job.started_at for job in jobs)
        return jobs, span.total_seconds()


def backlog(bench: Bench) -> Iterator[Row]:
    """Each job stores a file and a row, so one that took effect twice would show."""
    bench.use_workers(0)
    job_ids = [bench.researcher.submit("probe") for _ in range(BACKLOG)]
    bench.use_workers(2)
    jobs, seconds = bench.finished(job_ids)
    with bench.server.site.transaction() as db:
        effects = Counter(db.scalars(select(AuditEvent.subject).filter_by(action="probe.effect")))
    lost = BACKLOG - sum(job.state is State.SUCCEEDED and job.id in effects for job in jobs)
    doubled = sum(effects[job.id] > 1 or job.attempts > 1 for job in jobs)
    figure = f"{lost} lost, {doubled} doubled, in {seconds:.1f} s"
    yield f"{BACKLOG:,} queued jobs drain through two workers", figure


def recovery(bench: Bench) -> Iterator[Row]:
    bench.use_workers(2)
    job_id = bench.researcher.submit("probe", act="wait", folder=str(bench.folder))

    def process(attempt: int) -> psutil.Process:
        return psutil.Process(wait_until(lambda: starts(bench.folder, job_id)[attempt - 1 :])[0])

    process(1).kill()
    killed = time.perf_counter()
    second = process(2)
    yield "A job restarts after `kill -9` of its process", f"{time.perf_counter() - killed:.1f} s"
    (worker,) = (worker for worker in bench.workers if second in worker.family())
    bench.workers.remove(worker)
    worker.stop(signal.SIGKILL)
    killed = time.perf_counter()
    process(3)
    yield "A job restarts after `kill -9` of its worker", f"{time.perf_counter() - killed:.1f} s"
    (bench.folder / "go").touch()


def scaling(bench: Bench) -> Iterator[Row]:
    rates = {}
    for workers in (2, 1):
        bench.use_workers(workers)
        params = {"loop_id": bench.research_loop, "view": "a4c"}
        jobs, seconds = bench.finished(
            [bench.researcher.submit("trace", **params) for _ in range(TRACINGS * workers)]
        )
        rates[workers] = 60 * sum(job.state is State.SUCCEEDED for job in jobs) / seconds
    figure = f"{rates[2] / rates[1]:.2f}× ({rates[2]:.0f} and {rates[1]:.0f} a minute)"
    yield "Tracings by two workers against one", figure


def idle(bench: Bench) -> Iterator[Row]:
    bench.use_workers(1)
    delays = []
    for _ in range(IDLE_JOBS):
        time.sleep(random.uniform(0.05, 0.25))
        sent = now()
        job_id = bench.clinician.submit("quick_probe")
        delays.append(
            (datetime.fromisoformat(bench.clinician.wait(job_id)["started_at"]) - sent).total_seconds()
        )
    figure = f"median {1000 * np.median(delays):.0f} ms, slowest {1000 * max(delays):.0f} ms"
    yield "From sending a job to its start, on an idle queue", figure


def browsing(bench: Bench) -> Iterator[Row]:
    bench.use_workers(1)
    loop = add_view(bench.clinician, "a4c", bench.loop)
    table = bench.researcher.dataset(simulate_cohort())
    result = bench.researcher.run("two_sample", dataset_id=table, group="chd", columns=["age", "psd"])["id"]
    study = f"/studies/{loop['study_id']}"
    pages = {
        "clinician": [
            *(
                "/worklist",
                study,
                f"{API}{study}/progress",
                f"/patients/{ok(bench.clinician.get(API + study))['patient_id']}",
            ),
            f"{API}/loops/{loop['id']}/viewer",
            *(f"{API}/loops/{loop['id']}/frames", "/screen", "/jobs"),
        ],
        "researcher": [
            "/datasets",
            f"/datasets/{table}",
            "/analyses/train",
            "/jobs",
            f"/jobs/{result}",
            "/models",
        ],
        "admin": ["/admin", "/admin/jobs", "/admin/audit"],
    }
    roles = ["clinician"] * 30 + ["researcher"] * 18 + ["admin"] * 2
    users = [(bench.server.client(role), pages[role]) for role in roles]
    for role, addresses in pages.items():  # a running site has drawn each page before
        for address in addresses:
            getattr(bench, role).get(address).raise_for_status()

    for _ in range(3 * BROWSING_S):
        bench.clinician.submit("trace", loop_id=loop["id"], view="a4c")
        bench.researcher.submit("trace", loop_id=bench.research_loop, view="a4c")
    for _ in range(BROWSING_S):
        bench.researcher.submit("train", dataset_id=table, outcome="chd")
    with ThreadPoolExecutor(USERS) as pool:
        visits = [visit for each in pool.map(lambda user: list(_browse(*user)), users) for visit in each]
    busy = bench.running_lanes()

    median, p95 = np.percentile([ms for _, ms, _ in visits], [50, 95])
    errors = sum(status != 200 for _, _, status in visits)
    figure = f"{len(visits)} requests, {errors} errors, median {median:.0f} ms, p95 {p95:.0f} ms"
    yield (
        f"{len(users)} users browse while {busy} of {len(LANES)} lanes compute",
        figure,
    )
    medians = {page: np.median([ms for name, ms, _ in visits if name == page]) for page, _, _ in visits}
    for page in sorted(medians, key=medians.get, reverse=True)[:3]:
        yield (
            f"Among the slowest: `{re.sub('[0-9a-f]{32}', '{id}', page)}`",
            f"median {medians[page]:.0f} ms",
        )


def _browse(client: LiveClient, pages: list[str]) -> Iterator[tuple[str, float, int]]:
    """Requests follow a timetable, and are timed from it, so a slow server gets no rest and hides no wait."""
    due = start = time.perf_counter()
    while (due := due + random.expovariate(1 / PAUSE_S)) < start + BROWSING_S:
        time.sleep(max(0, due - time.perf_counter()))
        page = random.choice(pages)
        status = client.get(page).status_code
        yield page, 1000 * (time.perf_counter() - due), status


PARTS = {part.__name__: part for part in (backlog, scaling, recovery, idle, browsing)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", type=str, metavar="PART", help="all of them, by default")
    parser.add_argument("--deployed", action="store_true", help="on PostgreSQL and Redis")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with ExitStack() as stack:
        folder, settings = Path(stack.enter_context(TemporaryDirectory())), {}
        if options.deployed:
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            settings = {"database_url": postgres.new_database(), "broker_url": redis.url}
        server = LiveServer(folder, worker=False, program="tests.service.probes", warm_start=True, **settings)
        # The probes load NumPy before the command can give it its budget, as `echofuse` itself would.
        os.environ["OPENBLAS_NUM_THREADS"] = str(server.site.settings.job_threads)
        bench = Bench(stack.enter_context(server), folder)
        rows = (
            row for name, part in PARTS.items() if name in (options.parts or PARTS) for row in part(bench)
        )
        title = "PostgreSQL and Redis" if options.deployed else "SQLite and the embedded broker"
        print_table(title, ["Measure", "Figure"], rows)


if __name__ == "__main__":
    main()
