"""Fuse a table's centres, and compare that with pooling and with going alone."""

from echofuse.fusion.comparison import compare_fusion
from echofuse.fusion.results import FusionComparison
from echofuse_backend.research.kinds.fusion import KIND, FusionParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: FusionParams) -> FusionComparison:
    options = params.model_dump(exclude={"dataset_id", "seed"})
    return compare_fusion(
        job.table(params.dataset_id),
        **options,
        random_state=params.seed,
        choices=job.choices(params.dataset_id),
        progress=job.progress,
    )
