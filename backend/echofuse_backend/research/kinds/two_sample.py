"""Test whether two groups of a table's rows share one distribution."""

from typing import Annotated

from pydantic import Field

from echofuse.figures import transport as figures
from echofuse.transport.results import (
    MAX_PERMUTATIONS,
    METHOD_NAMES,
    STATISTIC_NAMES,
    GroupComparison,
    Method,
)
from echofuse_backend.data.datasets.fields import Centre, Column, DatasetId, NumericColumn
from echofuse_backend.http.presentation import Chart, Fact, Presentation, Table
from echofuse_backend.jobs.kind import JobKind, JobParams, Seed

Level = Annotated[str, Field(coerce_numbers_to_str=True)]


class TwoSampleParams(JobParams):
    dataset_id: DatasetId = Field(title="Table")
    group: Column = Field(title="Group", description="The column that says which group a row is in.")
    columns: list[NumericColumn] | None = Field(
        None, title="Measurements", description="Every numeric column, if you choose none."
    )
    first_level: Level | None = Field(
        None, title="First group", description="A value of the group column. Needed if it has more than two."
    )
    second_level: Level | None = Field(
        None, title="Second group", description="The value to compare it with."
    )
    pair: Column | None = Field(
        None, title="Pair", description="For before and after: the column that names each row's subject."
    )
    centre: Centre = None
    method: Method = Field(
        "smm",
        title="Test",
        description="The smoothed Monge map finds differences of location, spread and shape.",
    )
    permutations: int = Field(
        999,
        ge=19,
        le=MAX_PERMUTATIONS,
        title="Permutations",
        description="The smallest possible p-value is 1 / (permutations + 1).",
    )
    seed: Seed = 0


def present(params: TwoSampleParams, result: GroupComparison) -> Presentation:
    names = [column.name for column in result.columns]
    first, second = result.levels
    interval = "" if result.interval is None else "95% interval {:.3g} to {:.3g}".format(*result.interval)
    tables = [
        Table(
            "What differs",
            *result.differences(),
            note="Each column's share of the squared distance beyond chance. Shares are not tests.",
        )
    ]
    if len(result.evidence) > 1:
        tables.append(
            Table(
                "Parts of the test",
                ["Part", "Statistic", "p-value alone"],
                [[STATISTIC_NAMES[part.name], part.statistic, part.p_value] for part in result.evidence],
                note="Report the overall p-value, which allows for having looked at all three.",
            )
        )
    if result.dropped:
        tables.append(
            Table("Dropped rows", ["Reason", "Rows"], [[row.reason, row.rows] for row in result.dropped])
        )
    return Presentation(
        headline=result.conclusion(),
        facts=[
            Fact("p-value", result.p_value, note=f"{result.permutations:,} permutations"),
            Fact("Statistic", result.statistic, note=METHOD_NAMES[result.method]),
            Fact("Wasserstein distance", result.distance, unit="SD", note=interval),
            Fact("Distance by chance", result.chance_distance, unit="SD", note="Between shuffled groups"),
            Fact(f"Patients, {first}", result.sizes[0]),
            Fact(f"Patients, {second}", result.sizes[1]),
            Fact("Rows dropped", result.dropped_rows),
        ],
        tables=tables,
        charts=[
            Chart("Null distribution", lambda: figures.null_distribution(result)),
            Chart("Displacement by column", lambda: figures.displacement_shares(result, names)),
            Chart("Transport between the groups", lambda: figures.transport(result, names, result.levels)),
        ],
        notes=result.notes,
        warnings=result.warnings,
    )


KIND = JobKind(
    name="two_sample",
    title="Compare two groups",
    description="Test whether two groups differ in many measurements at once, and see which ones move.",
    params=TwoSampleParams,
    result=GroupComparison,
    present=present,
)
