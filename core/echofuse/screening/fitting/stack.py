"""Fit the stack of Zhang (2020), section 4.2.3, on encoded rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.base.errors import InputError
from echofuse.base.machine import memory_bytes
from echofuse.base.threads import single_threaded_blas, thread_budget, thread_map, using_threads
from echofuse.screening.data.preprocessing import Preprocessor, owners
from echofuse.screening.fitting.weighing import stack_up, weigh
from echofuse.screening.learners.catalogue import LEARNERS
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.stack import Committee, Member, Prediction, Stack, in_batches
from echofuse.screening.plan import DEFAULT_SENSITIVITY, Scheme
from echofuse.screening.results import Input
from echofuse.tables.patients.folds import assign_folds, count_patients, hold_out

Progress = Callable[[float], None]

_FEWEST_OF_A_CLASS = 5
FOLDS = 5
THESIS_SECOND_STEP_SHARE = 72 / 360
THESIS_FIRST_STEP_SHARE = 58 / 288
THESIS_RESAMPLES = 10

# Patients of each class. With this many, the threshold's sensitivity is settled to about one point.
_ENOUGH_HELD_OUT = 2000
# A stack that is only validated needs a fifth as many, since the five folds' errors average out.
_ENOUGH_TO_VALIDATE = _ENOUGH_HELD_OUT // FOLDS
_MB_SIDE_BY_SIDE = 600  # what several fits at once may hold between them
_MB_AT_REST = 350
_BYTES_A_ROW, _BYTES_A_CELL_IN_FIT, _BYTES_A_CELL_AT_REST = 5000, 32, 20


@dataclass(frozen=True)
class Rows:
    """Encoded rows, their outcomes as 0 or 1, and a number for each row's patient."""

    values: Floats
    y: Floats
    patients: Ints

    def __getitem__(self, chosen: Bools) -> Rows:
        return Rows(self.values[chosen], self.y[chosen], self.patients[chosen])

    def __add__(self, more: Rows) -> Rows:
        """Append rows whose patients are all new."""
        patients = np.append(self.patients, more.patients + self.patients.max() + 1)
        return Rows(np.vstack([self.values, more.values]), np.append(self.y, more.y), patients)


@dataclass(frozen=True)
class Recipe:
    inputs: tuple[Input, ...]
    scheme: Scheme = "cross-fit"
    learners: Sequence[str] = tuple(LEARNERS)
    block_pca: bool = True
    sensitivity: float = DEFAULT_SENSITIVITY
    anatomy: bool = False


def check_memory(rows: int, inputs: tuple[Input, ...], memory_mb: int | None) -> None:
    """Refuse a table whose training would not fit. The scale benchmark measures the true need."""
    columns, allowed = len(owners(inputs)), memory_mb or memory_bytes() >> 20
    needed = _MB_AT_REST + (rows * columns * _BYTES_A_CELL_AT_REST >> 20) + _fit_mb(rows, columns)
    if needed > allowed:
        raise InputError(
            f"Training on {rows:,} rows of {columns} predictors, counting each level of a category, needs "
            f"about {needed:,} MB of memory, and the limit is {allowed:,}. Leave out columns, merge levels "
            "or take a sample of the rows."
        )


def _fit_mb(rows: int, columns: int) -> int:
    return 1 + (rows * (_BYTES_A_ROW + columns * _BYTES_A_CELL_IN_FIT) >> 20)


def fit_stack(
    rows: Rows, recipe: Recipe, rng: np.random.Generator, progress: Progress | None = None
) -> Stack:
    """Fit the learners, then weigh and calibrate them, and set the threshold, on rows they did not see."""
    _check(rows, recipe)
    if recipe.scheme != "cross-fit":
        return _thesis_splits(rows, recipe, rng, progress)
    folds = assign_folds(rows.y, rows.patients, FOLDS, rng)
    [(stack, _)] = cross_fit(rows, recipe, folds, [None], rng, progress)
    return stack


