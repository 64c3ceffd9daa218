"""Minimum average variance estimation (MAVE; Xia et al. 2002, and Zhang 2020, algorithm 1).

For y = η(Bᵀx) + ε with an unknown link η, MAVE minimises over B, and over a plane (aⱼ, bⱼ) at each anchor j,

    Σⱼ Σᵢ wᵢⱼ (yᵢ − aⱼ − bⱼᵀBᵀ(xᵢ − xⱼ))²,    wᵢⱼ ∝ K_h(Bᵀ(xᵢ − xⱼ)).

Where they cross-validate better, local quadratics stand in for the planes.
Here x is centred, and y is centred with unit variance.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import starmap
from operator import iadd

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.fusion.smoothing import Smoother, cross_validate, rule_of_thumb, spread_rows, whitener
from echofuse.fusion.subspaces import orthonormal, subspace_error

# At a bandwidth of one. The wider the kernel, the more alike are neighbouring fits.
_ANCHORS, _FEWEST_ANCHORS, _MOST_ANCHORS = 200, 60, 600
_TUNING_ROWS = 400
_RETUNE_AFTER = 0.25
_GRADIENT_ANCHORS = 300
_GRADIENT_PRODUCTS = 2e7
_MAX_STEPS = 25
_WIDE_STEPS = 3
_SETTLED = 0.15  # standard errors
_NARROWING = 0.8


@dataclass(frozen=True)
class NormalEquations:
    """MAVE's objective around a basis B, per row and in units of the noise, as a quadratic in Δ.

    The basis moves to B + `complement` @ Δ. `information` is the Hessian and `score` the downhill gradient.
    """

    complement: Floats
    information: Floats
    score: Floats

    def solve(self, stiffness: float, rest: Floats | None = None) -> Floats:
        """The best move [p, q] against a spring of this stiffness, which is slack at the move `rest`."""
        pull = self.score if rest is None else self.score + stiffness * self.complement.T @ rest
        move = np.linalg.solve(self.information + stiffness * np.eye(pull.size), pull.ravel())
        return self.complement @ move.reshape(pull.shape)


def normal_equations(x: Floats, y: Floats, basis: Floats, smoother: Smoother) -> NormalEquations:
    """Fit the link around an orthonormal basis, and set up the least squares problem for the next basis."""
    n, q = len(x), basis.shape[1]
    white = whitener(x @ basis)
    z = x @ basis @ white
    complement = np.linalg.svd(basis)[0][:, q:]
    # What the indices predict of the other coordinates is absorbed by the link, and says nothing of B.
    rest = x @ complement
    rest -= z @ (z.T @ rest / n)

    # Summing over anchors first leaves a few numbers for each row, and no array of row pairs.
    shape = smoother.shape(z)
    ones_and_rest = np.vstack([np.ones(n), rest.T], dtype=np.float32)
    first, second = shape.pairs
    anchors = spread_rows(n, int(np.clip(_ANCHORS / smoother.bandwidth**2, _FEWEST_ANCHORS, _MOST_ANCHORS)))

    def summed(weights: Floats, coefficients: Floats) -> Floats:
        totals = ones_and_rest @ weights.T
        summands = np.concatenate(
            [totals / totals[0], coefficients, coefficients[first] * coefficients[second]]
        )
        return (summands / totals[0]).astype(weights.dtype) @ weights

    sums = reduce(iadd, starmap(summed, smoother.fits(z, y, z[anchors])))
    share = sums[0] / sums[0].sum(dtype=float)
    sums[1:] /= sums[0]
    local_rest, mean = sums[1 : len(ones_and_rest)], sums[len(ones_and_rest) : -len(first)]
    products = sums[shape.pair_numbers - len(first)]

    terms = shape.terms(z.astype(sums.dtype))
    gradients = shape.gradients(terms, white)
    unexplained = y * mean - np.einsum("stn,tn->sn", products, terms)
    noise = max(share @ (y**2 - np.einsum("tn,tn->n", y * mean + unexplained, terms)), 1e-6)
    residual_slopes = np.einsum("atn,tn->an", gradients, unexplained.astype(sums.dtype))
    slope_products = np.einsum("atn,btn->abn", np.einsum("asn,stn->atn", gradients, products), gradients)

    rest = rest.T - local_rest
    weighted = rest * (share / noise)
    information = np.empty((len(rest), q, len(rest), q))
    for a in range(q):
        for b in range(a + 1):
            information[:, a, :, b] = information[:, b, :, a] = (weighted * slope_products[a, b]) @ rest.T
    return NormalEquations(complement, information.reshape(len(rest) * q, -1), weighted @ residual_slopes.T)


def gradient_directions(x: Floats, y: Floats) -> Floats:
    """All p directions, most telling first, from the outer product of gradients (OPG) of y on white x.

    Each pass narrows the kernel along the directions in which the last found y to change.
    """
    n, p = x.shape
    rows = spread_rows(n, int(_GRADIENT_PRODUCTS / p**2))
    x, y = x[rows], y[rows]
    anchors = spread_rows(len(x), _GRADIENT_ANCHORS)
    smoother = Smoother(bandwidth=0.32 * np.sqrt(p))
    axes, stretch = np.eye(p), np.ones(p)
    for _ in range(6):
        metric = axes * stretch * np.sqrt(p / (stretch**2).sum())
        z = x @ metric
        slopes = smoother.coefficients(z, y, z[anchors])[1:].T @ metric.T
        strengths, axes = np.linalg.eigh(slopes.T @ slopes)
        stretch = (np.maximum(strengths, 0) / max(strengths[-1], 1e-12) + 1e-3) ** 0.3
    return axes[:, ::-1]


@dataclass(frozen=True)
class Tuning:
    """The smoother that suits the link at one basis, and its leave-one-out error on a few rows."""

    basis: Floats
    smoother: Smoother
    error: float

    @property
    def for_directions(self) -> Smoother:
        """A narrower kernel than the link's: its noise averages out of the directions, and its bias stays."""
        return Smoother(_NARROWING * self.smoother.bandwidth, self.smoother.curved)


