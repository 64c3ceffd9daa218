"""What a cohort analysis gives. Every comparison is of patients with the disease against those without."""

from dataclasses import dataclass
from typing import Literal

from echofuse.base.arrays import Floats
from echofuse.domain.estimate import Estimate

NumericTest = Literal["ranks", "welch", "mann-whitney"]
Correction = Literal["holm", "benjamini-hochberg"]


@dataclass(frozen=True)
class Group:
    """`patients` have a value, and `missing` more have none."""

    patients: int
    mean: float | None = None
    """For a yes-or-no feature, the share with `FeatureTest.level`."""
    sd: float | None = None
    quartiles: tuple[float, float, float] | None = None
    """The lower quartile, the median and the upper quartile."""
    missing: int | None = None


@dataclass(frozen=True)
class Category:
    """How many of each group have one value, and the difference between their shares."""

    level: str
    diseased: int
    healthy: int
    difference: Estimate


@dataclass(frozen=True)
class WithinCentre:
    centre: str
    diseased: int
    healthy: int
    auc: Estimate


@dataclass(frozen=True)
class FeatureTest:
    """One row of Table 1. Where there are centres, the test and every effect compare patients within them."""

    name: str
    label: str
    unit: str
    test: NumericTest | Literal["fisher", "chi-squared"]
    diseased: Group
    healthy: Group
    p_value: float
    adjusted_p_value: float
    effect: float | None = None
    """The difference of the means, in standard deviations."""
    auc: float | None = None
    """The chance that a diseased patient has the higher value."""
    level: str | None = None
    block: str | None = None
    segment: int | None = None
    auc_interval: tuple[float, float] | None = None
    shift: Estimate | None = None
    """The median difference between a diseased and a healthy patient, in the feature's unit."""
    categories: tuple[Category, ...] = ()
    centres: tuple[WithinCentre, ...] = ()


@dataclass(frozen=True)
class BlockTest:
    """Hotelling's T² on several features at once, over the patients who have them all."""

    label: str
    features: int
    patients: int
    p_value: float
    adjusted_p_value: float


@dataclass(frozen=True)
class Correlations:
    title: str
    names: tuple[str, ...]
    matrix: Floats
    """Pearson's r, each over the patients who have both features."""


@dataclass(frozen=True)
class Components:
    """Principal components of one block's standardised segments."""

    block: str
    label: str
    segments: tuple[int, ...]
    explained: Floats
    """Each component's share of the variance."""
    loadings: Floats
    """[3, segments]: each segment's correlation with the first three components."""


@dataclass(frozen=True)
class CohortAnalysis:
    outcome: str
    positive: str
    negative: str
    diseased: int
    healthy: int
    correction: Correction
    features: tuple[FeatureTest, ...]
    blocks: tuple[BlockTest, ...]
    correlations: tuple[Correlations, ...]
    components: tuple[Components, ...]
    notes: tuple[str, ...] = ()
    simulated: bool = False
    centre: str | None = None
    """The column within whose values the groups were compared."""
