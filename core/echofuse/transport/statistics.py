"""Two-sample statistics, each computed for many labellings of one pooled sample.

A labelling is a row of booleans, true for the first group. Whatever does not depend on the labels (kernel
widths, spline bases) comes from the pooled sample, which keeps a permutation test exact.
"""

from collections.abc import Callable
from functools import partial
from itertools import batched
from operator import call

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import log_ndtr

from echofuse.base.arrays import Bools, Floats
from echofuse.base.threads import thread_map
from echofuse.transport.coupling import mutual_images, optimal_coupling
from echofuse.transport.points import standardise
from echofuse.transport.results import Method
from echofuse.transport.sinkhorn import sinkhorn_divergence
from echofuse.transport.splines import Smoother, WeightedPoints, basis_size, sampled_basis

Progress = Callable[[float], None] | None

# How the SMM test spends its level. Shifts are the commonest difference, and get the most.
_LEVEL_SHARES = {"transport": 0.15, "spread": 0.25, "location": 0.6}
_CURVED_MODES = 12
_BLOCK = 512
_CELLS_AT_ONCE = 32_000
_PART_ROWS, _PART_GROUP_ROWS = 500, 50  # the least in one part of a large sample, and in its smaller group
_DEALT_RUN = 20
_ROUNDING = 1e-9


def evaluate(
    method: Method, pooled: Floats, labellings: Bools, epsilon: float | None = None, progress: Progress = None
) -> dict[str, Floats]:
    """The method's statistics for each labelling, by name. The first is the one that the result reports."""
    if method == "energy":
        return {"energy": _energy(pooled, labellings, progress)}
    if method == "mmd":
        return {"mmd": _mmd(pooled, labellings, progress)}

    def each(statistic: Callable[[Bools], object]) -> Floats:
        return np.array(thread_map(statistic, list(labellings), progress))

    if method == "wasserstein":
        return {method: each(lambda first: optimal_coupling(pooled[first], pooled[~first]).cost)}
    if method == "sinkhorn":
        blur = float(0.2 * pooled.var(axis=0).sum() or 1) if epsilon is None else epsilon
        return {method: each(lambda first: sinkhorn_divergence(pooled[first], pooled[~first], blur).value)}
    there, back = _smoothed_displacements(pooled, labellings, progress).T
    return {"transport": (there + back) / 2, "spread": there - back, "location": _energy(pooled, labellings)}


def extremeness(statistics: dict[str, Floats]) -> dict[str, Floats]:
    """Turn each statistic into z-scores that grow with the evidence; zeros if only rounding varies it."""
    scores: dict[str, Floats] = {}
    for name, values in statistics.items():
        size = np.abs(statistics["transport"] if name == "spread" else values).max()
        if np.ptp(values) <= _ROUNDING * size:
            scores[name] = np.zeros(len(values))
        elif name == "spread":
            scores[name] = np.abs(values - values.mean()) / values.std()
        else:
            roots = np.cbrt(values)  # nearly normal, for statistics shaped like χ² (Wilson and Hilferty)
            scores[name] = (roots - roots.mean()) / roots.std()
    return scores


def combine(scores: dict[str, Floats]) -> Floats:
    """One score a labelling: −log of the smallest p-value, each divided by its share of the level.

    The p-values are normal tails, not ranks, which would tie at 1 / (permutations + 1). They only weigh the
    parts: each labelling is treated alike, so the rank of the observed score is an exact p-value.
    """
    if len(scores) == 1:
        return next(iter(scores.values()))
    sides = {"transport": 1, "spread": 2, "location": 1}
    return np.max(
        [np.log(_LEVEL_SHARES[name] / sides[name]) - log_ndtr(-z) for name, z in scores.items()], axis=0
    )


def p_value(scores: Floats) -> float:
    """(1 + exceedances) / (1 + permutations), with the observed score first. Ties count as exceedances."""
    return float(np.mean(scores >= scores[0] - 1e-6))


