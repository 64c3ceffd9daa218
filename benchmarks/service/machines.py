"""A site on many machines: what it stores, what it holds, and what it survives. Needs root and SeaweedFS.

python -m benchmarks.service.machines LOOP [costs | faults | memory ...]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from sqlalchemy import func, select, text

from benchmarks.harness import print_table
from echofuse.base.records import to_json
from echofuse_backend.data.loops.models import StoredLoop, TracingVersion
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_backend.identity.audit_models import AuditEvent
from echofuse_backend.jobs.models import Job, State
from echofuse_backend.platform.database import Base, StoredFile
from tests.service.clients import wait_until
from tests.service.clinic.samples import API, accept, ok, sign
from tests.service.machines import Hospital, Machine
from tests.service.probes import starts

type Row = tuple[str, str]

BACKLOG, TRACINGS, MEMORY_LIMIT_MB = 300, 3, 1000


class Bench:
    def __init__(self, hospital: Hospital, loop: Path) -> None:
        self.hospital, self.loop = hospital, loop
        self.apis = [hospital.launch_api() for _ in range(2)]
        self.workers = [hospital.launch("worker") for _ in range(2)]
        self.researchers = [hospital.client(api, "researcher") for api in self.apis]

    def count(self, *states: State) -> int:
        with self.hospital.site.transaction() as db:
            return db.scalar(select(func.count()).where(Job.kind == "probe", Job.state.in_(states)))


def _processor_s(machines: list[Machine]) -> float:
    return sum(sum(process.cpu_times()[:2]) for each in machines for process in each.process.family())


def _row_bytes(bench: Bench) -> int:
    with bench.hospital.site.transaction() as db:
        sizes = (f"SELECT sum(pg_column_size(t.*)) FROM {table} t" for table in Base.metadata.tables)
        return sum(db.scalar(text(query)) or 0 for query in sizes)


def costs(bench: Bench) -> Iterator[Row]:
    """One study of one loop: traced, corrected, accepted and signed."""
    clinician = bench.hospital.client(bench.apis[0], "clinician")
    rows_before = _row_bytes(bench)
    loop = ok(clinician.upload(f"{API}/loops", bench.loop))
    clinician.run("trace", loop_id=loop["id"], view="a4c")
    clinician.run("correct", loop_id=loop["id"], based_on=1, excluded_segments=[3])
    accept(clinician, loop["id"])
    sign(clinician, loop["study_id"])
    yield "Rows in PostgreSQL, without indexes", f"{(_row_bytes(bench) - rows_before) / 1000:.0f} kB"
    with bench.hospital.site.transaction() as db:
        stored = db.get(StoredLoop, loop["id"])
        first, second = db.scalars(select(TracingVersion).order_by(TracingVersion.number))
        keys = {
            "The upload": stored.file_key,
            "Its frames for the viewer": stored.film_key,
            "Its tracing": first.file_key,
            "A correction that excludes a segment": second.file_key,
        }
        for name, key in keys.items():
            yield name, f"{db.get(StoredFile, key).size / 1000:,.0f} kB"
        yield "The tracing as plain JSON", f"{len(to_json(load_tracing(db, first))) / 1000:,.0f} kB"

    researcher, spent = bench.researchers[0], []
    loop = ok(researcher.upload(f"{API}/loops", bench.loop))  # the signed study's cannot be traced again
    for _ in range(TRACINGS):
        before = _processor_s(bench.workers)
        assert researcher.run("trace", loop_id=loop["id"], view="a4c")["state"] == "succeeded"
        spent.append(_processor_s(bench.workers) - before)
    yield "Workers' processor time for one tracing", f"{min(spent):.1f} s"


def faults(bench: Bench) -> Iterator[Row]:
    """Each job stores a file and a row, so one that took effect twice would show."""
    store, accepted = bench.hospital.store, []

    def submit(number: int) -> None:
        accepted.append(bench.researchers[number % 2].submit("probe"))

    with ThreadPoolExecutor(4) as pool:
        submitting = pool.map(submit, range(BACKLOG))
        wait_until(lambda: bench.count(State.SUCCEEDED) > BACKLOG // 10)
        bench.workers[0].unplug()
        wait_until(lambda: bench.count(State.SUCCEEDED) > BACKLOG // 3)
        store.stop()
        time.sleep(5)
        with store.machine.entered():
            store.start()
        bench.workers[0].plug_in()
        list(submitting)
    wait_until(lambda: not bench.count(State.QUEUED, State.RUNNING), every_s=1)
    with bench.hospital.site.transaction() as db:
        effects = Counter(db.scalars(select(AuditEvent.subject).filter_by(action="probe.effect")))
        contents = Counter(
            db.files.read(key) for key in db.scalars(select(StoredFile.key).filter_by(size=32))
        )
    lost = sum(not (effects[job] and contents[job.encode()]) for job in accepted)
    doubled = sum(effects[job] > 1 or contents[job.encode()] > 1 for job in accepted)
    yield (
        f"{len(accepted)} jobs, with a worker cut off and the store killed",
        f"{lost} lost, {doubled} doubled",
    )


def memory(bench: Bench) -> Iterator[Row]:
    folder, researcher = bench.hospital.folder, bench.researchers[0]
    job_id = researcher.submit("probe", act="swell", folder=str(folder))
    process, peak = psutil.Process(wait_until(lambda: starts(folder, job_id), every_s=0.01)[0]), 0
    try:
        while held := process.memory_info().rss:
            peak = max(peak, held)
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass
    outcome = f"{researcher.wait(job_id)['state']} at {peak / 2**20:,.0f} MB"
    yield f"A job that grows by up to 500 MB a second, limited to {MEMORY_LIMIT_MB:,} MB", outcome


PARTS = {part.__name__: part for part in (costs, faults, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("loop", type=Path, help="an apical four-chamber DICOM file that names a patient")
    parser.add_argument("parts", nargs="*", choices=PARTS, metavar="PART", help="all of them, by default")
    options = parser.parse_args()
    settings = {"warm_start": False, "job_threads": 1, "job_memory_mb": MEMORY_LIMIT_MB}
    with TemporaryDirectory() as folder, Hospital(Path(folder), **settings) as hospital:
        bench = Bench(hospital.open(), options.loop)
        rows = (row for name in options.parts or PARTS for row in PARTS[name](bench))
        print_table("Two API machines and two workers", ["Measure", "Figure"], rows)


if __name__ == "__main__":
    main()
