"""Measures of a classifier, with intervals that count each patient once.

Probabilities are [repeat, row]: repeated cross-validation scores each row several times. A measure is taken
within each repeat and then averaged, because averaging the predictions would score a better model than any
that was fitted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.domain.estimate import Z_95, Estimate
from echofuse.screening.learners.newton import logistic_loss, newton, with_intercept
from echofuse.screening.model.predictors import expit, logit
from echofuse.screening.report import Calibration, DecisionCurve, Roc

_ROC_POINTS = 101


@dataclass(frozen=True)
class Truth:
    """The validated rows' outcomes and patients. `inflation` multiplies every variance."""

    y: Floats
    patients: Ints
    inflation: float = 1.0
    centres: Ints | None = None

    def __getitem__(self, chosen: Bools) -> Truth:
        return Truth(
            self.y[chosen],
            self.patients[chosen],
            self.inflation,
            None if self.centres is None else self.centres[chosen],
        )

    @cached_property
    def strata(self) -> list[tuple[Bools, float]]:
        """The rows of each centre that has both outcomes twice, with van Elteren's weight; else all rows."""
        centres = [] if self.centres is None else [self.centres == name for name in np.unique(self.centres)]
        sizes = [(rows, self.y[rows].sum(), (1 - self.y[rows]).sum()) for rows in centres]
        weighted = [(rows, a * b / (a + b + 1)) for rows, a, b in sizes if min(a, b) >= 2]
        total = sum(weight for _, weight in weighted)
        return [(rows, weight / total) for rows, weight in weighted] or [(np.ones(len(self.y), bool), 1.0)]

    def variance(self, influence: Floats) -> float:
        """The cluster-robust variance of a statistic to which each row adds its `influence`."""
        sums = [(np.bincount(self._patient_numbers, row) ** 2).sum() for row in influence]
        return self.inflation * float(sum(sums)) / len(sums)

    @cached_property
    def _patient_numbers(self) -> Ints:
        return np.unique(self.patients, return_inverse=True)[1]


def auc(scores: Floats, y: Floats) -> float:
    return float(placements(scores, y)[y == 1].mean())


def auc_estimate(probability: Floats, truth: Truth) -> Estimate:
    """DeLong's variance, clustered by patient (Obuchowski 1997), in a Wilson interval."""
    area, influence = _auc_influence(probability, truth)
    return wilson(area, truth.variance(influence), float(min(truth.y.sum(), (1 - truth.y).sum())))


def auc_gain(probability: Floats, other: Floats, truth: Truth) -> Estimate:
    (area, influence), (other_area, other_influence) = (
        _auc_influence(p, truth) for p in (probability, other)
    )
    margin = Z_95 * truth.variance(influence - other_influence) ** 0.5
    return Estimate(area - other_area, area - other_area - margin, area - other_area + margin)


def mean_estimate(values: Floats, truth: Truth) -> Estimate:
    """The mean of values between 0 and 1, such as hits or squared errors."""
    values = values.astype(float)
    influence = (values - values.mean(axis=1, keepdims=True)) / values.shape[1]
    return wilson(float(values.mean()), truth.variance(influence), len(np.unique(truth.patients)))


def predictive_value(right: Estimate, other: Estimate, prevalence: float) -> Estimate | None:
    """PPV from (sensitivity, specificity, prevalence); NPV from (specificity, sensitivity, 1 − prevalence).

    The interval combines those of the two rates on the log scale (Zou and Donner 2008). None if nobody got
    that result.
    """
    if right.value == 0 and other.value == 1:
        return None
    true = np.log(np.maximum([right.low, right.value, right.high], 1e-9))
    false = np.log(np.maximum([1 - other.high, 1 - other.value, 1 - other.low], 1e-9))

    def ratio(plain: float, margin_true: float, margin_false: float, side: int) -> float:
        return float(expit(logit(prevalence) + plain + side * np.hypot(margin_true, margin_false)))

    plain = true[1] - false[1]
    low = ratio(plain, true[1] - true[0], false[2] - false[1], -1)
    high = ratio(plain, true[2] - true[1], false[1] - false[0], 1)
    return Estimate(ratio(plain, 0, 0, 0), low, high)


