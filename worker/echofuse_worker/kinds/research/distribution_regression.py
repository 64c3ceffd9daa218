"""Follow a table's distribution along age, visit or dose."""

from echofuse.regression.results import DistributionTrend
from echofuse.regression.trend import fit_trend
from echofuse_backend.research.kinds.distribution_regression import KIND, DistributionRegressionParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: DistributionRegressionParams) -> DistributionTrend:
    options = params.model_dump(exclude={"dataset_id", "seed"})
    return fit_trend(
        job.table(params.dataset_id),
        **options,
        random_state=params.seed,
        choices=job.choices(params.dataset_id),
        progress=job.progress,
    )
