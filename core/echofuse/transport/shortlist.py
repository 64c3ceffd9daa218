"""Each row's few cheapest columns, found without storing the cost matrix.

Sending point i to point j costs |a_i − b_j|², and column j charges a price p_j on top. Both exact solvers
work on short lists of the columns with the lowest cost plus price, and look at a whole row only to renew its
list. Memory is therefore linear in the number of points.
"""

import numpy as np
from numba import njit

from echofuse.base.arrays import Floats, Ints

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})

Lists = tuple[Ints, Floats, Floats]
Workspace = tuple[Floats, Floats, Floats, Ints, Ints]

_GROUPS = 32


@njit(inline="always")
def cost_to(point: Floats, axes: Floats, j: int | np.int64) -> float:
    """The squared distance from a point to column j."""
    cost = 0.0
    for axis in range(len(point)):
        cost += (point[axis] - axes[axis, j]) ** 2
    return cost


@kernel
def price_row(point: Floats, axes: Floats, prices: Floats, values: Floats) -> None:
    """Fill `values` with one row's cost plus price. `axes` is b transposed, so that the loops vectorise."""
    d, m = axes.shape
    if d == 2:
        x, y, xs, ys = point[0], point[1], axes[0], axes[1]
        for j in range(m):
            values[j] = prices[j] + ((x - xs[j]) ** 2 + (y - ys[j]) ** 2)
        return
    for j in range(m):
        values[j] = prices[j]
    for k in range(0, d - 3, 4):
        w, x, y, z = point[k], point[k + 1], point[k + 2], point[k + 3]
        ws, xs, ys, zs = axes[k], axes[k + 1], axes[k + 2], axes[k + 3]
        for j in range(m):
            values[j] += ((w - ws[j]) ** 2 + (x - xs[j]) ** 2) + ((y - ys[j]) ** 2 + (z - zs[j]) ** 2)
    for k in range(d - d % 4, d):
        x, xs = point[k], axes[k]
        for j in range(m):
            values[j] += (x - xs[j]) ** 2


@kernel
def workspace(m: int) -> Workspace:
    """Scratch arrays for `renew`: a row padded to whole lanes, minima of lanes and of groups, and indices."""
    n_lanes = _GROUPS * max(1, int(np.sqrt(m) / 8))
    padded = -(-m // n_lanes) * n_lanes
    return (
        np.full(padded, np.inf),
        np.empty(n_lanes),
        np.empty(_GROUPS),
        np.empty(n_lanes, np.uint32),
        np.empty(padded, np.uint32),
    )


@kernel
def _fold(values: Floats, minima: Floats) -> None:
    """minima[k] = the least of values[k::len(minima)]."""
    width = len(minima)
    for k in range(width):
        minima[k] = values[k]
    for block in range(1, len(values) // width):
        for k in range(width):
            # Adding zero keeps the store unconditional: a masked store is several times slower.
            minima[k] = min(minima[k], values[np.uint64(block * width + k)]) + 0.0


@kernel
def renew(
    point: Floats, axes: Floats, prices: Floats, columns: Ints, costs: Floats, work: Workspace
) -> float:
    """Fill one row's list, and return a bound that no column left off it undercuts."""
    values, lane_minima, minima, lanes, found = work
    price_row(point, axes, prices, values)
    wanted = len(columns)

    # The k-th smallest of the groups' minima has k values at or under it, and seldom many more. Finding it
    # takes no unpredictable branch, which is what a heap or a partial sort spends its time on.
    _fold(values, lane_minima)
    _fold(lane_minima, minima)
    bound = -np.inf
    for group in range(len(minima)):
        below = 0
        for other in range(len(minima)):
            below += minima[other] < minima[group]
        bound = max(bound, minima[group] if below < wanted else -np.inf)
    n_lanes, count = 0, 0
    for lane in range(len(lanes)):
        lanes[np.uint64(n_lanes)] = lane
        n_lanes += lane_minima[lane] <= bound
    for block in range(len(values) // len(lanes)):
        for k in range(n_lanes):
            j = np.uint64(block * len(lanes) + lanes[k])
            found[np.uint64(count)] = j
            count += values[j] <= bound

    if count > 3 * wanted:
        # Ties, or points in a periodic order: pick the cheapest one by one.
        for k in range(wanted + 1):
            for other in range(k + 1, count):
                if values[found[other]] < values[found[k]]:
                    found[k], found[other] = found[other], found[k]
        count = wanted + 1
    while count > wanted:
        dearest, bound = 0, -np.inf
        for k in range(count):
            dearest = k if values[found[k]] > bound else dearest
            bound = max(bound, values[found[k]])
        count -= 1
        found[dearest] = found[count]

    for k in range(wanted):
        columns[k] = found[k]
        costs[k] = cost_to(point, axes, np.int64(found[k]))
    return bound


@kernel
def shortlists(a: Floats, axes: Floats, prices: Floats, length: int) -> Lists:
    """Every row's listed columns [n, length], their costs, and the bound on the rest [n]."""
    length = min(length, len(prices))
    columns = np.empty((len(a), length), np.uint32)
    costs = np.empty((len(a), length))
    bounds = np.empty(len(a))
    work = workspace(len(prices))
    for i in range(len(a)):
        bounds[i] = renew(a[i], axes, prices, columns[i], costs[i], work)
    return columns, costs, bounds


def cheapest(a: Floats, b: Floats, prices: Floats) -> Floats:
    """Each row's lowest cost plus price: the c-transform of the prices."""
    lowest = np.full(len(a), np.inf)
    lower(lowest, np.ascontiguousarray(a.T), b, prices)
    return lowest


@kernel
def lower(lowest: Floats, axes: Floats, b: Floats, prices: Floats) -> None:
    """Bring `lowest` down to each row's least cost plus price: a column at a time, so that it vectorises."""
    zeros, costs = np.zeros(len(lowest)), np.empty(len(lowest))
    for j in range(len(b)):
        price_row(b[j], axes, zeros, costs)
        price = prices[j]
        for i in range(len(lowest)):
            lowest[i] = min(lowest[i], costs[i] + price) + 0.0
