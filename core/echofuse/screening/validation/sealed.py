"""Score rows with stacks that they were sealed from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import rankdata

from echofuse.base.arrays import Bools, Floats
from echofuse.screening.data.preprocessing import Preprocessor, owners
from echofuse.screening.fitting.stack import FOLDS, Progress, Recipe, Rows, cross_fit, fit_stack
from echofuse.screening.learners.linear import bayesian_logistic
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.predictors import expit
from echofuse.screening.model.stack import Prediction, Stack
from echofuse.screening.validation.reporting import Scores


@dataclass(frozen=True)
class Split:
    train: Bools
    test: Bools
    repeat: int = 0
    fold: int | None = None
    """Its place in that repeat, if it is a fold of cross-validation."""


def fit_splits(
    rows: Rows, recipe: Recipe, splits: Sequence[Split], rng: np.random.Generator, progress: Progress
) -> Iterator[tuple[Stack, Prediction | None]]:
    """Yield a stack for each split, and last the one to keep: a lone split's own, or else one of all rows.

    With a stack comes its prediction of the test rows, if fitting gave that on the way.
    Imputation, scaling, PCA, learners, weights and threshold are all fitted without a split's test rows.
    """
    stacks = len(splits) + (len(splits) > 1)

    def report(before: int, count: int, done: float) -> None:
        progress((before + count * done) / stacks)

    if recipe.scheme == "cross-fit" and splits[-1].fold == FOLDS - 1:
        # The validation's folds serve as the stacks' own, which more than halves the fits.
        for start in range(0, len(splits), FOLDS):
            folds = np.argmax([split.test for split in splits[start : start + FOLDS]], axis=0)
            sealed = [*range(FOLDS), None] if start + FOLDS == len(splits) else range(FOLDS)
            yield from cross_fit(rows, recipe, folds, sealed, rng, partial(report, start, len(sealed)))
        return
    for index, split in enumerate(splits):
        stack = fit_stack(rows[split.train], recipe, rng, partial(report, index, 1))
        yield stack, None
    yield stack if len(splits) == 1 else fit_stack(rows, recipe, rng, partial(report, len(splits), 1)), None


def score_splits(
    rows: Rows,
    recipe: Recipe,
    splits: Sequence[Split],
    stacks: Iterator[tuple[Stack, Prediction | None]],
    risk_factors: Sequence[str],
    rng: np.random.Generator,
) -> Scores:
    """Score each split's test rows with the next of the stacks. Rows that no split tests keep zeros."""
    shape = (splits[-1].repeat + 1, len(rows.y))
    probability, alone, referred = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
    members = np.zeros((*shape, len(recipe.learners)))
    for split in splits:
        stack, known = next(stacks)
        test, at = rows.values[split.test], (split.repeat, split.test)
        prediction = known or stack.predict(test)
        probability[at], members[at] = prediction.probability, expit(prediction.members)
        referred[at] = prediction.probability >= stack.threshold
        if risk_factors:
            alone[at] = _risk_factor_model(rows[split.train], test, recipe, risk_factors, rng)
    return Scores(probability, referred, members, alone)


def fold_inflation(probability: Floats, folds: int) -> float:
    """How much to widen a variance because cross-validation's folds train on each other's rows.

    Two rows in different folds each sway the other's score, which correlates their errors. For a model that
    is all noise this doubles the usual variance; for one that the data have settled it adds nothing. The
    share that is noise is a jackknife estimate: the variance of a row's rank between repeats, times `folds`.
    """
    if len(probability) < 2:
        return 2.0
    ranks = rankdata(probability, axis=1)
    return 1 + min(1.0, folds * float(ranks.var(axis=0, ddof=1).mean() / max(ranks.var(), 1e-12)))


def _risk_factor_model(
    train: Rows, test: Floats, recipe: Recipe, names: Sequence[str], rng: np.random.Generator
) -> Floats:
    chosen = np.array([item.name in names for item in recipe.inputs])
    columns = chosen[owners(recipe.inputs)]
    preprocessor = Preprocessor.fit(
        train.values[:, columns], tuple(item for item in recipe.inputs if item.name in names)
    )
    model = bayesian_logistic(Sample(preprocessor.transform(train.values[:, columns]), train.y, rng))
    return expit(model.score(preprocessor.transform(test[:, columns])))
