"""Compare two groups of a table."""

import numpy as np

from echofuse.transport.comparison import compare_groups
from echofuse.transport.results import GroupComparison
from echofuse.transport.two_sample import two_sample_test
from echofuse_backend.research.kinds.two_sample import KIND, TwoSampleParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


def warm() -> None:
    """Compile both transport solvers: one for equal groups, one for unequal."""
    a, b = np.random.default_rng(0).normal(size=(2, 12, 2))
    for size in (12, 11):
        two_sample_test(a, b[:size], permutations=2)


@runs(KIND, warm=warm)
def run(job: JobContext, params: TwoSampleParams) -> GroupComparison:
    levels = (params.first_level, params.second_level)
    return compare_groups(
        job.table(params.dataset_id),
        params.group,
        params.columns,
        levels=[level for level in levels if level],
        pair=params.pair,
        centre=params.centre,
        method=params.method,
        permutations=params.permutations,
        random_state=params.seed,
        choices=job.choices(params.dataset_id),
        progress=job.progress,
    )
