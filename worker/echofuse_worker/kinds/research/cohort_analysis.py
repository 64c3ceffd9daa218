"""Describe a cohort."""

from echofuse.screening.cohort import analyse_cohort
from echofuse.screening.cohort_results import CohortAnalysis
from echofuse_backend.research.kinds.cohort_analysis import KIND, CohortAnalysisParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: CohortAnalysisParams) -> CohortAnalysis:
    return analyse_cohort(
        job.table(params.dataset_id),
        params.outcome,
        positive=params.positive,
        numeric_test=params.numeric_test,
        correction=params.correction,
        centre=params.centre,
        choices=job.choices(params.dataset_id),
    )
