"""Find the principal components of a table's centres or patients."""

from echofuse.regression.components import find_components
from echofuse.regression.results import DistributionComponents
from echofuse_backend.research.kinds.distribution_pca import KIND, DistributionPcaParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: DistributionPcaParams) -> DistributionComponents:
    options = params.model_dump(exclude={"dataset_id", "seed"})
    return find_components(
        job.table(params.dataset_id),
        **options,
        random_state=params.seed,
        choices=job.choices(params.dataset_id),
        progress=job.progress,
    )
