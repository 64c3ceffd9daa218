"""Give researchers a de-identified copy of a cohort."""

from collections.abc import Iterator
from dataclasses import replace

from echofuse.base.errors import InputError
from echofuse.domain.loop import Loop
from echofuse.echo.redaction import without_writing
from echofuse.readers.loops.dicom.writer import write_dicom
from echofuse_backend.clinic.cohorts.exports import ExportView, add_export, describe_export
from echofuse_backend.clinic.cohorts.service import (
    Member,
    members,
)
from echofuse_backend.clinic.kinds.deidentify import KIND, NOTHING_TO_EXPORT, DeidentifyParams
from echofuse_backend.clinic.studies.access import audit
from echofuse_backend.clinic.studies.state import loops_of, proposed
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.data.loops.service import receive
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs
from echofuse_worker.tracing import decode, save_film


@runs(KIND)
def run(job: JobContext, params: DeidentifyParams) -> ExportView:
    db = job.db
    if not (cohort := members(db, params.source, simulated=params.simulated)):
        raise InputError(NOTHING_TO_EXPORT)
    copies: list[StoredLoop] = []
    for done, member in enumerate(cohort):
        audit(db, job.user, "study.export", member.study)
        if params.include_loops:
            job.progress(done / len(cohort))
            copies += _copies(job, member)
    return describe_export(add_export(db, job.user, params.source, cohort, copies))


def _copies(job: JobContext, member: Member) -> Iterator[StoredLoop]:
    """New files made from pixels, scale and timing alone, so that no tag of the original can survive."""
    for view, loop in proposed(loops_of(job.db, member.study)).items():
        # Burnt-in text is told from tissue by standing still, so only beating loops are copied.
        if not (loop.current and loop.current.reportable and loop.current.gls is not None):
            continue
        saved = load_tracing(job.db, loop.current)
        original = decode(job.db, loop, saved.entered_spacing_mm, saved.entered_fps)
        masked = Loop(
            without_writing(original),
            original.spacing_mm,
            frame_times_ms=saved.tracing.frame_times_ms,
            acquisition=replace(original.acquisition, colour_samples=None),
        )
        copy = receive(job.db, write_dicom(masked, deidentified=True)).as_loop(
            job.user, f"{member.study_code} {view.upper()}"
        )
        copy.film_key, copy.film = save_film(job.db, masked)
        yield copy