def cross_fit(
    rows: Rows,
    recipe: Recipe,
    folds: Ints,
    sealed: Sequence[int | None],
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> list[tuple[Stack, Prediction | None]]:
    """For each `sealed` fold, a stack that it does not shape, and its prediction; None stands for no fold.

    A stack's other folds are held out in turn to weigh its learners, which are then fitted on them all.
    Stacks share those fits: the learners that lack folds i and j score j for the stack sealed from i, and
    i for the stack sealed from j.
    """
    for fold in sealed:
        _check(rows[folds != fold], recipe)
    held_out = {fold: _folds_to_hold_out(rows, folds, fold) for fold in sealed}

    def lacking(*some: int | None) -> tuple[int, ...]:
        return tuple(sorted(fold for fold in some if fold is not None))

    # The largest fits go first, so that the threads finish together.
    needed = dict.fromkeys(lacking(fold, other) for fold in sealed for other in (None, *held_out[fold]))
    omissions = sorted(needed, key=len)
    wanted = {(lacking(fold, other), other) for fold in sealed for other in held_out[fold]}
    wanted |= {((fold,), fold) for fold in lacking(*sealed)}
    generators = dict(zip(omissions, rng.spawn(len(omissions)), strict=True))

    def fit(omitted: tuple[int, ...]) -> tuple[Committee, dict[int, Floats]]:
        learners = _fit_learners(rows, ~np.isin(folds, omitted), recipe, generators[omitted])
        scored = (fold for fold in omitted if (omitted, fold) in wanted)
        return learners, {fold: learners.member_log_odds(rows.values[folds == fold]) for fold in scored}

    fits = dict(zip(omissions, _side_by_side(fit, omissions, rows, progress), strict=True))

    def weighed(fold: int | None) -> tuple[Stack, Prediction | None]:
        scores = np.vstack([fits[lacking(fold, other)][1][other] for other in held_out[fold]])
        y = np.concatenate([rows.y[folds == other] for other in held_out[fold]])
        learners, own_scores = fits[lacking(fold)]
        committee, combined = weigh(learners, scores, y)
        stack = stack_up([committee], combined[:, None], y, recipe.sensitivity)
        return stack, None if fold is None else stack.combine([committee.calibrate(own_scores[fold])])

    with single_threaded_blas():
        return list(map(weighed, sealed))


def _folds_to_hold_out(rows: Rows, folds: Ints, sealed: int | None) -> list[int]:
    """All but the sealed one, or as many as hold enough patients."""
    others = np.unique(folds[folds != sealed]).tolist()
    if sealed is None:
        choices, enough = [others[:count] for count in range(1, len(others))], _ENOUGH_HELD_OUT
    else:
        # Its two neighbours, whose own stacks need the same fits.
        choices, enough = [[(sealed + 1) % FOLDS, (sealed - 1) % FOLDS]], _ENOUGH_TO_VALIDATE
    for chosen in choices:
        scored = np.isin(folds, chosen)
        if min(count_patients(rows.y[scored], rows.patients[scored])) >= enough:
            return chosen
    return others


def _check(rows: Rows, recipe: Recipe) -> None:
    if recipe.scheme not in ("cross-fit", "thesis", "thesis-vote"):
        raise InputError("The scheme must be cross-fit, thesis or thesis-vote.")
    if not recipe.learners or set(recipe.learners) - set(LEARNERS):
        raise InputError(f"Choose learners from: {', '.join(LEARNERS)}.")
    if not 0 < recipe.sensitivity < 1:
        raise InputError("The sensitivity must lie between 0 and 1, such as 0.9.")
    healthy, diseased = count_patients(rows.y, rows.patients)
    if min(healthy, diseased) < _FEWEST_OF_A_CLASS:
        raise InputError(
            f"Too few patients to train on: {diseased} with the outcome and {healthy} without, once any "
            f"validation rows are set aside. Each fit needs at least {_FEWEST_OF_A_CLASS} of each."
        )


def _thesis_splits(rows: Rows, recipe: Recipe, rng: np.random.Generator, progress: Progress | None) -> Stack:
    """Of 360 patients, 72 wait for step two. Ten times, learners fit on 230 others and are weighed on 58."""
    waiting = hold_out(rows.y, rows.patients, THESIS_SECOND_STEP_SHARE, rng)
    first, second = rows[~waiting], rows[waiting]
    splits = [
        hold_out(first.y, first.patients, THESIS_FIRST_STEP_SHARE, rng) for _ in range(THESIS_RESAMPLES)
    ]

    def fit(split: tuple[Bools, np.random.Generator]) -> Committee:
        held, generator = split
        learners = _fit_learners(first, ~held, recipe, generator)
        return weigh(learners, learners.member_log_odds(first.values[held]), first.y[held])[0]

    committees = _side_by_side(fit, list(zip(splits, rng.spawn(len(splits)), strict=True)), first, progress)
    combined = [committee.combine(committee.member_log_odds(second.values)) for committee in committees]
    return stack_up(committees, np.column_stack(combined), second.y, recipe.sensitivity)


def _fit_learners(rows: Rows, chosen: Bools, recipe: Recipe, rng: np.random.Generator) -> Committee:
    """Each fit needs a generator of its own, so that the threads' order cannot matter."""
    values = rows.values[chosen]
    preprocessor = Preprocessor.fit(values, recipe.inputs, block_pca=recipe.block_pca, anatomy=recipe.anatomy)
    values = np.concatenate([preprocessor.transform(batch) for batch in in_batches(values)])
    sample = Sample(values, rows.y[chosen], rng)
    members = tuple(Member(name, LEARNERS[name](sample)) for name in recipe.learners)
    return Committee(preprocessor, members, votes=recipe.scheme == "thesis-vote")


def _side_by_side[Item, Fitted](
    fit: Callable[[Item], Fitted], items: Sequence[Item], rows: Rows, progress: Progress | None
) -> list[Fitted]:
    """As many fits at once as threads and memory allow."""
    with using_threads(min(thread_budget(), max(_MB_SIDE_BY_SIDE // _fit_mb(*rows.values.shape), 1))):
        return thread_map(fit, items, progress)
