"""Screen every row of a table."""

from echofuse.screening.screen import screen
from echofuse_backend.data.kinds.screen import KIND, ScreenParams
from echofuse_backend.data.screeners.schemas import ScreeningResult
from echofuse_backend.data.screeners.screening import load, result_of
from echofuse_backend.data.screeners.service import get_model
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: ScreenParams) -> ScreeningResult:
    row = get_model(job.db, job.user, params.model_id)
    screenings = screen(
        load(job.db, row),
        job.table(params.dataset_id),
        choices=job.choices(params.dataset_id).answering(params.answers),
        source=params.source,
        progress=job.progress,
    )
    return result_of(row, screenings)
