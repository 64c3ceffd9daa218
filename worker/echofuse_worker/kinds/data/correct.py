"""Measure a tracing again: with a person's corrections, or by today's method."""

from dataclasses import replace

from echofuse_backend.clinic.tracings.service import add_version
from echofuse_backend.data.kinds import correct, measure_again
from echofuse_backend.data.loops.access import get_loop
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.data.loops.schemas import TraceResult
from echofuse_backend.data.loops.stored import SavedTracing, load_tracing
from echofuse_backend.data.loops.versions import get_version
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs
from echofuse_worker.tracing import measured_again


@runs(correct.KIND)
def run_correct(job: JobContext, params: correct.CorrectParams) -> TraceResult:
    loop = get_loop(job.db, job.user, params.loop_id)
    before = load_tracing(job.db, get_version(job.db, loop, params.based_on))
    wanted = replace(
        before,
        corrections=params.corrections(),
        entered_spacing_mm=params.spacing_mm or before.entered_spacing_mm,
        entered_fps=params.fps or before.entered_fps,
    )
    return _add(job, loop, before, measured_again(job.db, loop, wanted), params.based_on)


@runs(measure_again.KIND)
def run_measure_again(job: JobContext, params: measure_again.MeasureAgainParams) -> TraceResult:
    loop = get_loop(job.db, job.user, params.loop_id)
    version = get_version(job.db, loop, params.based_on)
    before = load_tracing(job.db, version)
    return _add(job, loop, before, measured_again(job.db, loop, before), version.number)


def _add(
    job: JobContext, loop: StoredLoop, before: SavedTracing, after: SavedTracing, based_on: int
) -> TraceResult:
    version = add_version(job.db, job.user, loop, after, after.change_from(before), based_on=based_on)
    return TraceResult.stored_as(after.tracing, loop.id, version.number)
