"""Grow a forest, or boosted trees, on binned columns.

All the trees take one call, so that threads do not queue for Python's lock after each.
"""

from typing import Any, NamedTuple

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.base.compiled import kernel, part

MAX_BINS = 64
MAX_CANDIDATES = 100  # The columns that one split looks at, so that a wide table costs no more.
_LAST_BIN = MAX_BINS - 1


class Rules(NamedTuple):
    """Each tree takes `draws` rows. The best of `tries` columns is split, if each side keeps `min_leaf`.

    `weighted` draws the columns in proportion to the root of their gain at that node, from MAX_CANDIDATES.
    With a `rate`, trees boost: each takes that share of a Newton step, from log-odds of `bias` at first.
    """

    trees: int
    draws: int
    tries: int
    min_leaf: float
    max_depth: int = 40
    weighted: bool = False
    rate: float = 0.0
    bias: float = 0.0
    ridge: float = 0.0


class Grown(NamedTuple):
    """Trees laid end to end. A node is (column, last bin on the left, left child or else 0).

    A node's value is G / (H + ridge), for the sums of its rows' gradients and curvatures, and its step is
    that less its parent's. A split maximises Σ G² / (H + ridge): with outcomes for G and ones for H, as in
    a forest, that is the Gini criterion.
    """

    roots: Ints
    nodes: Ints
    steps: Floats


class _Work(NamedTuple):
    scores: Floats
    gradients: Floats
    curvatures: Floats
    rows: Ints  # those drawn come first, and each node's lie together
    sums: Ints  # a row's G and H as the halves of one integer, so that a histogram takes one addition
    spans: Ints  # each node's part of `rows`, and its depth
    columns: Ints  # a node's candidates come first
    histograms: Ints
    gains: Floats
    cuts: Ints


def grow_trees(bins: Ints, y: Floats, rules: Rules, seed: int) -> Grown:
    """`bins` is [row, column], and `y` holds 0 or 1."""
    size, width = bins.shape
    leaves = 2**rules.max_depth if rules.rate else int(rules.draws / rules.min_leaf) + 1
    most = 2 * leaves * rules.trees
    grown = Grown(np.zeros(rules.trees, int), np.zeros((most, 3), int), np.zeros(most))
    work = _Work(
        scores=np.full(size, rules.bias),
        gradients=np.zeros(size),
        curvatures=np.zeros(size),
        rows=np.arange(size, dtype=np.uint32),
        sums=np.zeros(size, int),
        spans=np.zeros((2 * leaves, 3), int),
        columns=np.arange(width, dtype=np.uint32),
        histograms=np.zeros((width, MAX_BINS), int),
        gains=np.zeros(width),
        cuts=np.zeros(width, int),
    )
    count = _grow_all(bins, y, rules, seed, work, grown)
    return Grown(grown.roots, grown.nodes[:count], grown.steps[:count])


@kernel
def _grow_all(bins: Ints, y: Floats, rules: Rules, seed: int, work: _Work, grown: Grown) -> int:
    """Return the number of nodes."""
    np.random.seed(seed)
    roots, nodes, steps = grown
    count = 0
    for tree in range(rules.trees):
        drawn = _draw_to_boost(y, rules.draws, work) if rules.rate else _draw_to_bag(y, rules.draws, work)
        unit, total = _pack(drawn, work)
        roots[tree] = root = count
        min_leaf, ridge = unit * rules.min_leaf * total / rules.draws, unit * rules.ridge
        count = _grow(bins, drawn, rules, min_leaf, ridge, work, grown, root)
        for row in range(len(y) if rules.rate else 0):
            node = np.uint64(root)
            step = steps[node]
            while nodes[node, 2]:
                node = np.uint64(nodes[node, 2] + (bins[row, np.uint64(nodes[node, 0])] > nodes[node, 1]))
                step += steps[node]
            work.scores[row] += rules.rate * step
    return count


@part
def _draw_to_bag(y: Floats, draws: int, work: _Work) -> int:
    """Draw with replacement, and return the number of distinct rows."""
    for row in range(len(y)):
        work.curvatures[row] = 0
    for _ in range(draws):
        work.curvatures[int(np.random.random() * len(y))] += 1
    drawn = 0
    for row in range(len(y)):
        work.rows[drawn], work.gradients[row] = row, y[row] * work.curvatures[row]
        drawn += work.curvatures[row] > 0
    return drawn


@part
def _draw_to_boost(y: Floats, draws: int, work: _Work) -> int:
    """Draw without replacement, and take the logistic loss's derivatives."""
    for index in range(draws):
        row = _draw(work.rows, index)
        probability = 1 / (1 + np.exp(-work.scores[row]))
        work.gradients[row], work.curvatures[row] = y[row] - probability, probability * (1 - probability)
    return draws


@part
def _draw(items: Ints, index: int) -> int:
    """Swap one of the items from `index` on into that place, and return it."""
    pick = index + int(np.random.random() * (len(items) - index))
    items[index], items[pick] = items[pick], items[index]
    return items[index]


@part
def _pack(drawn: int, work: _Work) -> tuple[float, float]:
    """Fill `sums` in as fine a unit as 30 bits allow. Return that, and the total curvature."""
    gradient = curvature = 0.0
    for row in work.rows[:drawn]:
        gradient += abs(work.gradients[row])
        curvature += work.curvatures[row]
    unit = 2.0 ** (29 - np.floor(np.log2(max(gradient, curvature, 1.0))))
    for row in work.rows[:drawn]:
        work.sums[row] = (int(unit * work.gradients[row]) << 32) + int(np.ceil(unit * work.curvatures[row]))
    return unit, curvature


