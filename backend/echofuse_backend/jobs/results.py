"""A finished job's result: typed, presented, or as a file."""

import json
from dataclasses import replace
from typing import Any

from sqlalchemy import Text, cast, select
from starlette.responses import Response

from echofuse.base.records import from_record, to_json
from echofuse.tables import summary
from echofuse_backend.http.downloads import Format, Table, attachment, download, plain
from echofuse_backend.http.presentation import Presentation
from echofuse_backend.jobs.models import Job, State
from echofuse_backend.jobs.registry import kind_named
from echofuse_backend.jobs.schemas import (
    JobProvenance,
    PresentedChart,
    PresentedFact,
    PresentedResult,
    PresentedTable,
)
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict, NotFound

SIMULATED = "Simulated data: this result describes no real patient."


def typed_result(db: Db, job: Job) -> Any:
    if job.state is not State.SUCCEEDED:
        raise Conflict(f"The job has no result: its state is {job.state}.")
    kind = kind_named(job.kind)
    return (
        kind.kept_elsewhere.fetch(db, job.result)
        if kind.kept_elsewhere
        else from_record(kind.result, job.result)
    )


def detail_json(db: Db, job: Job, *, with_result: bool = True) -> bytes:
    """A `JobDetail`. The result may take megabytes, so one in the table is passed on as stored."""
    if job.state is not State.SUCCEEDED or not with_result:
        result = None
    elif kind_named(job.kind).kept_elsewhere:
        result = to_json(typed_result(db, job)).decode()
    else:
        result = db.scalar(select(cast(Job.result, Text)).where(Job.id == job.id))
    rest = JobProvenance.model_validate(job).model_dump_json().removesuffix("}")
    return f'{rest},"result":{result or "null"}}}'.encode()


def present(db: Db, job: Job) -> Presentation:
    kind = kind_named(job.kind)
    shown = kind.present(kind.params.model_validate(job.params), typed_result(db, job))
    return replace(shown, warnings=[SIMULATED, *shown.warnings]) if job.simulated else shown


def as_json(shown: Presentation) -> PresentedResult:
    return PresentedResult(
        headline=shown.headline,
        facts=[
            PresentedFact(label=f.label, value=plain(f.value), unit=f.unit, note=f.note) for f in shown.facts
        ],
        tables=[PresentedTable(**table.as_record()) for table in shown.tables],
        charts=[PresentedChart(title=c.title, figure=json.loads(c.figure().to_json())) for c in shown.charts],
        notes=list(shown.notes),
        warnings=list(shown.warnings),
        links=list(shown.links),
    )


def download_result(db: Db, job: Job, format: Format, table: int | None = None) -> Response:
    """The whole result with its provenance, or just one of its tables, counted from 0."""
    shown = present(db, job)
    stem = f"{'simulated-' if job.simulated else ''}{job.kind}-{job.id[:8]}"
    if table is not None:
        if table >= len(shown.tables):
            raise NotFound(f"The result has {len(shown.tables)} tables, counted from 0.")
        return download([_alone(shown.tables[table], job)], format, f"{stem}-{table}")
    if format is Format.JSON:
        return attachment(detail_json(db, job), f"{stem}.json", "application/json")
    return download([summary_table(shown), *shown.tables, _provenance(job)], format, stem)


def _alone(table: Table, job: Job) -> Table:
    """Away from its summary, a simulated table carries the mark that it keeps when uploaded again."""
    if not job.simulated or summary.ORIGIN_COLUMN in table.columns:
        return table
    return replace(
        table,
        columns=[*table.columns, summary.ORIGIN_COLUMN],
        rows=[[*row, summary.SIMULATED] for row in table.rows],
    )


def summary_table(shown: Presentation) -> Table:
    rows = [
        *(("Warning", warning, "", "") for warning in shown.warnings),
        ("Finding", shown.headline, "", ""),
        *((fact.label, fact.value, fact.unit, fact.note) for fact in shown.facts),
        *(("Note", note, "", "") for note in shown.notes),
    ]
    return Table("Summary", ["Item", "Value", "Unit", "Note"], rows)


def _provenance(job: Job) -> Table:
    rows = [
        ("Job", job.id),
        ("Kind", job.kind),
        ("Finished", job.finished_at),
        ("Echofuse version", job.version),
        *((name, json.dumps(value, ensure_ascii=False)) for name, value in job.params.items()),
        *(
            (f"SHA-256 of {given.resource} {given.resource_id}", given.sha256)
            for given in job.inputs
            if given.sha256
        ),
    ]
    return Table("Provenance", ["Item", "Value"], rows)
