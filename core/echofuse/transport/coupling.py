"""Exact optimal transport between two samples, under the squared Euclidean cost."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.base.errors import InputError
from echofuse.transport.auction import match_alike, solve_assignment
from echofuse.transport.points import as_samples, as_weights, scrambled_ranks
from echofuse.transport.shortlist import cheapest, kernel
from echofuse.transport.simplex import solve_transport

# A point with more copies than this would crowd everything else off the solvers' short lists.
_MAX_COPIES = 4

_Plan = tuple[Ints, Ints, Ints, Floats]  # rows, columns, flows, and each column's price


@dataclass(frozen=True)
class Coupling:
    """A sparse transport plan: `mass[k]` goes from a[rows[k]] to b[columns[k]], and the masses sum to one.

    `cost` is the squared Wasserstein distance between the two samples. The potentials prove it optimal:
    a_potential[i] + b_potential[j] ≤ |a_i − b_j|², with equality wherever mass moves. Points of zero weight
    take no part, and their potentials and projections are NaN.
    """

    rows: Ints
    columns: Ints
    mass: Floats
    cost: float
    a_potential: Floats
    b_potential: Floats

    def project(self, b: Floats) -> Floats:
        """The barycentric projection: for each point of a, the mean of where its mass goes."""
        if np.ndim(b) != 2 or len(b) != len(self.b_potential):
            raise InputError(f"The projection needs the plan's {len(self.b_potential)} targets, one a row.")
        return _project(
            self.rows, self.columns, self.mass, np.ascontiguousarray(b, float), len(self.a_potential)
        )

    def reversed(self) -> Coupling:
        """The same plan, from b to a."""
        return Coupling(self.columns, self.rows, self.mass, self.cost, self.b_potential, self.a_potential)


def optimal_coupling(
    a: ArrayLike,
    b: ArrayLike,
    a_weights: ArrayLike | None = None,
    b_weights: ArrayLike | None = None,
    *,
    guess: Floats | None = None,
) -> Coupling:
    """Solve Kantorovich's problem, min Σ π_ij |a_i − b_j|² over plans π with the given margins, exactly.

    Args:
        a, b: two samples, [n, d] and [m, d], in the units in which distances should count.
        a_weights, b_weights: [n] and [m]. They are scaled to sum to one, and are equal by default.
        guess: [m], at `b_potential`, such as an earlier plan's from points near a. It only saves time.

    Raises:
        InputError: the samples differ in their columns, are empty or too large, or hold gaps.
    """
    a, b = as_samples(a, b)
    n, m = len(a), len(b)
    if a_weights is None and b_weights is None:
        supply, demand = _equal_masses(n, m)
    else:
        total = 2 ** min(52, 61 - max(n, m).bit_length())
        supply = _whole_units(as_weights(a_weights, n, "The first sample's weights"), total)
        demand = _whole_units(as_weights(b_weights, m, "The second sample's weights"), total)
    kept_a, kept_b = np.flatnonzero(supply), np.flatnonzero(demand)

    # Moving a sample changes no plan, and the solvers start nearer the answer when the samples overlap.
    x, y = a.take(kept_a, axis=0), b.take(kept_b, axis=0)
    a_centre, b_centre = _bulk_mean(x), _bulk_mean(y)
    x, y = x - a_centre, y - b_centre
    scale = 2.0 ** np.frexp(max(np.abs(x).max(), np.abs(y).max()))[1]
    tilt = 2 * y @ (b_centre - a_centre)
    if guess is not None:
        if np.shape(guess) != (m,) or not np.isfinite(guess[kept_b] / scale**2).all():
            raise InputError("The guess must hold a finite potential for each point of the second sample.")
        guess = (tilt - guess[kept_b]) / scale**2
    rows, columns, flows, prices = _solve(x / scale, y / scale, supply[kept_a], demand[kept_b], guess)

    rows, columns = kept_a[rows], kept_b[columns]
    mass = flows / supply.sum()
    costs = _costs(a, b, rows, columns)
    a_potential, b_potential = np.full(n, np.nan), np.full(m, np.nan)
    b_potential[kept_b] = tilt - prices * scale**2
    a_potential[rows] = costs - b_potential[columns]
    return Coupling(rows, columns, mass, float(mass @ costs), a_potential, b_potential)


def mutual_images(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Where the exact plan sends each point of a, and each of b, on average.

    For the many shuffles of one checked sample: it takes the two for alike, and gives no potentials.
    """
    if len(a) == len(b) and a.shape[1] > 1 and (matching := match_alike(a, b)).min() >= 0:
        return b[matching], a[matching.argsort()]
    masses = _equal_masses(len(a), len(b))
    rows, columns, flows, _ = _solve(a - _bulk_mean(a), b - _bulk_mean(b), *masses)
    mass = flows.astype(float)
    return _project(rows, columns, mass, b, len(a)), _project(columns, rows, mass, a, len(b))


