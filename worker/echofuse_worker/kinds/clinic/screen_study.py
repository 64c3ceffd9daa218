"""Screen a study, and keep the result for its report."""

from echofuse_backend.clinic.kinds.screen_study import KIND, ScreenStudyParams
from echofuse_backend.clinic.studies.schemas import ScreeningRequest
from echofuse_backend.clinic.studies.screening import screen_study
from echofuse_backend.data.screeners.schemas import ScreeningResult
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: ScreenStudyParams) -> ScreeningResult:
    request = ScreeningRequest(model_id=params.model_id, other_inputs=params.other_inputs)
    return screen_study(job.db, job.user, params.study_id, request)
