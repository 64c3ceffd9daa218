"""How long lists take on a site with 10,000 three-view studies. Run it on a quiet machine.

python -m benchmarks.service.lists
"""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from sqlalchemy import insert, select

from benchmarks.harness import print_table
from echofuse.domain.views import VIEW_NAMES
from echofuse.simulate.phantom import simulate_phantom
from echofuse_backend.platform.database import Base, new_id
from echofuse_backend.platform.site import Site
from tests.service.clinic.samples import add_view
from tests.service.live import LiveServer

REQUESTS = 10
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


def multiply(site: Site, patients: int) -> None:
    """Copy every row of the site's one traced study for each further patient. The copies share its files."""
    tables = Base.metadata.tables
    rng = random.Random(0)
    with site.transaction() as db:
        originals = {name: db.execute(select(tables[name])).mappings().all() for name in COPIED}
        ids = {row["id"] for rows in originals.values() for row in rows if "id" in row}

        def copies(number: int) -> dict[str, list[dict[str, Any]]]:
            fresh, ago = {old: new_id() for old in ids}, timedelta(hours=number + 48)
            name = f"{rng.choice(NAMES)} simulated"
            own = {
                "patients": {
                    "name": name.title(),
                    "record_number": str(number),
                    "record_key": str(number),
                    "search_text": f"{name} {number}",
                },
                "studies": {"status": rng.choice(["signed", "ready"]), "study_date": date.today() - ago},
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
                for table, rows in originals.items()
            }

        for first in range(1, patients, 500):
            batch = [copies(number) for number in range(first, min(first + 500, patients))]
            for name in COPIED:
                db.execute(insert(tables[name]), [row for rows in batch for row in rows[name]])


def list_times(server: LiveServer, patients: int) -> Iterator[list[object]]:
    clients = {role: server.client(role) for role in ("clinician", "admin")}
    for label, (role, path, form) in LISTS.items():
        url = path.format(last=max(patients - 50, 0))
        method = "POST" if form else "GET"
        answers = [clients[role].request(method, url, data=form) for _ in range(REQUESTS + 1)]
        first, *later = (1000 * answer.raise_for_status().elapsed.total_seconds() for answer in answers)
        yield [label, round(first), round(median(later)), round(max(later))]


def main(patients: Annotated[int, typer.Option(min=1)] = 10_000) -> None:
    with TemporaryDirectory() as folder, LiveServer(folder) as server:
        clinician = server.client("clinician")
        for view in VIEW_NAMES:
            add_view(clinician, view, simulate_phantom(view, beats=1, fps=25).to_dicom(patient_id="P"))
        multiply(server.site, patients)
        header = ["", "First (ms)", "Median after (ms)", "Slowest after (ms)"]
        print_table(f"Lists, with {patients:,} patients", header, list_times(server, patients))


if __name__ == "__main__":
    typer.run(main)