def _equal_masses(n: int, m: int) -> tuple[Ints, Ints]:
    return np.full(n, math.lcm(n, m) // n), np.full(m, math.lcm(n, m) // m)


def _solve(a: Floats, b: Floats, supply: Ints, demand: Ints, guess: Floats | None = None) -> _Plan:
    varying = _varies(a) & _varies(b)
    if not varying.all():
        # A column that is constant in either sample adds the same to every plan.
        if varying.any():
            x, y = np.ascontiguousarray(a[:, varying]), np.ascontiguousarray(b[:, varying])
            rows, columns, flows, prices = _solve(x, y, supply, demand)
        else:
            rows, columns, flows = _in_order(supply, demand)
            prices = np.zeros(len(b))
        fixed = np.where(_varies(a), 0.0, (b - a[0]) ** 2)
        return rows, columns, flows, prices - fixed.sum(axis=1)
    if a.shape[1] == 1:
        return _on_a_line(a[:, 0], b[:, 0], supply, demand)
    if _has_many_copies(a) or _has_many_copies(b):
        return _with_copies_merged(a, b, supply, demand, guess)
    if len(a) == len(b) and np.ptp(supply) == np.ptp(demand) == 0:
        matching, prices = solve_assignment(a, b)
        return np.arange(len(a)), matching, supply, prices
    return _by_simplex(a, b, supply, demand, guess)


def _by_simplex(a: Floats, b: Floats, supply: Ints, demand: Ints, guess: Floats | None) -> _Plan:
    if len(a) >= len(b):
        return solve_transport(a, b, supply, demand, None if guess is None else cheapest(a, b, guess))
    # Short lists suit the larger sample, whose points each go to few places.
    columns, rows, flows, a_prices = solve_transport(b, a, demand, supply, None if guess is None else -guess)
    prices = np.empty(len(b))
    prices[columns] = -(_costs(a, b, rows, columns) + a_prices[rows])
    return rows, columns, flows, prices


def _on_a_line(a: Floats, b: Floats, supply: Ints, demand: Ints) -> _Plan:
    """In one dimension the optimal plan keeps the order."""
    a_order, b_order = np.argsort(a, kind="stable"), np.argsort(b, kind="stable")
    rows, columns, flows = _in_order(supply[a_order], demand[b_order])
    # Prices leave a point between the last sender to one column and the first to the next indifferent.
    turns = np.flatnonzero(np.diff(columns))
    between, stops = (a[a_order[rows[turns]]] + a[a_order[rows[turns + 1]]]) / 2, b[b_order]
    prices = np.zeros(len(b))
    prices[b_order[1:]] = np.cumsum((between - stops[:-1]) ** 2 - (between - stops[1:]) ** 2)
    return a_order[rows], b_order[columns], flows, prices


def _with_copies_merged(a: Floats, b: Floats, supply: Ints, demand: Ints, guess: Floats | None) -> _Plan:
    """Solve between the distinct points, then deal each one's flows out among its copies."""
    x, x_of, x_mass = _merge(a, supply)
    y, y_of, y_mass = _merge(b, demand)
    guess = None if guess is None else guess[np.unique(y_of, return_index=True)[1]]
    rows, columns, flows, prices = _by_simplex(x, y, x_mass, y_mass, guess)
    rows, pieces, flows = _deal(x_of, supply, rows, flows)
    columns, pieces, flows = _deal(y_of, demand, columns[pieces], flows)
    return rows[pieces], columns, flows, prices[y_of]


def _merge(points: Floats, masses: Ints) -> tuple[Floats, Ints, Ints]:
    # Sorted points would make the simplex method's greedy start a poor one.
    which = scrambled_ranks(points)
    distinct, totals = np.empty((which.max() + 1, points.shape[1])), np.zeros(which.max() + 1, np.int64)
    distinct[which] = points
    np.add.at(totals, which, masses)
    return distinct, which, totals


def _deal(which: Ints, masses: Ints, ends: Ints, flows: Ints) -> tuple[Ints, Ints, Ints]:
    """Split flows that end on merged points. Returns each piece's point, old flow and mass."""
    by_point, by_end = np.argsort(which, kind="stable"), np.argsort(ends, kind="stable")
    points, pieces, amounts = _in_order(masses[by_point], flows[by_end])
    return by_point[points], by_end[pieces], amounts


def _in_order(supply: Ints, demand: Ints) -> tuple[Ints, Ints, Ints]:
    """The plan that serves the demands in turn from the supplies in turn (the north-west corner rule)."""
    sent, received = np.cumsum(supply), np.cumsum(demand)
    marks = np.union1d(sent, received)
    return np.searchsorted(sent, marks), np.searchsorted(received, marks), np.diff(marks, prepend=0)


def _costs(a: Floats, b: Floats, rows: Ints, columns: Ints) -> Floats:
    moves = a.take(rows, axis=0) - b.take(columns, axis=0)
    return np.einsum("ij,ij->i", moves, moves)


@kernel
def _project(rows: Ints, columns: Ints, mass: Floats, b: Floats, n: int) -> Floats:
    totals, means = np.zeros(n), np.zeros((n, b.shape[1]))
    for k in range(len(rows)):
        totals[rows[k]] += mass[k]
    for k in range(len(rows)):
        for axis in range(b.shape[1]):
            means[rows[k], axis] += mass[k] / totals[rows[k]] * b[columns[k], axis]
    for i in range(n):
        if totals[i] == 0:
            means[i] = np.nan
    return means


@kernel
def _varies(points: Floats) -> Bools:
    varies = np.zeros(points.shape[1], np.bool_)
    for axis in range(points.shape[1]):
        for i in range(len(points)):
            if points[i, axis] != points[0, axis]:
                varies[axis] = True
                break
    return varies


def _has_many_copies(points: Floats) -> bool:
    """A quick test on one generic projection. A false alarm only costs time."""
    shadows = np.sort(np.einsum("ij,j->i", points, np.cos(np.arange(points.shape[1]))))
    return bool((shadows[_MAX_COPIES:] == shadows[:-_MAX_COPIES]).any())


def _bulk_mean(points: Floats) -> Floats:
    """A lightly trimmed mean, which one wild value cannot drag away from the other points."""
    trim = -(-len(points) // 200) if len(points) > 2 else 0
    return np.sort(np.ascontiguousarray(points.T))[:, trim : len(points) - trim].mean(axis=1)


def _whole_units(weights: Floats, total: int) -> Ints:
    units = np.where(weights > 0, np.maximum(np.rint(weights * total), 1), 0).astype(np.int64)
    units[np.argmax(units)] += total - units.sum()
    return units
