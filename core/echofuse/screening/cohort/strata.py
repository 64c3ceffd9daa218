"""A feature's values by group and centre, and the effects that compare patients only within a centre."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.domain.estimate import Z_95, Estimate
from echofuse.screening.validation.metrics import placements, wilson


@dataclass(frozen=True)
class Strata:
    """The diseased and the healthy patients' sorted values, in each centre that has both."""

    centres: list[int]
    cases: list[Floats]
    controls: list[Floats]

    @classmethod
    def of(cls, values: Floats, diseased: Bools, centres: Ints) -> Strata:
        both = np.intersect1d(centres[diseased], centres[~diseased]).tolist()
        cases, controls = (
            [np.sort(values[side & (centres == centre)]) for centre in both] for side in (diseased, ~diseased)
        )
        return cls(both, cases, controls)

    def __getitem__(self, place: int) -> Strata:
        return Strata([self.centres[place]], [self.cases[place]], [self.controls[place]])

    @property
    def pairs(self) -> list[tuple[Floats, Floats]]:
        return list(zip(self.cases, self.controls, strict=True))

    @cached_property
    def sizes(self) -> Ints:
        """[group, centre], the diseased first."""
        return np.array([[len(values) for values in group] for group in (self.cases, self.controls)])

    @cached_property
    def weights(self) -> Floats:
        """Van Elteren's, which sum to one."""
        weights = self.sizes.prod(axis=0) / (self.sizes.sum(axis=0) + 1)
        return weights / weights.sum()


@dataclass(frozen=True)
class RankSum:
    """The AUC within centres, and its standard error reckoned in two ways.

    `null_error` holds if the groups share one distribution, as Mann and Whitney assume. `own_error`, on
    `freedom` degrees, is Brunner and Munzel's, which holds in large groups however they differ in spread.
    """

    auc: float
    null_error: float
    own_error: float
    freedom: float
    continuity: float

    @classmethod
    def of(cls, strata: Strata) -> RankSum:
        areas, nulls, parts = [], [], []
        for cases, controls in strata.pairs:
            values, size = np.concatenate([cases, controls]), len(cases) + len(controls)
            y = (np.arange(size) < len(cases)).astype(float)
            placed = placements(values, y)
            areas.append(placed[y == 1].mean())
            ties = np.unique(values, return_counts=True)[1].astype(float)
            rank_variance = (size**3 - (ties**3).sum()) / (12 * (size - 1))
            nulls.append(rank_variance / (size * len(cases) * len(controls)))
            sides = placed[y == 1], placed[y == 0]
            parts.append([side.var(ddof=1) / len(side) if len(side) > 1 else nulls[-1] / 2 for side in sides])
        squares = strata.weights**2
        own = np.transpose(parts) * squares
        return cls(
            auc=float(strata.weights @ areas),
            null_error=float(np.sqrt(squares @ nulls)),
            own_error=float(np.sqrt(own.sum())),
            freedom=satterthwaite(own, strata.sizes),
            continuity=float(np.min(strata.weights / strata.sizes.prod(axis=0)) / 2),
        )

    @property
    def null_p_value(self) -> float:
        excess = max(abs(self.auc - 0.5) - self.continuity, 0)
        return float(2 * stats.norm.sf(excess / self.null_error)) if self.null_error else 1.0

    @property
    def p_value(self) -> float:
        """The larger of the two tests': each keeps its level where the other may not.

        A small group's own error shrinks as its AUC nears 0 or 1, and the test then rejects too often at the
        small levels that a correction asks for. So the error is scaled to an AUC of a half, as Wilson's is.
        """
        excess = abs(self.auc - 0.5) * np.sqrt(max(4 * self.auc * (1 - self.auc), 0))
        own = 2 * stats.t.sf(excess / self.own_error, self.freedom) if self.own_error else 0.0
        return max(self.null_p_value, float(own))

    @property
    def own_reach(self) -> float:
        return float(stats.t.ppf(0.975, self.freedom)) * self.own_error

    @property
    def estimate(self) -> Estimate:
        """Wilson's interval, at the smaller of the sample sizes that the two errors imply."""
        spread = self.auc * (1 - self.auc)
        variance = max((self.own_reach / Z_95) ** 2, 4 * spread * self.null_error**2)
        return wilson(self.auc, variance, 0.25 / max(self.null_error**2, 1e-12))


