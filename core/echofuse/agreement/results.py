"""What a study of agreement gives. Every interval is a 95% one."""

from dataclasses import dataclass

from echofuse.base.arrays import Floats
from echofuse.domain.estimate import Estimate


@dataclass(frozen=True)
class Limits:
    """Bland and Altman's account of the differences, first minus second. 95% lie between the limits."""

    bias: Estimate
    sd: float
    lower: Estimate
    upper: Estimate


@dataclass(frozen=True)
class Categories:
    """`counts[i][j]` pairs got `levels[i]` from the first and `levels[j]` from the second."""

    levels: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    kappa: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Agreement:
    names: tuple[str, str]
    pairs: int
    patients: int
    dropped_rows: int
    values: Floats | None = None
    """[pairs, 2], where the columns hold numbers."""
    limits: Limits | None = None
    icc: Estimate | None = None
    """Absolute agreement of single measurements, ICC(2,1): a constant difference counts against it."""
    icc_consistency: Estimate | None = None
    """ICC(3,1), which forgives a constant difference."""
    categories: Categories | None = None
    notes: tuple[str, ...] = ()
    simulated: bool = False

    def estimates(self) -> dict[str, Estimate]:
        """Those that could be computed, by their labels."""
        limits = self.limits
        labelled = {
            "Bias": limits and limits.bias,
            "Lower limit of agreement": limits and limits.lower,
            "Upper limit of agreement": limits and limits.upper,
            "ICC, absolute agreement": self.icc,
            "ICC, consistency": self.icc_consistency,
            "Kappa": self.categories and self.categories.kappa,
        }
        return {label: each for label, each in labelled.items() if isinstance(each, Estimate)}

    def conclusion(self) -> str:
        first, second = self.names
        if limits := self.limits:
            return (
                f"{first} minus {second} is {limits.bias.value:.3g} on average, and 95% of differences are "
                f"expected between {limits.lower.value:.3g} and {limits.upper.value:.3g}."
            )
        same = sum(row[i] for i, row in enumerate(self.categories.counts)) if self.categories else 0
        return f"{first} and {second} agree in {same:,} of {self.pairs:,} pairs."
