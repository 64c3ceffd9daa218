"""Rows that are one patient's although no column says so: copies, and visits that barely differ.

Validation that trains on one such row and scores another mistakes memory for skill, and a test that counts
them apart finds differences in noise. Joining two strangers by mistake only costs a little precision.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from echofuse.base.arrays import Floats, Ints
from echofuse.base.distances import squared_distances
from echofuse.base.errors import InputError
from echofuse.tables.keys import SEED

MAX_ROWS_TO_LINK = 20_000

_MOST_COLUMNS = 24
_LARGEST_SET = 8
_NEIGHBOURS = 3 * _LARGEST_SET
_SAMPLED_ROWS = 300
_CELLS_AT_ONCE = 500_000
_CLEAR_STEP = 6.0

_Metric = Callable[[Ints], Floats]
"""From some rows' numbers to their distances from every row."""


def copies(values: Floats) -> Ints:
    """One number for each set of identical rows, unless the table is so narrow that strangers often match."""
    frame = pd.DataFrame(values)
    chances = [(frame[column].value_counts(normalize=True, dropna=False) ** 2).sum() for column in frame]
    if np.log(chances).sum() + 2 * np.log(len(values)) > 0:
        return np.arange(len(values))
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]


def near_copies(values: Floats, y: Floats | None = None) -> Ints:
    """One number for each set of rows that lie far closer to each other than to the rest, if many do.

    Among independent rows, m times the step in log distance from a row's m-th neighbour to its next is
    exponential, with one scale for every m. A set of m + 1 visits shows as a step far larger than those. Sets
    too loose for that still show where the nearest row shares the outcome `y`, and the next few do not.
    """
    frame, alone = pd.DataFrame(values), np.arange(len(values))
    distinct = frame.nunique()[frame.isna().mean() < 0.2]
    frame = frame[distinct[distinct > 10].nlargest(_MOST_COLUMNS).index]
    if frame.shape[1] < 3 or len(frame) < 2 * _NEIGHBOURS:
        return alone
    sampled = np.random.default_rng(SEED).permutation(len(frame))[:_SAMPLED_ROWS]
    trials = {metric: _Neighbours.of(metric, sampled, len(frame)) for metric in _metrics(frame)}
    telling = [metric for metric, trial in trials.items() if trial.show_sets(y)]
    if not telling:
        return alone
    if len(frame) > MAX_ROWS_TO_LINK:
        raise InputError(
            "Many rows are nearly identical to others, as one patient's visits are. "
            "Name the column that holds the patient."
        )
    metric = max(telling, key=lambda metric: trials[metric].usual_steps.sum())
    return _Neighbours.of(metric, alone, len(frame)).sets()


@dataclass(frozen=True)
class _Neighbours:
    """Some rows' nearest `others`, and the step beyond each in units of its mean among independent rows."""

    rows: Ints
    others: Ints
    distances: Floats
    steps: Floats

    @classmethod
    def of(cls, metric: _Metric, rows: Ints, count: int) -> _Neighbours:
        others, distances = [], []
        for some in np.array_split(rows, min(len(rows), 1 + len(rows) * count // _CELLS_AT_ONCE)):
            block = metric(some)
            block[np.arange(len(some)), some] = np.inf
            nearest = np.argpartition(block, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
            others.append(
                np.take_along_axis(nearest, np.take_along_axis(block, nearest, 1).argsort(axis=1), 1)
            )
            distances.append(np.take_along_axis(block, others[-1], 1))
        gaps = np.diff(np.log(np.vstack(distances)), axis=1) * np.arange(1, _NEIGHBOURS)
        steps = gaps[:, :_LARGEST_SET] / (gaps[:, _LARGEST_SET:].mean() + 1e-12)
        return cls(rows, np.vstack(others), np.vstack(distances), steps)

    @property
    def usual_steps(self) -> Floats:
        """The mean for each size of set, which a few stray copies do not sway."""
        return self.steps.clip(max=2 * _CLEAR_STEP).mean(axis=0)

    def show_sets(self, y: Floats | None) -> bool:
        chance = len(self.rows) ** -0.5
        if self.usual_steps.max() > 1.2 + 6 * chance:
            return True
        if (self.steps.max(axis=1) > _CLEAR_STEP).mean() > 0.05 + 1.5 * chance:
            return True
        if y is None:
            return False
        differences = np.abs(y[self.others] - y[self.rows, None])
        near, far = differences[:, 4:_LARGEST_SET].mean(axis=1), differences[:, -_LARGEST_SET:].mean(axis=1)
        # True signal fades gradually with distance, so what it loses further out is discounted.
        gains = near - differences[:, 0] - max((far - near).mean(), 0)
        return bool(gains.mean() > max(6 * chance * gains.std(), 0.25 * np.abs(y - y.mean()).mean()))

    def sets(self) -> Ints:
        """Join rows that count each other in their sets, the closest first. Needs every row's neighbours."""
        count, usual = len(self.rows), self.usual_steps
        scores = self.steps + np.log((usual - 1).clip(0.02, 1))  # A size that few rows show needs more proof.
        is_clear = scores.max(axis=1) > _CLEAR_STEP / 2
        # Where clear sets stand out sharply, the other rows are alone. Elsewhere sets blur into each other.
        blurred = (scores.max(axis=1) > 1.5 * _CLEAR_STEP).sum() <= is_clear.sum() / 2
        usual_size = max(int(usual.argmax()) + 1, 2) if blurred else 0
        sizes = np.where(is_clear, scores.argmax(axis=1) + 1, usual_size)
        rows, ranks = np.nonzero(np.arange(_LARGEST_SET) < sizes[:, None])
        others = self.others[rows, ranks]
        linked = np.isin(rows * count + others, others * count + rows) | (blurred & (ranks == 0))
        sets = DisjointSet(range(count))
        for row, other in np.column_stack([rows, others])[linked][
            self.distances[rows, ranks][linked].argsort()
        ]:
            if sets.subset_size(row) + sets.subset_size(other) <= _LARGEST_SET + 1:
                sets.merge(row, other)
        return np.array([sets[row] for row in range(count)])


def _metrics(frame: pd.DataFrame) -> tuple[_Metric, _Metric]:
    """One for rows that are close in every column, and one for rows that are equal in some."""
    ranks = ((frame.rank() - 0.5) / frame.count()).fillna(0.5).to_numpy()
    ties = ((frame.rank(method="max") - frame.rank(method="min") + 1) / frame.count()).fillna(1).to_numpy()
    # Rounded values are spread over their share of the ranks, or a lattice would pass for sets.
    scores = ranks + ties * (np.random.default_rng(SEED).random(ranks.shape) - 0.5)
    columns = ranks.T.copy()

    def straight(rows: Ints) -> Floats:
        return squared_distances(scores[rows], scores) + 1e-12

    def by_product(rows: Ints) -> Floats:
        product, gaps = np.empty((len(rows), len(frame))), np.empty_like(columns)
        for row, own in zip(rows, product, strict=True):
            np.abs(np.subtract(columns, columns[:, row, None], out=gaps), out=gaps)
            gaps += ties[row, :, None] / 2
            gaps.prod(axis=0, out=own)
        return product

    return straight, by_product
