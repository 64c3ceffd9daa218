"""All that the viewer shows of a loop, in one answer that can wait for it to be traced or corrected."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from echofuse.base.records import to_json
from echofuse.domain.layers import Layer
from echofuse.domain.study import StudyMeasurements
from echofuse.domain.tracing import Tracing
from echofuse.echo.study import combine_views
from echofuse.figures.bullseye import Reading, readings
from echofuse_backend.clinic.studies import state
from echofuse_backend.data.loops.access import get_loop
from echofuse_backend.data.loops.activity import Activity, activities
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.data.loops.schemas import LoopDetail, without_outlines
from echofuse_backend.data.loops.service import read_loop, read_tracing
from echofuse_backend.data.loops.stored import SavedTracing, load_tracing
from echofuse_backend.http.dependencies import Analyst, Database
from echofuse_backend.identity.models import User
from echofuse_backend.jobs.schemas import JobSummary
from echofuse_backend.jobs.service import get_job, is_unfinished
from echofuse_backend.jobs.waiting import LONGEST_WAIT_S, until_finished
from echofuse_backend.platform.database import Db

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Shown:
    loop: LoopDetail
    job: JobSummary | None
    """The one that was waited for."""
    tracing_job_id: str | None
    """One to wait for, while the loop is being traced."""
    saved: SavedTracing | None = None
    """Without the automatic outlines, which are nearly half of it."""
    outlined: bool = False
    bullseyes: dict[Layer, dict[int, Reading]] | None = None
    """They take in the rest of the loop's study."""


async def _finished_job_id(request: Request, job_id: str = "") -> str:
    await until_finished(request, job_id, LONGEST_WAIT_S if job_id else 0)
    return job_id


@router.get("/loops/{loop_id}/viewer")
def show_loop(
    job_id: Annotated[str, Depends(_finished_job_id)], db: Database, user: Analyst, loop_id: str
) -> Response:
    # The job is read first, so that one seen to have succeeded has its version in what follows.
    job = JobSummary.model_validate(get_job(db, user, job_id)) if job_id else None
    tracing_job_id = _tracing_job_id(db, user, loop_id)
    shown = Shown(read_loop(db, user, loop_id), job, tracing_job_id)
    if version := shown.loop.version:
        saved = read_tracing(db, user, loop_id, version).saved
        tracing = without_outlines(saved.tracing)
        shown = replace(
            shown,
            saved=replace(saved, tracing=tracing),
            outlined=saved.tracing.outlines is not None,
            bullseyes=_bullseyes(db, get_loop(db, user, loop_id), version, tracing),
        )
    return Response(to_json(shown), media_type="application/json")


def _tracing_job_id(db: Db, user: User, loop_id: str) -> str | None:
    job_id = activities(db, [loop_id]).get(loop_id, Activity()).job_id
    return job_id if job_id and is_unfinished(db, user, job_id) else None


def _bullseyes(
    db: Db, loop: StoredLoop, version: int, tracing: Tracing
) -> dict[Layer, dict[int, Reading]] | None:
    if tracing.verdict == "rejected" or not tracing.beats:
        return None
    return {
        layer: readings(
            {number: segment.peak_systolic for number, segment in strain.segments.items()},
            uncertainties={number: segment.uncertainty for number, segment in strain.segments.items()},
        )
        for layer, strain in _with_other_views(db, loop, version, tracing).layers.items()
    }


def _with_other_views(db: Db, loop: StoredLoop, number: int, tracing: Tracing) -> StudyMeasurements:
    """What the report has, or would have if this version stood for its view."""
    study = state.study_of(db, loop)
    if study is None or study.uses_import:
        return combine_views([tracing])
    reported = state.reported(state.proposed(state.loops_of(db, study))).values()
    if study.measurements and any((each.loop_id, each.number) == (loop.id, number) for each in reported):
        return study.measurements
    others = [
        load_tracing(db, each).tracing
        for each in reported
        if each.view != tracing.view and each.loop_id != loop.id and each.method == tracing.method
    ]
    return combine_views([tracing, *others])