def satterthwaite(variances: Floats, sizes: Ints) -> float:
    """The degrees of freedom of a sum of variances, each estimated from that many values."""
    return float(max(variances.sum() ** 2 / ((variances**2 / np.maximum(sizes - 1, 1)).sum() + 1e-300), 1))


def shift_estimate(strata: Strata) -> Estimate | None:
    """Hodges and Lehmann's median difference, and the shifts that the rank test would not reject.

    None if the groups are too small to reject any.
    """
    [first, second] = _shifts_to(strata, np.array([0.5 + 1e-12, 0.5 - 1e-12]))
    shift = float(first + second) / 2
    aligned = RankSum.of(Strata(strata.centres, [cases - shift for cases in strata.cases], strata.controls))
    reach = max(Z_95 * aligned.null_error + aligned.continuity, aligned.own_reach)
    if reach >= 0.5:
        return None
    low, high = _shifts_to(strata, np.array([0.5 + reach, 0.5 - reach])).tolist()
    return Estimate(shift, min(low, shift), max(high, shift))


def _shifts_to(strata: Strata, areas: Floats) -> Floats:
    """What must be taken from the diseased patients' values to bring the AUC down to each of these."""
    values = np.concatenate([*strata.cases, *strata.controls])
    span = float(np.ptp(values)) or 1.0
    low, high = np.full(len(areas), -1.01 * span), np.full(len(areas), 1.01 * span)
    # The centres are laid far apart on one line, so that one search serves them all.
    places, (case_counts, control_counts) = (
        4 * span * np.arange(len(strata.centres)) - values.min(),
        strata.sizes,
    )
    controls = np.concatenate(strata.controls) + places.repeat(control_counts)
    # Measurements are rounded, so their distinct values are few however many the patients.
    cases, first, counts = np.unique(
        np.concatenate(strata.cases) + places.repeat(case_counts), return_index=True, return_counts=True
    )
    centre = np.arange(len(places)).repeat(case_counts)[first]
    shares = counts * (strata.weights / (case_counts * control_counts))[centre]
    elsewhere = (control_counts.cumsum() - control_counts)[centre]
    for _ in range(44):
        middle = (low + high) / 2
        left = (controls.searchsorted(cases - middle[:, None]) - elsewhere) @ shares
        low, high = np.where(left > areas, middle, low), np.where(left > areas, high, middle)
    return high.round(10 - int(np.ceil(np.log10(span)))) + 0.0


def share_difference(strata: Strata, code: int) -> Estimate:
    """The difference between the groups' shares of one value, with Newcombe's interval from Wilson's two."""
    case, control = (
        wilson(
            float(np.clip(strata.weights @ [np.mean(values == code) for values in group], 0, 1)),
            0.0,
            1 / (strata.weights**2 / sizes).sum(),
        )
        for group, sizes in zip((strata.cases, strata.controls), strata.sizes, strict=True)
    )
    gap = case.value - control.value
    return Estimate(
        gap,
        gap - float(np.hypot(case.value - case.low, control.high - control.value)),
        gap + float(np.hypot(case.high - case.value, control.value - control.low)),
    )


def mean_difference(strata: Strata) -> tuple[float, Floats]:
    """The difference of the means, and the variances [group, centre] behind it.

    A patient who is alone in their group at a centre is given the variance of that centre's rows.
    """
    variances = [
        [(own if len(own) > 1 else np.concatenate(pair)).var(ddof=1) for own in pair] for pair in strata.pairs
    ]
    gaps = [cases.mean() - controls.mean() for cases, controls in strata.pairs]
    return float(strata.weights @ gaps), np.transpose(variances)
