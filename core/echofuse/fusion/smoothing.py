"""Local polynomial regression with a Gaussian kernel, in blocks, so that memory is linear in the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.fusion.polynomials import Polynomial, polynomial

_BLOCK_WEIGHTS = 2**16
_BLOCK_POINTS = 64
_SCORED_ROWS = 1500
_SINGLE_SUMS = 1e5
_RUNG = 1.5
_RUNGS = {False: range(-1, 7), True: range(1, 7)}  # for planes, for quadratics
_WIDER = 2  # rungs, by which a quadratic's best kernel tends to exceed a plane's
_ROWS_PER_TERM = 8
_MAX_CURVED_DIMENSION = 5


@dataclass(frozen=True)
class Smoother:
    """Fits a plane, or if `curved` a quadratic, at a point, with weights wᵢ ∝ exp(−‖zᵢ − point‖² / 2h²)."""

    bandwidth: float
    curved: bool = False

    def shape(self, z: Floats) -> Polynomial:
        return polynomial(z.shape[1], 2 if self.curved else 1)

    def fits(
        self, z: Floats, y: Floats, at: Floats, *, leave_out: Ints | None = None
    ) -> Iterator[tuple[Floats, Floats]]:
        """Yield, for each block of the points `at`, the weights [point, row] and coefficients [point, term].

        `leave_out` names, for each point, one row that its fit may not see. Each block's weights
        overwrite the last's.
        """
        shape = self.shape(z)
        monomials = shape.monomials(z, 2 * shape.degree)
        # Single precision serves the weights, and their sums too where rounding is small beside the ridge.
        is_mild = np.abs(monomials).sum(axis=1).max() < _SINGLE_SUMS * self._reach ** (2 * shape.degree)
        level, unit = y.mean(), np.ptp(y) or 1.0
        summands = np.concatenate(
            [monomials, monomials[: shape.size] * ((y - level) / unit)],
            dtype=np.float32 if is_mild else float,
        ).T
        rows = np.empty((1 + z.shape[1], len(z)), np.float32)
        rows[0], rows[1:] = -0.5 * np.einsum("ij,ij->i", z, z), z.T
        at_terms = shape.terms(at).T
        points = (at_terms[:, : len(rows)] / self.bandwidth**2).astype(np.float32)
        ridge = self._ridge(shape)

        size = min(max(_BLOCK_POINTS, _BLOCK_WEIGHTS // len(z)), len(at))
        single = np.empty((size, len(z)), np.float32)
        for start in range(0, len(at), size):
            block = slice(start, start + size)
            exponents = np.matmul(points[block], rows, out=single[: len(at) - start])
            if leave_out is not None:
                exponents[np.arange(len(exponents)), leave_out[block]] = -np.inf
            # Measured from the nearest row, the weights cannot all vanish; the floor avoids slow subnormals.
            exponents -= exponents.max(axis=1, keepdims=True)
            weights = np.exp(exponents.clip(-40, 0, out=exponents), out=exponents)
            weights = weights.astype(summands.dtype, copy=False)

            moments = (weights @ summands).astype(float)
            gram = moments.take(shape.products, axis=1)
            gram += (at_terms[block] @ ridge).reshape(gram.shape)
            coefficients = unit * np.linalg.solve(gram, moments[:, -shape.size :, None])[:, :, 0]
            coefficients[:, 0] += level
            yield weights, coefficients

    def coefficients(self, z: Floats, y: Floats, at: Floats, *, leave_out: Ints | None = None) -> Floats:
        """Each point's polynomial, as [point, term]."""
        return np.concatenate([block for _, block in self.fits(z, y, at, leave_out=leave_out)])

    def predict(self, z: Floats, y: Floats, at: Floats, *, leave_out: Ints | None = None) -> Floats:
        """Estimate E(y | z) at each point. The estimate never leaves the range of y."""
        if leave_out is None:
            at = np.clip(at, z.min(axis=0), z.max(axis=0))
        coefficients = self.coefficients(z, y, at, leave_out=leave_out)
        return np.einsum("nt,tn->n", coefficients, self.shape(z).terms(at)).clip(y.min(), y.max())

    def error(self, z: Floats, y: Floats, scored_rows: int = _SCORED_ROWS) -> float:
        """The leave-one-out mean squared error, over at most that many rows."""
        scored = spread_rows(len(y), scored_rows)
        return float(np.mean((y[scored] - self.predict(z, y, z[scored], leave_out=scored)) ** 2))

    @property
    def _reach(self) -> float:
        return min(self.bandwidth, 1.0)

    def _ridge(self, shape: Polynomial) -> Floats:
        """A penalty on slope and curvature worth about one row: it tells only where neighbours are few.

        A point's terms times this matrix give its penalty, flattened.
        """
        ridge = 0.3 * self._reach**2 * shape.steepness
        curved = np.arange(1 + shape.q, shape.size)
        ridge[0, curved, curved] += self._reach**4
        return ridge.reshape(len(ridge), -1)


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