@part
def _grow(
    bins: Ints, drawn: int, rules: Rules, min_leaf: float, ridge: float, work: _Work, grown: Grown, root: int
) -> int:
    """Split one tree's nodes breadth first, and return the number of the next free node."""
    _, nodes, steps = grown
    spans = work.spans
    spans[0, 1] = drawn
    node, count = root - 1, root + 1
    while node + 1 < count:
        node += 1
        start, end, depth = spans[node - root, 0], spans[node - root, 1], spans[node - root, 2]
        rows, total = work.rows[start:end], 0
        for row in rows:
            total += work.sums[row]
        gradient, curvature = _unpack(total)
        value = gradient / (curvature + ridge)
        steps[node] += value

        pure = not rules.rate and (gradient == 0 or gradient == curvature)
        if pure or depth == rules.max_depth or curvature < 2 * min_leaf:
            continue
        wanted = MAX_CANDIDATES if rules.weighted else rules.tries
        seen = _try_columns(bins, rows, total, wanted, min_leaf, ridge, work)
        best = _choose(work.gains[:seen], rules.tries if rules.weighted else 0)
        if best < 0:
            continue
        column, cut, left = work.columns[best], work.cuts[best], 0
        for index in range(len(rows)):
            # Swapping every row costs less than a branch that cannot be predicted.
            row = rows[index]
            rows[index], rows[np.uint64(left)] = rows[np.uint64(left)], row
            left += bins[row, column] <= cut
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = column, cut, count
        for first, last in ((start, start + left), (start + left, end)):
            spans[count - root, 0], spans[count - root, 1], spans[count - root, 2] = first, last, depth + 1
            steps[count] = -value
            count += 1
    return count


@part
def _try_columns(
    bins: Ints, rows: Ints, total: int, wanted: int, min_leaf: float, ridge: float, work: _Work
) -> int:
    """Draw columns until so many can be cut. Note each one's best cut and gain, and count those drawn."""
    columns, histograms = work.columns, work.histograms
    gradient, curvature = _unpack(total)
    # A row at a time is twice as fast, since no addition then waits for the one before.
    all_at_once = wanted >= len(columns)
    if all_at_once:
        for row in rows:
            sums = work.sums[row]
            for each in range(len(columns)):
                histograms[each, bins[row, each]] += sums
    seen = 0
    while wanted and seen < len(columns):
        column = _draw(columns, seen)
        histogram = histograms[column]
        if not all_at_once:
            for row in rows:
                histogram[bins[row, column]] += work.sums[row]
        fit, work.cuts[seen] = _best_cut(histogram, total, min_leaf, ridge)
        work.gains[seen] = max(fit - gradient**2 / (curvature + ridge), 0.0) / (curvature + ridge)
        wanted -= work.cuts[seen] >= 0
        seen += 1
    return seen


@part
def _unpack(sums: int) -> tuple[float, float]:
    return float(sums >> 32), float(sums & 0xFFFF_FFFF)


@part
def _best_cut(histogram: Ints, total: int, min_leaf: float, ridge: float) -> tuple[float, int]:
    """Return the largest Σ G² / (H + ridge) and its cut, or −1 for no cut. The histogram is left empty."""
    passed = 0
    for cell in range(MAX_BINS):
        histogram[cell] = passed = passed + histogram[cell]
    # The search is vectorised: in single precision, among a fit's leading bits followed by its cut's.
    best, least, rough_ridge = np.int32(-1), np.int32(np.ceil(min_leaf)), np.float32(ridge)
    for cell in range(MAX_BINS):
        left, right = histogram[cell], total - histogram[cell]
        fit = np.float32(_fit(left, rough_ridge, np.float32) + _fit(right, rough_ridge, np.float32))
        key = np.int32((fit.view(np.int32) | _LAST_BIN) - cell)
        best = max(best, key if min(np.int32(left), np.int32(right)) >= least else np.int32(-1))
    cut = ~best & _LAST_BIN
    left = histogram[cut]
    for cell in range(MAX_BINS):
        histogram[cell] = 0
    if best < 0:
        return 0.0, -1
    return _fit(left, ridge, np.float64) + _fit(total - left, ridge, np.float64), int(cut)


@part
def _fit(sums: int, ridge: float | np.float32, precision: type[np.floating]) -> Any:
    gradient = precision(np.int32(sums >> 32))
    return gradient * gradient / (precision(np.int32(sums)) + ridge)


@part
def _choose(gains: Floats, draws: int) -> int:
    """Return the index of the largest gain, or −1 if none is positive.

    With `draws`, choose only among that many, drawn without replacement in proportion to √gain.
    """
    best, largest, total = -1, 1e-12, 0.0
    for index in range(len(gains)):
        total += np.sqrt(gains[index])
        if not draws and gains[index] > largest:
            best, largest = index, gains[index]
    for _ in range(draws):
        remaining = np.random.random() * total
        for index in range(len(gains)):
            remaining -= np.sqrt(gains[index])
            if remaining < 0:
                if gains[index] > largest:
                    best, largest = index, gains[index]
                total -= np.sqrt(gains[index])
                gains[index] = 0.0
                break
    return best