def parts_of(first: Bools) -> list[Bools]:
    """Deal a large sample out in parts, whose SMM statistics are averaged.

    The deal depends only on the groups' sizes. It goes by runs of rows, to keep pairs and small strata whole.
    """
    count = max(min(len(first) // _PART_ROWS, int(min(first.sum(), (~first).sum())) // _PART_GROUP_ROWS), 1)
    return [np.arange(len(first)) // _DEALT_RUN % count == part for part in range(count)]


def _smoothed_displacements(pooled: Floats, labellings: Bools, progress: Progress) -> Floats:
    """[labelling, direction], averaged over the parts. A part's labels are solved only once."""
    tasks: list[Callable[[], Floats]] = []
    places, solved = [], 0
    for rows in parts_of(labellings[0]):
        both, own = _BothWays(pooled[rows]), labellings[:, rows]
        _, distinct, which = np.unique(
            np.packbits(own, axis=1), axis=0, return_index=True, return_inverse=True
        )
        places.append(solved + which)
        solved += len(distinct)
        at_once = max(_CELLS_AT_ONCE // (int(rows.sum()) * max(pooled.shape[1], 8)), 1)
        tasks += [partial(both, own[list(some)]) for some in batched(distinct, at_once, strict=False)]
    return np.concatenate(thread_map(call, tasks, progress))[np.array(places)].mean(axis=0)


class _BothWays:
    """The thesis's statistic, the mean squared displacement along the smoothed map, in each direction.

    How much smoothing shrinks a map tells which group is the wider, so the difference between the two
    directions is a sharp test of spread. The spline is a regression on the pooled sample's affine functions
    and smoothest curved ones: choosing a penalty for each labelling would only add noise.
    """

    def __init__(self, pooled: Floats) -> None:
        standard = standardise(pooled)[0]
        design = WeightedPoints(standard)
        curved = Smoother(design, sampled_basis(standard, basis_size(len(pooled)))).modes
        self._features = np.hstack([design.flat, curved[:, ::-1][:, : min(_CURVED_MODES, len(pooled) // 20)]])
        self._pooled = pooled - pooled.mean(axis=0)
        # Worth a hundredth of a point: enough to settle what a group leaves undetermined.
        self._ridge = np.eye(self._features.shape[1]) * 0.01 / len(pooled)

    def __call__(self, labellings: Bools) -> Floats:
        """[labelling, direction]"""
        moves = np.zeros((len(labellings), *self._pooled.shape))
        for own, first in zip(moves, labellings, strict=True):
            if first.any() and not first.all():
                own[first], own[~first] = mutual_images(self._pooled[first], self._pooled[~first])
                own -= self._pooled
        return np.column_stack([self._smoothed(moves, side) for side in (labellings, ~labellings)])

    def _smoothed(self, moves: Floats, side: Bools) -> Floats:
        features = self._features.T * side[:, None]
        gram = features @ self._features
        coefficients = np.linalg.solve(gram + self._ridge, features @ moves)
        return (gram @ coefficients * coefficients).sum(axis=(1, 2)) / side.sum(axis=1).clip(min=1)


def _energy(pooled: Floats, labellings: Bools, progress: Progress = None) -> Floats:
    """2 E|A − B| − E|A − A′| − E|B − B′| (Székely and Rizzo)."""
    return _quadratic_forms(pooled, labellings, np.negative, progress)


def _mmd(pooled: Floats, labellings: Bools, progress: Progress) -> Floats:
    """The squared maximum mean discrepancy (Gretton et al., 2012), with a Gaussian kernel of median width."""
    gaps = pdist(pooled[:: -(-len(pooled) // 2000)])
    width = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    return _quadratic_forms(pooled, labellings, lambda gap: np.expm1(-0.5 * (gap / width) ** 2), progress)


def _quadratic_forms(
    pooled: Floats, labellings: Bools, kernel: Callable[[Floats], Floats], progress: Progress
) -> Floats:
    """wᵀKw for each labelling, where w is 1/n on one group and −1/m on the other: a few matrix products."""

    def block(start: int) -> Floats:
        chosen = labellings[start : start + _BLOCK]
        sizes = chosen.sum(axis=1, keepdims=True)
        weights = np.where(chosen, 1 / sizes, -1 / (len(pooled) - sizes))
        total = np.zeros(len(chosen))
        for low in range(0, len(pooled), _BLOCK):
            # K is symmetric, so the part right of the diagonal block counts twice.
            rows = kernel(cdist(pooled[low : low + _BLOCK], pooled[low:]))
            rows[:, _BLOCK:] *= 2
            total += np.einsum("pi,pi->p", weights[:, low:] @ rows.T, weights[:, low : low + _BLOCK])
        return np.maximum(total, 0)

    return np.concatenate(thread_map(block, range(0, len(labellings), _BLOCK), progress))
