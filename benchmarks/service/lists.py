"""How long lists take on a site with many patients, who have three studies each.

python -m benchmarks.service.lists
"""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import batched
from tempfile import TemporaryDirectory
from typing import Any

import typer
from sqlalchemy import insert, select

from benchmarks.harness import print_table
from echofuse.domain.views import VIEW_NAMES
from echofuse.simulate.phantom import simulate_phantom
from echofuse_backend.platform.database import Base, new_id
from echofuse_backend.platform.site import Site
from tests.service.clinic.samples import add_view
from tests.service.live import LiveServer

REQUESTS = 4
TABLES = Base.metadata.tables
NAMES = ("adams", "baker", "chen", "diaz", "evans", "fischer", "garcia", "haddad", "ito", "jones")
COPIED = (
    "patients",
    "studies",
    "study_events",
    "loops",
    "tracing_versions",
    "jobs",
    "job_inputs",
    "audit_events",
)
LISTS = {
    "Worklist": ("clinician", "/worklist", None),
    "Worklist, by name": ("clinician", "/worklist/rows", {"text": "garcia 77"}),
    "Worklist, by status": ("clinician", "/worklist/rows", {"status": "signed"}),
    "Worklist, last page": ("clinician", "/worklist/rows?offset={last}", {"text": ""}),
    "Cohort": ("clinician", "/cohort", None),
    "Jobs": ("clinician", "/jobs", None),
    "REST patients": ("clinician", "/api/v1/patients", None),
    "REST studies": ("clinician", "/api/v1/studies", None),
    "REST loops": ("clinician", "/api/v1/loops", None),
    "Admin's overview": ("admin", "/admin", None),
    "Admin's jobs": ("admin", "/admin/jobs", None),
    "Audit trail": ("admin", "/admin/audit", None),
}


class Copies:
    """Every row of the site's one patient, again for each further patient. They share its files."""

    def __init__(self, site: Site) -> None:
        self._site, self._rng = site, random.Random(0)
        with site.transaction() as db:
            self._originals = {name: db.execute(select(TABLES[name])).mappings().all() for name in COPIED}
        self._ids = {row["id"] for rows in self._originals.values() for row in rows if "id" in row}

    def add(self, numbers: range) -> None:
        with self._site.transaction() as db:
            for some in batched(numbers, 500, strict=False):
                batch = [self._rows(number) for number in some]
                for name in COPIED:
                    db.execute(insert(TABLES[name]), [row for rows in batch for row in rows[name]])

    def _rows(self, number: int) -> dict[str, list[dict[str, Any]]]:
        fresh, ago = {old: new_id() for old in self._ids}, timedelta(hours=number + 48)
        name = f"{self._rng.choice(NAMES)} simulated"
        own = {
            "patients": {
                "name": name.title(),
                "record_number": str(number),
                "record_key": str(number),
                "search_text": f"{name} {number}",
            },
            "studies": {"status": self._rng.choice(["signed", "ready"]), "study_date": date.today() - ago},
            "jobs": {"result": None, "claim": None},
        }
        return {
            table: [
                {
                    key: fresh.get(value, value) if isinstance(value, str) else value
                    for key, value in row.items()
                }
                | {key: row[key] - ago for key in ("created_at", "finished_at") if key in row}
                | own.get(table, {})
                for row in rows
            ]
            for table, rows in self._originals.items()
        }


def list_times(server: LiveServer, patients: int) -> Iterator[int]:
    """Milliseconds of the web server's processor time, in which SQLite runs too."""
    clients = {role: server.client(role) for role in ("clinician", "admin")}
    (web,) = server.process.family()
    for role, path, form in LISTS.values():
        url = path.format(last=max(patients - 50, 0))
        ask = partial(clients[role].request, "POST" if form else "GET", url, data=form)
        ask().raise_for_status()
        before = sum(web.cpu_times()[:2])
        for _ in range(REQUESTS):
            ask().raise_for_status()
        yield round(1000 * (sum(web.cpu_times()[:2]) - before) / REQUESTS)


def main(patients: int = 10_000) -> None:
    with TemporaryDirectory() as folder, LiveServer(folder, worker=False) as server:
        worker, clinician = server.launch("worker"), server.client("clinician")
        for view in VIEW_NAMES:
            add_view(clinician, view, simulate_phantom(view, beats=1, fps=25).to_dicom(patient_id="P"))
        worker.stop()
        Copies(server.site).add(range(1, patients))
        rows = zip(LISTS, list_times(server, patients), strict=True)
        print_table(f"A page of 50, among {patients:,} patients", ["", "Processor time (ms)"], rows)


if __name__ == "__main__":
    typer.run(main)
