"""Grow one tree on binned columns. Forests and boosting differ only in what they pass."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from echofuse.base.arrays import Floats, Ints

MAX_BINS = 64  # One bit for each tells which bins a node's rows fill.
MAX_CANDIDATES = 100  # The columns that one split looks at, so that a wide table costs no more.


class Rules(NamedTuple):
    """The best of `tries` columns is split, if each side keeps a curvature of `min_leaf`.

    `weighted` draws the columns in proportion to the root of their gain at that node, from MAX_CANDIDATES.
    """

    tries: int
    weighted: bool
    max_depth: int
    min_leaf: float
    ridge: float


def grow_tree(
    bins: Ints, rows: Ints, gradient: Floats, curvature: Floats, rules: Rules, seed: int, fitted: Floats
) -> tuple[Ints, Floats]:
    """Return each node's (column, last bin on the left, left child) and its value less its parent's.

    A node's value is G / (H + ridge), for the sums of its rows' gradients and curvatures, and a split
    maximises Σ G² / (H + ridge): with outcomes for G and ones for H, that is the Gini criterion.
    Each row's leaf value is written to `fitted`, and `rows` is reordered.
    """
    # G and H become the halves of one integer, so that a histogram takes one addition a row.
    total = float(curvature.sum())
    unit = 2.0 ** (30 - math.frexp(max(total, np.abs(gradient).sum()))[1])
    sums = ((unit * gradient).astype(np.int64) << 32) + np.ceil(unit * curvature).astype(np.int64)
    in_units = rules._replace(min_leaf=unit * rules.min_leaf, ridge=unit * rules.ridge)

    # Allocated here, because Numba takes as long to compile `np.zeros` as a small cohort takes to fit.
    most, width = 2 * min(len(rows), 2**rules.max_depth, int(total / rules.min_leaf) + 1), len(bins)
    nodes, spans, steps = np.zeros((most, 3), np.int64), np.zeros((most, 3), np.int64), np.zeros(most)
    by_column = np.zeros(width), np.zeros(width, np.int64), np.arange(width)
    by_row = np.empty(len(rows), np.uint32), np.empty(len(rows), np.int64)
    scratch = np.zeros(MAX_BINS, np.int64), *by_row, *by_column
    grown = _grow(bins, rows, sums, in_units, seed, scratch, (nodes, spans, steps, fitted))
    return nodes[:grown], steps[:grown]


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    bins: Ints,
    rows: Ints,
    sums: Ints,
    rules: Rules,
    seed: int,
    scratch: tuple[Ints, Ints, Ints, Floats, Ints, Ints],
    results: tuple[Ints, Ints, Floats, Floats],
) -> int:
    """Split nodes breadth first, and count them. `spans` holds each one's part of `rows`, and its depth.

    Indices are unsigned wherever a loop is hot, which spares the test for a negative one.
    """
    tries, weighted, max_depth, min_leaf, ridge = rules
    histogram, drawn, drawn_sums, gains, cuts, order = scratch
    nodes, spans, steps, fitted = results
    np.random.seed(seed)
    width = len(bins)
    spans[0, 1] = len(rows)
    node, grown = -1, 1
    while node + 1 < grown:
        node += 1
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        total = count = 0
        for index in range(np.uint64(start), np.uint64(end)):
            row = np.uint64(rows[index])
            drawn[np.uint64(count)], drawn_sums[np.uint64(count)] = row, sums[row]
            total += sums[row]
            count += sums[row] != 0
        gradient, curvature = _unpack(total)
        value = gradient / (curvature + ridge)
        steps[node] += value

        seen = varying = 0
        pure = ridge == 0 and (gradient == 0 or gradient == curvature)
        splittable = depth < max_depth and curvature >= 2 * min_leaf and not pure
        while splittable and seen < width and varying < (MAX_CANDIDATES if weighted else tries):
            pick = seen + int(np.random.random() * (width - seen))
            order[seen], order[pick] = order[pick], order[seen]
            column, filled = np.uint64(order[seen]), 0
            for index in range(np.uint64(count)):
                cell = bins[column, drawn[index]]
                histogram[cell] += drawn_sums[index]
                filled |= 1 << (cell & 63)
            gain, cuts[seen] = _best_cut(histogram, filled, total, min_leaf, ridge)
            gains[seen] = max(gain - gradient * value, 0.0) / (curvature + ridge)
            varying += cuts[seen] >= 0
            seen += 1

        best = _choose(gains[:seen], tries if weighted else 0)
        if best < 0:
            for index in range(np.uint64(start), np.uint64(end)):
                fitted[np.uint64(rows[index])] = value
            continue
        column, cut, middle = np.uint64(order[best]), cuts[best], start
        for index in range(np.uint64(start), np.uint64(end)):
            # Swapping every row costs less than a branch that cannot be predicted.
            row = np.uint64(rows[index])
            rows[index], rows[np.uint64(middle)] = rows[np.uint64(middle)], row
            middle += bins[column, row] <= cut
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = column, cut, grown
        for first, last in ((start, middle), (middle, end)):
            spans[grown, 0], spans[grown, 1], spans[grown, 2] = first, last, depth + 1
            steps[grown] = -value
            grown += 1
    return grown


@register_jitable
def _unpack(sums: int) -> tuple[float, float]:
    return float(sums >> 32), float(sums & 0xFFFF_FFFF)


@register_jitable(error_model="numpy", fastmath=True)
def _best_cut(histogram: Ints, filled: int, total: int, min_leaf: float, ridge: float) -> tuple[float, int]:
    """Return the largest Σ G² / (H + ridge) and its cut, or −1 for no cut. The histogram is left empty."""
    gradient, curvature = _unpack(total)
    best, cut, passed = 0.0, -1, 0
    while filled:
        cell: int = trailing_zeros(filled)  # type: ignore[call-arg]  # Numba passes one more
        filled &= filled - 1
        passed += histogram[np.uint64(cell)]
        histogram[np.uint64(cell)] = 0
        left_gradient, left = _unpack(passed)
        right_gradient, right = gradient - left_gradient, curvature - left
        if min(left, right) >= min_leaf:
            left, right = left + ridge, right + ridge
            fit = (left_gradient**2 * right + right_gradient**2 * left) / (left * right)
            best, cut = max(best, fit), cell if fit > best else cut
    return best, cut


@register_jitable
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
