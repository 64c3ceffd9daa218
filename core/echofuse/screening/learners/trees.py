"""Forests and boosted trees."""

import numpy as np

from echofuse.screening.learners.growing import MAX_CANDIDATES, Rules, grow_trees
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.predictors import Trees, logit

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
    draws = min(size // 2, _CELLS_PER_BOOSTED_TREE // sample.x.shape[1])
    bias, min_leaf = float(logit(sample.y.mean())), min(10.0, size / 10)
    return grow(sample, Rules(rounds, draws, tries, min_leaf, depth, rate=rate, bias=bias, ridge=1.0))


def _forest(sample: Sample, *, trees: int, tries: int, weighted: bool) -> Trees:
    draws = min(len(sample.y), MAX_ROWS_PER_TREE, _CELLS_PER_FOREST_TREE // sample.x.shape[1])
    min_leaf = max(1.0, float(np.sqrt(draws)) / 5)  # Pure leaves would make poor probabilities.
    # The larger its leaves, the less a tree's own noise, and the fewer trees it takes to average that out.
    trees = round(trees * float(np.clip(_SMALL_LEAF / min_leaf, 0.4, 1)))
    return grow(sample, Rules(trees, draws, tries, min_leaf, weighted=weighted))


def grow(sample: Sample, rules: Rules) -> Trees:
    bins, thresholds = sample.binned
    roots, nodes, steps = grow_trees(bins, sample.y, rules, int(sample.rng.integers(2**31)))
    column, cut, left = nodes.T.copy()
    step = steps * (rules.rate or 1 / rules.trees)
    bias = rules.bias + float(step[roots].sum())
    return Trees(roots, column, thresholds[column, cut], left, step, bias, is_vote_share=not rules.rate)