def tune(x: Floats, y: Floats, basis: Floats, last: Tuning | None = None) -> Tuning:
    """Cross-validate the link's smoother, unless the `last` tuning was made near this basis."""
    if last and subspace_error(basis, last.basis) <= _RETUNE_AFTER:
        return last
    near = last.smoother if last else None
    return Tuning(basis, *cross_validate(_indices(x, basis), y, _TUNING_ROWS, near))


def score(x: Floats, y: Floats, basis: Floats, smoother: Smoother) -> float:
    """The basis's leave-one-out error, on enough rows to choose a dimension by."""
    return smoother.error(_indices(x, basis), y)


def refine(x: Floats, y: Floats, basis: Floats) -> tuple[Floats, Tuning]:
    """Run MAVE from an orthonormal basis, with a wide kernel at first and then a cross-validated one."""
    n, q = len(x), basis.shape[1]
    tuning = tune(x, y, _descend(x, y, basis, Smoother(1.5 * rule_of_thumb(n, q)), _WIDE_STEPS))
    return _descend(x, y, tuning.basis, tuning.for_directions, _MAX_STEPS), tuning


def _descend(x: Floats, y: Floats, basis: Floats, smoother: Smoother, steps: int) -> Floats:
    """Step until a move is small beside the basis's own standard errors: the rest would only fit noise."""
    for _ in range(steps):
        equations = normal_equations(x, y, basis, smoother)
        move = equations.solve(stiffness=1 / len(x))
        basis = orthonormal(basis + move)
        if len(x) * np.mean(equations.complement.T @ move * equations.score) < _SETTLED**2:
            break
    return basis


def _indices(x: Floats, basis: Floats) -> Floats:
    return x @ basis @ whitener(x @ basis)
