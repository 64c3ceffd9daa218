"""Fuse a table's centres, and compare that with pooling and with going alone."""

import numpy as np

from echofuse.fusion.comparison import compare_fusion
from echofuse.fusion.results import FusionComparison
from echofuse.fusion.smoothing import Smoother
from echofuse_backend.research.kinds.fusion import KIND, FusionParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


def warm() -> None:
    """Compile the smoother for sums in single precision and, at a narrow bandwidth, in double."""
    z = np.linspace(-2, 2, 20)[:, None]
    for bandwidth in (1.0, 1e-3):
        Smoother(bandwidth).error(z, z[:, 0])


@runs(KIND, warm=warm)
def run(job: JobContext, params: FusionParams) -> FusionComparison:
    options = params.model_dump(exclude={"dataset_id", "seed"})
    return compare_fusion(
        job.table(params.dataset_id),
        **options,
        random_state=params.seed,
        choices=job.choices(params.dataset_id),
        progress=job.progress,
    )
