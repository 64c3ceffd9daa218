"""Trace one loop."""

from echofuse.echo.network.tissue import load_model
from echofuse.echo.pipeline import trace
from echofuse.simulate.phantom import simulate_phantom
from echofuse_backend.data.kinds.trace import KIND, TraceParams
from echofuse_backend.data.loops.access import get_loop
from echofuse_backend.data.loops.schemas import TraceResult
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs
from echofuse_worker.tracing import trace_loop


def warm() -> None:
    """Compile the kernels, so that the first real loop does not wait for them."""
    trace(simulate_phantom(beats=1, fps=12).loop)


@runs(KIND, warm=warm, preload=load_model)
def run(job: JobContext, params: TraceParams) -> TraceResult:
    loop = get_loop(job.db, job.user, params.loop_id)
    reference = job.reference(params.reference_id)
    traced = trace_loop(
        job.db,
        loop,
        params.view,
        reference,
        spacing_mm=params.spacing_mm,
        fps=params.fps,
        progress=job.progress,
    )
    version = traced.store(job.db, job.user, based_on=params.based_on)
    return TraceResult.stored_as(traced.saved.tracing, loop.id, version.number)
