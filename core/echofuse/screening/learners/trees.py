"""Forests and boosted trees."""

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.screening.learners.growing import MAX_CANDIDATES, Rules, grow_tree
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.predictors import Trees, expit, logit

MAX_ROWS_PER_TREE = 10_000
# A wide table's trees draw fewer rows. Its columns are mostly rare levels, which make deep, slow trees.
_CELLS_PER_FOREST_TREE, _CELLS_PER_BOOSTED_TREE = 600_000, 1_500_000
_SMALL_LEAF = 4


def random_forest(sample: Sample) -> Trees:
    """Breiman's forest: each split tries √p columns."""
    return _forest(sample, trees=250, tries=int(np.sqrt(sample.x.shape[1])), weighted=False)


def weighted_subspace_forest(sample: Sample) -> Trees:
    """Each split tries log₂ p + 1 columns, the informative ones more often (Xu et al. 2012)."""
    return _forest(sample, trees=100, tries=int(np.log2(sample.x.shape[1])) + 1, weighted=True)


def gradient_boosting(sample: Sample) -> Trees:
    """Friedman's stochastic boosting: each tree takes a Newton step on up to half of the rows.

    A larger cohort bears more, deeper and bolder trees.
    """
    size, tries = len(sample.y), min(sample.x.shape[1], MAX_CANDIDATES)
    rounds = int(np.clip(4 * np.sqrt(size), 100, 250))
    depth, rate = (3, 0.04) if size < 5000 else (5, 0.06)
    bias = float(logit(sample.y.mean()))
    scores, fitted, rows = np.full(size, bias, np.float32), np.empty(size), np.arange(size)
    min_leaf = min(10.0, size / 10)
    share = min(0.5, _CELLS_PER_BOOSTED_TREE / sample.x.size)
    grown = []
    for seed in sample.rng.integers(2**31, size=rounds):
        probability, drawn = expit(scores), sample.rng.random(size, np.float32) < share
        gradient, curvature = drawn * (sample.y - probability), probability * (1 - probability)
        rules = Rules(tries, False, depth, min_leaf * max(float(curvature.mean()), 1e-6), ridge=1.0)
        grown.append(grow_tree(sample.binned[0], rows, gradient, drawn * curvature, rules, seed, fitted))
        scores += rate * fitted
    return _join(grown, sample, scale=rate, bias=bias, is_vote_share=False)


def _forest(sample: Sample, *, trees: int, tries: int, weighted: bool) -> Trees:
    size = len(sample.y)
    draws = min(size, MAX_ROWS_PER_TREE, _CELLS_PER_FOREST_TREE // sample.x.shape[1])
    min_leaf = max(1.0, float(np.sqrt(draws)) / 5)  # Pure leaves would make poor probabilities.
    # The larger its leaves, the less a tree's own noise, and the fewer trees it takes to average that out.
    trees = round(trees * float(np.clip(_SMALL_LEAF / min_leaf, 0.4, 1)))
    rules, fitted = Rules(tries, weighted, 40, min_leaf, ridge=0.0), np.empty(size)
    grown = []
    for seed in sample.rng.integers(2**31, size=trees):
        counts = np.bincount(sample.rng.integers(size, size=draws), minlength=size).astype(float)
        rows = np.flatnonzero(counts > 0)
        grown.append(grow_tree(sample.binned[0], rows, counts * sample.y, counts, rules, seed, fitted))
    return _join(grown, sample, scale=1 / trees, bias=0.0, is_vote_share=True)


def _join(
    grown: list[tuple[Ints, Floats]], sample: Sample, *, scale: float, bias: float, is_vote_share: bool
) -> Trees:
    sizes = [len(steps) for _, steps in grown]
    roots = np.cumsum([0, *sizes[:-1]])
    column, cut, left = np.concatenate([nodes for nodes, _ in grown]).T.copy()
    step = scale * np.concatenate([steps for _, steps in grown])
    left = np.where(left, left + np.repeat(roots, sizes), 0)
    threshold = sample.binned[1][column, cut]
    return Trees(roots, column, threshold, left, step, bias + float(step[roots].sum()), is_vote_share)
