"""Trace many loops into one table. One bad file does not stop the rest."""

from echofuse.base.errors import InputError
from echofuse.domain.features import UNCERTAINTY_SUFFIX
from echofuse.domain.layers import LAYERS
from echofuse.domain.measures import measures_of
from echofuse.domain.sources import traced_source
from echofuse.domain.tracing import METHOD, Tracing
from echofuse_backend.data.kinds.trace_batch import KIND, BatchRow, TraceBatchParams, TraceBatchResult
from echofuse_backend.data.loops.access import get_loop
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.data.loops.stored import SavedTracing, load_tracing
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs
from echofuse_worker.tracing import Traced, measured_again, trace_loop


@runs(KIND)
def run(job: JobContext, params: TraceBatchParams) -> TraceBatchResult:
    db, user = job.db, job.user
    reference = job.reference(params.reference_id)
    loops = [get_loop(db, user, loop_id) for loop_id in dict.fromkeys(params.loop_ids)]
    rows = []
    pending: list[tuple[Traced, int]] = []
    for done, loop in enumerate(loops):
        job.progress(done / len(loops))
        accepted = bool(loop.current and loop.current.accepted_by_id)
        saved = load_tracing(db, loop.current) if params.keep_edited and loop.current else None
        kept = saved if saved and (saved.is_corrected or accepted) else None
        if kept and kept.tracing.method == METHOD:
            rows.append(_row(loop, kept, accepted=accepted))
            continue
        try:
            if kept:
                again = measured_again(db, loop, kept)
                traced = Traced(loop, again, again.change_from(kept), film=None)
            else:
                traced = trace_loop(db, loop, params.view, reference)
        except InputError as error:
            rows.append(BatchRow(loop.id, loop.label, "failed", (str(error),), loop.simulated))
        else:
            pending.append((traced, loop.version))
            rows.append(_row(loop, traced.saved, accepted=False))
    for traced, version_seen in sorted(pending, key=lambda pair: pair[0].loop.id):
        db.refresh(traced.loop)
        if traced.loop.version == version_seen:
            traced.store(db, user, based_on=version_seen)
        elif traced.film:  # someone worked on the loop meanwhile, and their version stands
            db.files.delete(traced.film[0])
    return TraceBatchResult(tuple(rows))


def _row(loop: StoredLoop, saved: SavedTracing, *, accepted: bool) -> BatchRow:
    tracing = saved.tracing
    if tracing.verdict == "rejected":
        return BatchRow(loop.id, loop.label, "rejected", tracing.reasons, loop.simulated)
    return BatchRow(
        loop.id,
        loop.label,
        "accepted" if accepted else tracing.verdict,
        tracing.reasons,
        loop.simulated,
        edited=saved.is_corrected,
        view=tracing.view,
        gls=tracing.gls,
        ef=tracing.ef,
        edv_ml=tracing.edv_ml,
        esv_ml=tracing.esv_ml,
        heart_rate_bpm=tracing.heart_rate_bpm,
        peak_systolic={segment.number: segment.peak_systolic for segment in tracing.segments_and_cap},
        more=_more(tracing),
        source=traced_source("endo", tracing.method),
    )


def _more(tracing: Tracing) -> dict[str, float | None]:
    """What a row has no field of its own for."""
    measures = measures_of(Tracing)
    values = {each.key: each.value(tracing) for each in measures if each not in measures_of(BatchRow)}
    values |= {LAYERS[layer].feature: strain.gls for layer, strain in tracing.layers.items()}
    values |= {each.uncertainty: each.half_interval(tracing) for each in measures if each.uncertainty}
    return values | {f"pss_{s.number}{UNCERTAINTY_SUFFIX}": s.uncertainty for s in tracing.segments_and_cap}
