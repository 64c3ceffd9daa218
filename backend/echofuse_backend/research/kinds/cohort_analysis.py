"""The job that describes a cohort: group tests, correlations and principal components."""

from functools import partial

from pydantic import Field

from echofuse.domain.features import BLOCK_LABELS, SEGMENTAL_BLOCKS
from echofuse.figures import cohort as figures
from echofuse.screening.cohort_results import CohortAnalysis, Correction, NumericTest
from echofuse_backend.data.datasets.fields import Centre, DatasetId, Outcome, Positive
from echofuse_backend.http.presentation import Chart, Fact, Presentation, Table
from echofuse_backend.jobs.kind import JobKind, JobParams
from echofuse_backend.research.table_one import means, table_one, within_centres

_CORRECTIONS = {"holm": "Holm's", "benjamini-hochberg": "Benjamini and Hochberg's"}


class CohortAnalysisParams(JobParams):
    dataset_id: DatasetId = Field(title="Table")
    outcome: Outcome
    positive: Positive = None
    numeric_test: NumericTest = Field(
        "ranks",
        title="Test for measurements",
        description="Ranks keeps its level under skew and unequal spreads. Welch compares means, and needs "
        "large groups where values are skewed.",
    )
    centre: Centre = None
    correction: Correction = Field(
        "holm",
        title="Multiplicity control",
        description="Holm bounds the chance of any false finding; Benjamini-Hochberg bounds their share.",
    )


def present(params: CohortAnalysisParams, result: CohortAnalysis) -> Presentation:
    differing = sum(test.adjusted_p_value < figures.LEVEL for test in result.features)
    return Presentation(
        headline=f"{differing} of {len(result.features)} features differ between the groups, "
        f"at 5% after {_CORRECTIONS[result.correction]} correction.",
        facts=[
            Fact("With the disease", result.diseased, note=f"{result.outcome}: {result.positive}"),
            Fact("Without it", result.healthy, note=f"{result.outcome}: {result.negative}"),
        ],
        tables=_tables(result),
        charts=_charts(result),
        notes=result.notes,
    )


def _tables(result: CohortAnalysis) -> list[Table]:
    blocks = Table(
        "Blocks of features",
        ["Block", "Features", "Patients", "p", "Adjusted p"],
        [
            [test.label, test.features, test.patients, test.p_value, test.adjusted_p_value]
            for test in result.blocks
        ],
        note="Hotelling's T² on ranks, for the patients who have every feature of the block.",
    )
    tables = [table_one(result), blocks, within_centres(result), means(result)]
    return [table for table in tables if table.rows]


def _charts(result: CohortAnalysis) -> list[Chart]:
    charts = [Chart("Largest differences", partial(figures.effects_figure, result.features))]
    charts += [
        Chart(
            f"{BLOCK_LABELS[block]}: adjusted p-values", partial(figures.p_value_map, result.features, block)
        )
        for block in SEGMENTAL_BLOCKS
        if any(test.block == block for test in result.features)
    ]
    if result.components:
        charts.append(Chart("Scree plot", partial(figures.scree_figure, result.components)))
    charts += [
        Chart(f"Correlation of the {matrix.title}", partial(figures.correlation_figure, matrix))
        for matrix in result.correlations
    ]
    return charts + [
        Chart(
            f"{block.label}: component {index + 1} ({block.explained[index]:.0%} of the variance)",
            partial(figures.loading_map, block, index),
        )
        for block in result.components
        for index in range(len(block.loadings))
    ]


KIND = JobKind(
    name="cohort_analysis",
    title="Describe a cohort",
    description="Compare every feature between patients with and without the disease, and correlate them.",
    params=CohortAnalysisParams,
    result=CohortAnalysis,
    present=present,
)