def roc_curve(probability: Floats, truth: Truth) -> Roc:
    """The mean sensitivity over repeats and centres, at evenly spaced false positive rates."""
    grid, curve = np.linspace(0, 1, _ROC_POINTS), np.zeros(_ROC_POINTS)
    for rows, weight in truth.strata:
        y = truth.y[rows]
        for scores in probability[:, rows]:
            cuts = np.append(np.inf, np.unique(scores)[::-1])
            false, true = (
                1 - np.searchsorted(np.sort(scores[y == k]), cuts) / (y == k).sum() for k in (0, 1)
            )
            curve += weight * np.interp(grid, false, true) / len(probability)
    return Roc(np.append(0, grid).round(4), np.append(0, curve).round(4))


def calibration(probability: Floats, truth: Truth) -> Calibration:
    """Cox's slope, calibration in the large, and observed risk in up to ten equal groups."""
    log_odds, y = logit(probability).ravel(), np.tile(truth.y, len(probability))
    line = newton(with_intercept(log_odds[:, None]), y, logistic_loss, 1e-3)
    slope, ones = float(line.weights[0]), np.ones((len(y), 1))
    intercept = newton(ones, y, lambda s, y: logistic_loss(s + log_odds, y), 0.0).bias

    def interval(value: float, x: Floats, scores: Floats) -> tuple[float, float]:
        """The sandwich interval of a logistic fit's first coefficient."""
        _, errors, curvature = logistic_loss(scores, y)
        influence = errors * (x @ np.linalg.pinv(x.T * curvature @ x / len(probability))[0])
        margin = Z_95 * truth.variance(influence.reshape(probability.shape)) ** 0.5
        return value - margin, value + margin

    count = int(np.clip(len(truth.y) // 25, 2, 10))
    groups = np.array_split(np.argsort(probability, axis=1, kind="stable"), count, axis=1)
    observed = [wilson(float(truth.y[rows].mean()), 0.0, rows.shape[1]) for rows in groups]
    return Calibration(
        slope=slope,
        intercept=intercept,
        slope_interval=interval(slope, with_intercept(log_odds[:, None]), slope * log_odds + line.bias),
        intercept_interval=interval(intercept, ones, log_odds + intercept),
        predicted=np.array([np.take_along_axis(probability, rows, 1).mean() for rows in groups]),
        observed=np.array([group.value for group in observed]),
        low=np.array([group.low for group in observed]),
        high=np.array([group.high for group in observed]),
        rows=np.array([rows.shape[1] for rows in groups]),
    )


def decision_curve(probability: Floats, truth: Truth) -> DecisionCurve:
    """Net benefit = (true positives − false positives · t / (1 − t)) / n at each threshold t."""
    thresholds, curves = np.arange(1, 96) / 100, []
    for t in thresholds:
        benefit = truth.y - (1 - truth.y) * t / (1 - t)
        gained = (probability >= t) * benefit
        variance = truth.variance((gained - gained.mean(axis=1, keepdims=True)) / len(benefit))
        curves.append((gained.mean(), benefit.mean(), Z_95 * variance**0.5))
    return DecisionCurve(thresholds, *np.transpose(curves))


def placements(scores: Floats, y: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ranked against. A tie counts half."""
    placed = np.empty(len(y))
    for own, sign in ((y == 1, 1), (y == 0, -1)):
        others, mine = np.sort(sign * scores[~own]), sign * scores[own]
        placed[own] = (
            (np.searchsorted(others, mine) + np.searchsorted(others, mine, "right")) / 2 / len(others)
        )
    return placed


def _auc_influence(probability: Floats, truth: Truth) -> tuple[float, Floats]:
    area, influence = 0.0, np.zeros(probability.shape)
    for rows, weight in truth.strata:
        y = truth.y[rows]
        placed = np.array([placements(scores, y) for scores in probability[:, rows]])
        areas = placed[:, y == 1].mean(axis=1, keepdims=True)
        class_size = np.where(y, y.sum(), (1 - y).sum())
        influence[:, rows] = weight * (placed - areas) / np.sqrt(class_size * np.maximum(class_size - 1, 1))
        area += weight * float(areas.mean())
    return float(min(area, 1.0)), influence


def wilson(value: float, variance: float, count: float) -> Estimate:
    """Wilson's interval at the sample size that the variance implies, or else at `count`."""
    size = value * (1 - value) / variance if variance > 1e-15 and 0 < value < 1 else count
    pull = Z_95**2 / size
    centre = (value + pull / 2) / (1 + pull)
    margin = (pull * value * (1 - value) + pull**2 / 4) ** 0.5 / (1 + pull)
    return Estimate(
        value, float(np.clip(centre - margin, 0, value)), float(np.clip(centre + margin, value, 1))
    )
