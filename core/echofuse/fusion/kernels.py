"""Local regression at a block of points, in one call that frees Python's lock."""

from typing import NamedTuple

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.base.compiled import decay, kernel, part

_ROWS_AT_ONCE = 1024  # for the processor's cache, and so that no sum in single precision grows long


class Problem(NamedTuple):
    """What all the points' fits share.

    Attributes:
        axes: [axis, row], in units such that a row weighs exp(−its squared distance).
        summands: [moment, row]. Their weighted sums are the moments, the last being the right-hand sides.
        products: [term, term], the moment that each entry of the normal equations takes.
        ridge: [term, term, term]; the last weighs a point's terms to give its penalty.
    """

    axes: Floats
    summands: Floats
    products: Ints
    ridge: Floats


def fit_points(problem: Problem, points: Floats, terms: Floats, leave_out: Ints, weights: Floats) -> Floats:
    """Fill `weights` [point, row], and return the coefficients [term, point].

    `leave_out` is empty, or names for each point one row that gets next to no weight.
    """
    moments = np.zeros((len(problem.summands), len(points)))
    gram = np.empty((*problem.products.shape, len(points)))
    _fit(problem, points, np.ascontiguousarray(terms), leave_out, weights, moments, gram)
    return moments[-len(terms) :]


@kernel
def _fit(
    problem: Problem,
    points: Floats,
    terms: Floats,
    leave_out: Ints,
    weights: Floats,
    moments: Floats,
    gram: Floats,
) -> None:
    for point in range(len(points)):
        _weigh(problem.axes, points[point], leave_out[point] if len(leave_out) else -1, weights[point])
    for start in range(0, weights.shape[1], _ROWS_AT_ONCE):
        _add_moments(weights, problem.summands, start, min(start + _ROWS_AT_ONCE, weights.shape[1]), moments)
    for s in range(len(terms)):
        for t in range(s + 1):
            product = problem.products[s, t]
            for point in range(len(points)):
                gram[s, t, point] = moments[product, point]
            for term in range(len(terms)):
                penalty = problem.ridge[s, t, term]
                if penalty:
                    for point in range(len(points)):
                        gram[s, t, point] += penalty * terms[term, point]
    _solve(gram, moments[len(moments) - len(terms) :])


@part
def _weigh(axes: Floats, point: Floats, left_out: int, weights: Floats) -> None:
    """Measured from the nearest row, the weights cannot all vanish."""
    for row in range(len(weights)):
        weights[row] = 0
    for axis in range(len(axes)):
        place = point[axis]
        for row in range(len(weights)):
            weights[row] += (axes[axis, row] - place) * (axes[axis, row] - place)
    if left_out >= 0:
        weights[left_out] = np.inf
    # Positive numbers rank as their bits do, and only a search among integers is vectorised.
    least = np.int32(2**31 - 1)
    for row in range(len(weights)):
        least = min(least, np.float32(weights[row]).view(np.int32))
    nearest = np.int32(least).view(np.float32)
    for row in range(len(weights)):
        weights[row] = decay(nearest - weights[row])


@part
def _add_moments(weights: Floats, summands: Floats, start: int, end: int, moments: Floats) -> None:
    """A matrix product in tiles of four points by two moments, which BLAS would spend as long to repack."""
    last_point, last_moment = len(weights) - 1, len(summands) - 1
    for a in range(0, len(weights), 4):
        b, c, d = min(a + 1, last_point), min(a + 2, last_point), min(a + 3, last_point)
        for u in range(0, len(summands), 2):
            v = min(u + 1, last_moment)
            ua = ub = uc = ud = va = vb = vc = vd = np.float32(0)
            for row in range(np.uint64(start), np.uint64(end)):
                wa, wb, wc, wd = weights[a, row], weights[b, row], weights[c, row], weights[d, row]
                su, sv = summands[u, row], summands[v, row]
                ua, ub, uc, ud = ua + su * wa, ub + su * wb, uc + su * wc, ud + su * wd
                va, vb, vc, vd = va + sv * wa, vb + sv * wb, vc + sv * wc, vd + sv * wd
            tile = (ua, ub, uc, ud), (va, vb, vc, vd)
            for moment in range(u, v + 1):
                for point in range(a, d + 1):
                    moments[moment, point] += tile[moment - u][point - a]


@part
def _solve(gram: Floats, sides: Floats) -> None:
    """Solve all the points' equations side by side and in place, by LDLᵀ on the lower triangles."""
    size, points = sides.shape
    for pivot in range(size):
        for s in range(pivot + 1, size):
            for point in range(points):
                gram[pivot, s, point] = gram[s, pivot, point] / gram[pivot, pivot, point]
                sides[s, point] -= gram[pivot, s, point] * sides[pivot, point]
            for t in range(pivot + 1, s + 1):
                for point in range(points):
                    gram[s, t, point] -= gram[pivot, s, point] * gram[t, pivot, point]
    for s in range(size - 1, -1, -1):
        for point in range(points):
            sides[s, point] /= gram[s, s, point]
        for t in range(s + 1, size):
            for point in range(points):
                sides[s, point] -= gram[s, t, point] * sides[t, point]
