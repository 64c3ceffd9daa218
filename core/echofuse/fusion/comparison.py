"""Fusion on a table with a centre column, judged on held-out rows against pooling and against going alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.base.errors import InputError
from echofuse.base.threads import thread_budget, thread_map, using_threads
from echofuse.domain.estimate import Z_95
from echofuse.fusion import link
from echofuse.fusion.estimator import FeatureSpaceFusion
from echofuse.fusion.protocol import minimum_rows
from echofuse.fusion.results import Advantage, CentreFit, Errors, FusionComparison
from echofuse.fusion.rows import filled_by_centre, read_rows
from echofuse.fusion.smoothing import spread_rows
from echofuse.fusion.subspaces import Rule
from echofuse.tables.clean import clean
from echofuse.tables.mapping_types import MappingChoices
from echofuse.tables.patients.folds import assign_folds
from echofuse.tables.patients.numbering import number_patients, patient_labels
from echofuse.tables.words import level_name

MAX_ROWS = 200_000
_THREADED_ROWS = 1000  # Smaller fits are mostly Python, and threads would queue for its lock.
_CURVE_STEPS = 25
_CURVE_ROWS = 40


def compare_fusion(
    table: pd.DataFrame,
    centre: str,
    outcome: str,
    columns: Sequence[str] | None = None,
    *,
    positive: str | None = None,
    n_directions: int | None = None,
    rule: Rule = "eigenvector",
    connections: Sequence[Sequence[str]] | None = None,
    new_centre: str | None = None,
    folds: int = 5,
    random_state: int = 0,
    choices: MappingChoices | None = None,
    progress: Callable[[float], None] | None = None,
) -> FusionComparison:
    """Cross-validate fusion, pooling and each centre alone, then fuse on every row.

    Each fold fills gaps and picks dimensions anew, and splits no patient.

    Args:
        table: up to 200,000 rows.
        centre, outcome: the columns that hold them. The outcome is a measurement, or who has the disease.
        columns: the predictors. None takes every numeric feature.
        positive: the outcome value that means disease, where its words do not say.
        n_directions, rule, connections: as for `FeatureSpaceFusion`.
        new_centre: one that is left out of fusion, and receives the fused basis by transfer.
        folds, random_state: the cross-validation's.
        choices: the table's column mapping, roles and missing codes.
        progress: called with the fraction done.

    Raises:
        InputError: a centre has too few rows or one outcome, or a doubt about a column is unanswered.
    """
    cleaned = clean(table, choices, {"centre": centre})
    table, centre = cleaned.frame, cleaned.find(centre)
    rows = read_rows(cleaned, outcome, columns, positive=positive, exclude=[centre])
    usable = table[centre].notna().to_numpy() & ~np.isnan(rows.y)
    x, y = rows.x[usable], rows.y[usable]
    labels = [level_name(label).strip() for label in table[centre][usable]]
    names = {label.casefold(): label for label in dict.fromkeys(labels)}

    def spelt(name: str) -> str:
        return names.get(name.strip().casefold(), name)

    centres = np.array([spelt(label) for label in labels], object)
    patients = number_patients(patient_labels(table[usable], cleaned.roles), x, y)
    if new_centre is not None and (new_centre := spelt(new_centre)) not in names.values():
        raise InputError(f'The new centre is not one of those in column "{centre}".')
    _check_sizes(y, centres, patients, x.shape[1], folds, new_centre)
    pairs = None if connections is None else [[spelt(end) for end in pair] for pair in connections]

    fits = _Fits(x, y, centres, n_directions, rule, pairs, new_centre)
    fold_of = assign_folds(y, patients, folds, np.random.default_rng(random_state), pd.factorize(centres)[0])
    with using_threads(thread_budget() if len(y) >= _THREADED_ROWS else 1):
        # No row is in the last fold, so its fit is the one on every row.
        *trials, (model, _) = thread_map(lambda fold: fits.trial(fold_of == fold), range(folds + 1), progress)
    predictions = np.empty((3, len(y)))
    for fold, (_, held_out) in enumerate(trials):
        predictions[:, fold_of == fold] = held_out

    complete = filled_by_centre(x, centres, np.ones(len(y), dtype=bool))
    variances = pd.Series(y).groupby(centres).transform("var", ddof=0).to_numpy()
    losses = (predictions - y) ** 2 / variances
    fused_losses, fused_patients = losses[:, centres != new_centre], patients[centres != new_centre]
    return FusionComparison(
        outcome=rows.outcome,
        columns=tuple(rows.columns),
        folds=folds,
        basis=model.basis_,
        loadings=model.loadings_,
        dimension_scores=model.scores_,
        errors=_errors(fused_losses),
        over_pooled=_advantage(fused_losses[1] - fused_losses[0], fused_patients),
        over_alone=_advantage(fused_losses[2] - fused_losses[0], fused_patients),
        centres=tuple(
            CentreFit(
                name,
                int(own.sum()),
                name == new_centre,
                float(y[own].var()),
                _errors(losses[:, own]),
                *_link_curves(model, name, complete[own], complete.mean(axis=0)),
            )
            for name in names.values()
            for own in [centres == name]
        ),
        notes=(
            *cleaned.notes([*rows.columns, rows.outcome]),
            *_notes(x, patients, left_out=int((~usable).sum())),
        ),
    )


@dataclass(frozen=True)
class _Fits:
    x: Floats
    y: Floats
    centres: NDArray[Any]
    n_directions: int | None
    rule: Rule
    connections: Sequence[Sequence[str]] | None
    new_centre: str | None

    def trial(self, held: Bools) -> tuple[FeatureSpaceFusion, Floats]:
        """Fuse without the held rows, and predict them as [fused, pooled, alone] × row."""
        x, y, centres = filled_by_centre(self.x, self.centres, ~held), self.y, self.centres
        new, fused = ~held & (centres == self.new_centre), ~held & (centres != self.new_centre)
        model = FeatureSpaceFusion(self.n_directions, rule=self.rule, connections=self.connections)
        own_bases = model.fit(x[fused], y[fused], centres[fused]).own_bases_
        if new.any():
            model.transfer(x[new], y[new], self.new_centre)

        predictions = np.full((3, len(y)), np.nan)
        if held.any():
            predictions[0, held] = model.predict(x[held], centres[held])
            predictions[1, held] = (
                FeatureSpaceFusion(self.n_directions).fit(x[~held], y[~held]).predict(x[held])
            )
            if new.sum() >= minimum_rows(x.shape[1]):
                own_bases = (
                    own_bases
                    | FeatureSpaceFusion(self.n_directions).fit(x[new], y[new], centres[new]).own_bases_
                )
            for name, basis in own_bases.items():
                training, testing = (centres == name) & ~held, (centres == name) & held
                if testing.any():
                    predictions[2, testing] = link.Link(x[training], y[training], basis).predict(x[testing])
        return model, predictions[:, held]


def _check_sizes(
    y: Floats, centres: NDArray[Any], patients: Ints, columns: int, folds: int, new_centre: str | None
) -> None:
    if len(y) > MAX_ROWS:
        raise InputError(f"The table has {len(y):,} rows, and the limit for fusion is {MAX_ROWS:,}.")
    if folds < 2:
        raise InputError("Cross-validation needs at least two folds.")
    if len(set(centres) - {new_centre}) < 2:
        raise InputError("Fusion needs at least two centres whose rows have an outcome.")
    for name in pd.unique(centres):
        outcomes = pd.Series(y[centres == name])
        to_train = link.MIN_ROWS if name == new_centre else minimum_rows(columns)
        needed = math.ceil(to_train * folds / (folds - 1))
        if len(outcomes) < needed:
            raise InputError(
                f"Centre {name} has too few rows: {len(outcomes)}, "
                f"where {columns} predictors and {folds} folds need at least {needed}."
            )
        if len(np.unique(patients[centres == name])) < folds:
            raise InputError(
                f"Centre {name} has fewer patients than the {folds} folds, which split no patient."
            )
        if outcomes.value_counts().iloc[0] >= len(outcomes) - 1:
            raise InputError(f"Centre {name} has the same outcome in every row, or in all but one.")


def _link_curves(model: FeatureSpaceFusion, name: str, x: Floats, origin: Floats) -> tuple[Floats, Floats]:
    """Sweep each index across the centre's range, and average the predictions over some of its rows."""
    indices = (x - origin) / model.spreads_ @ model.loadings_
    low, high = np.percentile(indices, [2, 98], axis=0)
    steps = np.linspace(low, high, _CURVE_STEPS).T
    sample = spread_rows(len(x), _CURVE_ROWS)
    outcomes = []
    for values, own, direction in zip(steps, indices.T, model.loadings_.T, strict=True):
        moved = x[sample] + (values[:, None] - own[sample])[:, :, None] * direction * model.spreads_
        outcomes.append(model.predict(np.vstack(list(moved)), name).reshape(_CURVE_STEPS, -1).mean(axis=1))
    return steps, np.array(outcomes)


def _errors(losses: Floats) -> Errors:
    fused, pooled, alone = losses.mean(axis=1).tolist()
    return Errors(fused, pooled, None if math.isnan(alone) else alone)


def _advantage(gains: Floats, patients: Ints) -> Advantage:
    by_patient = pd.Series(gains - gains.mean()).groupby(patients).sum()
    mean, margin = float(gains.mean()), float(Z_95 * by_patient.std() * np.sqrt(len(by_patient)) / len(gains))
    return Advantage(mean, mean - margin, mean + margin)


def _notes(x: Floats, patients: Ints, left_out: int) -> tuple[str, ...]:
    notes = []
    if left_out:
        notes.append(f"Rows left out for lack of a centre or an outcome: {left_out:,}.")
    if (count := patients.max() + 1) < len(x):
        notes.append(f"The {len(x):,} rows come from {count:,} patients, each of whom stayed in one fold.")
    if gaps := int(np.isnan(x).sum()):
        notes.append(
            f"Missing predictor values, filled with their centre's mean: {gaps:,} ({gaps / x.size:.1%})."
        )
    return tuple(notes)
