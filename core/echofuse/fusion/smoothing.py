"""Local polynomial regression with a Gaussian kernel, in blocks, so that memory is linear in the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.fusion.kernels import Problem, fit_points
from echofuse.fusion.polynomials import Polynomial, polynomial

_BLOCK_WEIGHTS, _BLOCK_EQUATIONS = 2**20, 2**15  # numbers
_BLOCK_POINTS = 64
_SCORED_ROWS = 1500
_SINGLE_SUMS = 1e5
_RUNG = 1.5
_RUNGS = {False: range(-1, 7), True: range(1, 7)}  # for planes, for quadratics
_WIDER = 2  # rungs, by which a quadratic's best kernel tends to exceed a plane's
_ROWS_PER_TERM = 8
_MAX_CURVED_DIMENSION = 5
_NO_ROWS = np.empty(0, int)


@dataclass(frozen=True)
class Smoother:
    """Fits a plane, or if `curved` a quadratic, at a point, with weights wᵢ ∝ exp(−‖zᵢ − point‖² / 2h²)."""

    bandwidth: float
    curved: bool = False

    def shape(self, z: Floats) -> Polynomial:
        return polynomial(z.shape[1], 2 if self.curved else 1)

    def fits(
        self, z: Floats, y: Floats, at: Floats, *, leave_out: Ints = _NO_ROWS
    ) -> Iterator[tuple[Floats, Floats]]:
        """Yield, for each block of the points `at`, the weights [point, row] and coefficients [term, point].

        `leave_out` names, for each point, one row that its fit may not see. Each block's weights
        overwrite the last's.
        """
        shape = self.shape(z)
        # Single precision serves the weights, and their sums too where rounding is small beside the ridge.
        largest_sum = max(len(z), (np.square(z.T, order="C") ** shape.degree).sum(axis=1).max())
        is_mild = largest_sum < _SINGLE_SUMS * self._reach ** (2 * shape.degree)
        level, unit = y.mean(), np.ptp(y) or 1.0
        monomials = shape.monomials(z.astype(np.float32) if is_mild else z, 2 * shape.degree)
        outcomes = ((y - level) / unit).astype(monomials.dtype)
        summands = np.concatenate([monomials, monomials[: shape.size] * outcomes])
        axes, points = (
            (each / (2**0.5 * self.bandwidth)).astype(np.float32, order="C") for each in (z.T, at)
        )
        problem, terms = Problem(axes, summands, shape.products, self._ridge(shape)), shape.terms(at)

        room = min(_BLOCK_WEIGHTS // len(z), _BLOCK_EQUATIONS // shape.size**2)
        size = min(max(room, _BLOCK_POINTS), len(at))
        weights = np.empty((size, len(z)), np.float32)
        for start in range(0, len(at), size):
            block, weights = slice(start, start + size), weights[: len(at) - start]
            coefficients = unit * fit_points(
                problem, points[block], terms[:, block], leave_out[block], weights
            )
            coefficients[0] += level
            yield weights.astype(summands.dtype, copy=False), coefficients

    def coefficients(self, z: Floats, y: Floats, at: Floats, *, leave_out: Ints = _NO_ROWS) -> Floats:
        """Each point's polynomial, as [term, point]."""
        return np.hstack([block for _, block in self.fits(z, y, at, leave_out=leave_out)])

    def predict(self, z: Floats, y: Floats, at: Floats, *, leave_out: Ints = _NO_ROWS) -> Floats:
        """Estimate E(y | z) at each point. The estimate never leaves the range of y."""
        if not len(leave_out):
            at = np.clip(at, z.min(axis=0), z.max(axis=0))
        coefficients = self.coefficients(z, y, at, leave_out=leave_out)
        return np.einsum("tn,tn->n", coefficients, self.shape(z).terms(at)).clip(y.min(), y.max())

    def error(self, z: Floats, y: Floats, scored_rows: int = _SCORED_ROWS) -> float:
        """The leave-one-out mean squared error, over at most that many rows."""
        scored = spread_rows(len(y), scored_rows)
        return float(np.mean((y[scored] - self.predict(z, y, z[scored], leave_out=scored)) ** 2))

    @property
    def _reach(self) -> float:
        return min(self.bandwidth, 1.0)

    def _ridge(self, shape: Polynomial) -> Floats:
        """A penalty on slope and curvature worth about one row: it tells only where neighbours are few."""
        ridge = 0.3 * self._reach**2 * shape.steepness
        curved = np.arange(1 + shape.q, shape.size)
        ridge[curved, curved, 0] += self._reach**4
        return ridge


def rule_of_thumb(rows: int, dimension: int) -> float:
    """The bandwidth n^(−1/(q+4)), for indices of unit variance."""
    return rows ** (-1 / (dimension + 4))


def cross_validate(
    z: Floats, y: Floats, scored_rows: int = _SCORED_ROWS, near: Smoother | None = None
) -> tuple[Smoother, float]:
    """Return the smoother with the least leave-one-out mean squared error, and that error.

    The search walks downhill on a ladder of bandwidths. `near`, which suited similar indices, shortens it.
    """
    n, q = z.shape

    def smoother(curved: bool, rung: int) -> Smoother:
        return Smoother(_RUNG**rung * rule_of_thumb(n, q), curved)

    @cache
    def error(curved: bool, rung: int) -> float:
        return smoother(curved, rung).error(z, y, scored_rows) if rung in _RUNGS[curved] else np.inf

    def lowest(curved: bool, *starts: int) -> int:
        rung = min((min(start, _RUNGS[curved][-1]) for start in starts), key=partial(error, curved))
        for step in (1, -1):
            while error(curved, rung + step) < error(curved, rung):
                rung += step
        return rung

    # A narrow start is always tried, since all wide kernels are equally blind to a quick bend.
    hints = (
        [round(math.log(near.bandwidth / rule_of_thumb(n, q), _RUNG)) - _WIDER * near.curved] if near else []
    )
    found = [(False, plane := lowest(False, 1, *hints))]
    if q <= _MAX_CURVED_DIMENSION and n >= _ROWS_PER_TERM * (q + 1) * (q + 2) / 2:
        found.append((True, lowest(True, plane + _WIDER)))
    best = min(found, key=lambda each: error(*each))
    return smoother(*best), error(*best)


def spread_rows(rows: int, limit: int) -> Ints:
    """All row numbers, or `limit` of them evenly spaced."""
    return np.arange(rows) if rows <= limit else np.linspace(0, rows - 1, limit).round().astype(int)


def whitener(centred: Floats, *, shrinkage: float = 1e-8) -> Floats:
    """The symmetric matrix that gives centred columns unit variance and no correlation."""
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    floor = shrinkage * max(variances.mean(), 1e-12)
    return axes / np.sqrt(np.maximum(variances, 0) + floor) @ axes.T
