"""The assignment problem: an auction nearly solves it, and shortest augmenting paths finish it exactly.

Bids and paths only raise prices. The bound that came with a row's short list therefore stays true, and the
list needs renewing only when its best entry has become dearer than the bound.
"""

import heapq

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.base.errors import SolverError
from echofuse.transport.shortlist import (
    Lists,
    cheapest,
    cost_to,
    kernel,
    lower,
    price_row,
    renew,
    shortlists,
    workspace,
)

_LIST_LENGTH = 12
_MAX_RISES = 40


def solve_assignment(a: Floats, b: Floats) -> tuple[Ints, Floats]:
    """Return the cheapest matching of two or more points, and the columns' prices that prove it cheapest.

    Budgets and steps here decide only the speed: the last stage is exact from any prices.
    """
    n = len(a)
    a_axes, b_axes = np.ascontiguousarray(a.T), np.ascontiguousarray(b.T)
    # At these prices each column is equally attractive to its nearest row.
    prices = -cheapest(b, a, np.zeros(n))
    lists = columns, costs, bounds = shortlists(a, b_axes, prices, _LIST_LENGTH)
    state = prices, lists, np.full(n, -1), np.zeros(n)

    def settles(step: float, bids: int) -> bool:
        return not (_bid(a, b_axes, *state, step, bids) and _offer(b, a_axes, *state, step, n // 2 + 8))

    # Start from the typical spread of a list. Raise the step until everyone is served, which takes long only
    # where prices have far to go, and then lower it again, each time reopening the bids made with more.
    spread = float(np.median(bounds - (costs + prices[columns]).min(axis=1)))
    if spread > 0:
        step = spread
        for rise in range(_MAX_RISES):
            if settles(step, n if rise else 3 * n):
                break
            step *= 3
        while step > spread / 200:
            step /= 5
            settles(step, 6 * n)
    _bid(a, b_axes, *state, 0.0, 4 * n)
    matching = _augment(a, b_axes, *state[:3])
    if matching.min() < 0 or not np.isfinite(prices).all():
        raise SolverError("The matching solver left points unmatched.")
    return matching, prices


@kernel
def match_alike(a: Floats, b: Floats) -> Ints:
    """The cheapest matching of two samples of one distribution, or −1s if they prove unalike.

    Their prices seldom have far to go, so one auction with a small step serves nearly everyone. It is one
    kernel, so that a permutation test's threads do not queue for Python's lock.
    """
    n, d = a.shape
    a_axes, b_axes = np.empty((d, n)), np.empty((d, n))
    for axis in range(d):
        shift = 0.0
        for i in range(n):
            shift += (a[i, axis] - b[i, axis]) / n
        for i in range(n):
            a_axes[axis, i], b_axes[axis, i] = a[i, axis], b[i, axis] + shift
    prices, owners, margins = np.full(n, np.inf), np.full(n, -1), np.zeros(n)
    lower(prices, b_axes, a, margins)
    for j in range(n):
        prices[j] = -prices[j]
    lists = columns, costs, bounds = shortlists(a, b_axes, prices, _LIST_LENGTH)
    spread = 0.0
    for i in range(n):
        best = np.inf
        for k in range(columns.shape[1]):
            best = min(best, costs[i, k] + prices[columns[i, k]])
        spread += (bounds[i] - best) / n
    if _bid(a, b_axes, prices, lists, owners, margins, spread / 20, 3 * n) > n // 25:
        return np.full(n, -1)
    _bid(a, b_axes, prices, lists, owners, margins, 0.0, 4 * n)
    return _augment(a, b_axes, prices, lists, owners)


@kernel
def _bid(
    a: Floats,
    axes: Floats,
    prices: Floats,
    lists: Lists,
    owners: Ints,
    margins: Floats,
    step: float,
    budget: int,
) -> int:
    """Run Bertsekas's auction until each row is within `step` of its best, or the budget of bids ends.

    A row takes its best column and raises the price until its second choice is better by `step`, which is
    kept as the column's margin. Returns the number of rows still without a column.
    """
    columns, costs, bounds = lists
    n = len(a)
    work = workspace(n)
    queue = np.arange(n)
    for j in range(n):
        if margins[j] > step:
            owners[j] = -1
        if owners[j] >= 0:
            queue[owners[j]] = -1
    waiting = 0
    for i in range(n):
        queue[waiting] = queue[i]
        waiting += queue[i] >= 0
    head, tail = 0, waiting % n
    while waiting and budget:
        budget -= 1
        i = queue[head]
        head = head + 1 if head + 1 < n else 0
        best, second, choice = np.inf, np.inf, 0
        for attempt in range(2):
            best, second = np.inf, np.inf
            for k in range(columns.shape[1]):
                value = costs[i, k] + prices[columns[i, k]]
                choice = k if value < best else choice
                second = min(second, max(best, value))
                best = min(best, value)
            if attempt or best <= bounds[i] + step / 2:
                break
            bounds[i] = renew(a[i], axes, prices, columns[i], costs[i], work)
        j = columns[i, choice]
        prices[j] += max(min(second, bounds[i]) - best + step, 0.0)
        if owners[j] < 0:
            waiting -= 1
        else:
            queue[tail] = owners[j]
            tail = tail + 1 if tail + 1 < n else 0
        owners[j], margins[j] = i, step
    return waiting


@kernel
def _offer(
    b: Floats,
    axes: Floats,
    prices: Floats,
    lists: Lists,
    owners: Ints,
    margins: Floats,
    step: float,
    budget: int,
) -> int:
    """The reverse auction: a column without a row cuts its price until it wins one. `axes` is a transposed.

    An outlier that nobody wants would otherwise be taken only once all other prices had crept up to it.
    Returns the number of columns still without a row.
    """
    columns, costs, bounds = lists
    n = len(b)
    matching, queue, waiting = np.full(n, -1), np.empty(n, np.int64), 0
    utilities = np.empty(n)
    for j in range(n):
        if owners[j] < 0:
            queue[waiting] = j
            waiting += 1
        else:
            matching[owners[j]] = j
            utilities[owners[j]] = -(cost_to(b[j], axes, owners[j]) + prices[j])
    for i in range(n):
        if matching[i] < 0:
            utilities[i] = -bounds[i]
            for k in range(columns.shape[1]):
                utilities[i] = max(utilities[i], -(costs[i, k] + prices[columns[i, k]]))

    work, rows, row_costs = workspace(n), np.empty(2, np.uint32), np.empty(2)
    values = work[0]
    head, tail = 0, waiting % n
    while waiting and budget:
        budget -= 1
        j, head = queue[head], (head + 1) % n
        renew(b[j], axes, utilities, rows, row_costs, work)
        best = 0 if values[rows[0]] <= values[rows[1]] else 1
        prices[j] = -(values[rows[1 - best]] + step)
        price = prices[j]
        for i in range(n):
            bounds[i] = min(bounds[i], values[i] - utilities[i] + price) + 0.0
        won = np.int64(rows[best])
        utilities[won] = -(row_costs[best] + price)
        if matching[won] < 0:
            waiting -= 1
        else:
            owners[matching[won]] = -1
            queue[tail], tail = matching[won], (tail + 1) % n
        owners[j], margins[j], matching[won] = won, step, j
    return waiting


@kernel
def _augment(a: Floats, axes: Floats, prices: Floats, lists: Lists, owners: Ints) -> Ints:
    """Match every row without a column along a shortest augmenting path (Jonker and Volgenant, 1987).

    Rows that own a column must own their best one. Dijkstra's search follows the short lists; a row's
    other columns wait in the heap as one entry at the bound, and are looked at only if it comes up.
    """
    columns, costs, bounds = lists
    n = len(a)
    work = workspace(n)
    matching = np.full(n, -1)
    for j in range(n):
        if owners[j] >= 0:
            matching[owners[j]] = j
    distance, via, offset = np.full(n, np.inf), np.empty(n, np.int64), np.empty(n)
    touched, settled = np.empty(n, np.int64), np.zeros(n, np.bool_)
    every_column, every_cost, no_prices = np.arange(n).astype(np.uint32), np.empty(n), np.zeros(n)

    for start in range(n):
        if matching[start] >= 0:
            continue
        # An entry's number is a column, n + a row whose list is to be renewed, or 2n + a row to open in full.
        heap = [(0.0, 0)]
        heap.clear()
        shortest, end, n_touched = np.inf, -1, 0
        i, stage, level = start, 0, -np.inf
        offset[i] = 0.0
        while True:
            if stage == 1:
                bounds[i] = renew(a[i], axes, prices, columns[i], costs[i], work)
            elif stage == 2:
                price_row(a[i], axes, no_prices, every_cost)
            row_columns, row_costs = (every_column, every_cost) if stage == 2 else (columns[i], costs[i])
            for k in range(len(row_columns)):
                j = int(np.int64(row_columns[k]))
                reach = offset[i] + (row_costs[k] + prices[j])
                if reach < min(distance[j], shortest) and not settled[j]:
                    if distance[j] == np.inf:
                        touched[n_touched] = j
                        n_touched += 1
                    distance[j], via[j] = reach, i
                    if owners[j] < 0:
                        shortest, end = reach, j
                    else:
                        heapq.heappush(heap, (reach, j))
            if stage < 2 and offset[i] + bounds[i] < shortest:
                heapq.heappush(heap, (offset[i] + bounds[i], (stage + 1) * n + i))

            entry = -1
            while entry < 0 and heap and heap[0][0] < shortest:
                level, entry = heapq.heappop(heap)
                if entry < n and settled[entry]:
                    entry = -1
            if entry < 0:
                break
            stage, i = divmod(entry, n)
            if stage == 0:
                settled[entry] = True
                i = owners[entry]
                offset[i] = level - (cost_to(a[i], axes, entry) + prices[entry])

        if end < 0:
            break
        for j in touched[:n_touched]:
            if settled[j]:
                prices[j] += max(shortest - distance[j], 0.0)
            distance[j], settled[j] = np.inf, False
        while end >= 0:
            i = via[end]
            owners[end] = i
            matching[i], end = end, matching[i]
    return matching
