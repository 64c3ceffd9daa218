"""What a two-sample test returns."""

from dataclasses import dataclass
from typing import Literal

from echofuse.base.arrays import Floats

Method = Literal["smm", "wasserstein", "sinkhorn", "mmd", "energy"]

METHOD_NAMES: dict[Method, str] = {
    "smm": "Smoothed Monge map",
    "wasserstein": "Plain Wasserstein",
    "sinkhorn": "Sinkhorn divergence",
    "mmd": "Maximum mean discrepancy",
    "energy": "Energy distance",
}

STATISTIC_NAMES = {
    "transport": "Smoothed W₂²",
    "spread": "Spread",
    "location": "Location",
    "wasserstein": "W₂²",
    "sinkhorn": "Sinkhorn divergence",
    "mmd": "MMD²",
    "energy": "Energy distance",
}

MAX_PERMUTATIONS = 99_999


@dataclass(frozen=True)
class Evidence:
    """One statistic, its values under permutation (the first 2,000), and the p-value that it alone gives."""

    name: str
    statistic: float
    null: Floats
    p_value: float


@dataclass(frozen=True)
class TransportPicture:
    """The two columns that move most: some points of each group, and moves from the first to the second."""

    columns: tuple[int, ...]
    first: Floats
    second: Floats
    starts: Floats
    ends: Floats


@dataclass(frozen=True, kw_only=True)
class TwoSampleResult:
    """A permutation test of whether two groups share one distribution, and how they differ.

    The SMM test reports the smoothed W2², averaged over both directions, as its `statistic`; its `p_value`
    combines the three parts in `evidence`. Whatever the method, the rest comes from the smoothed Monge map:
    `distance` is W2, and `chance_distance` the same between shuffled groups. `shares` is each column's part
    of W2² beyond chance, and the 95% `interval` reaches lower by the chance part. Paired groups have no
    interval, since the standard error assumes independent samples.
    """

    method: Method
    statistic: float
    p_value: float
    permutations: int
    design: Literal["independent", "paired", "stratified"]
    sizes: tuple[int, int]
    evidence: tuple[Evidence, ...]
    distance: float
    standard_error: float | None
    interval: tuple[float, float] | None
    chance_distance: float
    shares: Floats
    picture: TransportPicture


@dataclass(frozen=True)
class ColumnDifference:
    """One column in the table's units: each group's mean and SD, and its share of the displacement."""

    name: str
    share: float
    means: tuple[float, float]
    deviations: tuple[float, float]


@dataclass(frozen=True)
class Dropped:
    reason: str
    rows: int


@dataclass(frozen=True, kw_only=True)
class GroupComparison(TwoSampleResult):
    """A test of two groups of a table. Distances are in pooled SDs, and the picture in the table's units."""

    group: str
    levels: tuple[str, str]
    columns: tuple[ColumnDifference, ...]
    dropped_rows: int
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    simulated: bool

    def differences(self) -> tuple[list[str], list[list[str | float]]]:
        """A table's header and rows: each column's share, means and SDs, the largest share first."""
        measures = (f"{measure}, {level}" for measure in ("Mean", "SD") for level in self.levels)
        return ["Column", "Share (%)", *measures], [
            [column.name, round(100 * column.share, 1), *column.means, *column.deviations]
            for column in sorted(self.columns, key=lambda column: -column.share)
        ]

    def conclusion(self) -> str:
        """The finding in one sentence."""
        first, second = self.levels
        groups = f'"{first}" and "{second}" of {self.group}'
        if self.p_value > 0.05:
            return f"No evidence that groups {groups} differ (p = {self.p_value:.3g})."
        most = max(self.columns, key=lambda column: column.share)
        return f"Groups {groups} differ (p = {self.p_value:.3g}), most in {most.name}."
