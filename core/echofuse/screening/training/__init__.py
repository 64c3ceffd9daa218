"""Train a screener on a table, validate it, and write its model card."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from echofuse import __version__
from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.screening.data.inputs import table_hash
from echofuse.screening.data.subgroups import MAX_GROUPS, group_names, subgroup_levels
from echofuse.screening.fitting.stack import Recipe, Rows
from echofuse.screening.model.declining import learn_limits
from echofuse.screening.model.stack import Model, Screener, Stack, by_input
from echofuse.screening.plan import TrainingPlan, check_prevalence
from echofuse.screening.results import Input, ModelCard
from echofuse.screening.training.preparation import Prepared, check_apart, prepare
from echofuse.screening.validation.external import ExternalCohort
from echofuse.screening.validation.metrics import Truth
from echofuse.screening.validation.remarks import cautions, on_sample_size, worth
from echofuse.screening.validation.reporting import build_report
from echofuse.screening.validation.sealed import Split, fit_splits, fold_inflation, score_splits
from echofuse.tables.mapping_types import MappingChoices
from echofuse.tables.patients.folds import assign_folds, count_patients, hold_out
from echofuse.tables.patients.numbering import number_centres
from echofuse.tables.summary import is_simulated

MIN_PATIENTS_PER_CLASS = 10
MAX_ROWS_TO_CROSS_VALIDATE = 5000
"""Past this, a sealed split alone holds enough patients for a narrow interval."""


def train(
    table: pd.DataFrame,
    plan: TrainingPlan,
    *,
    choices: MappingChoices | None = None,
    external: pd.DataFrame | None = None,
    external_choices: MappingChoices | None = None,
    memory_mb: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Screener:
    """Map a table to the schema, then fit and validate the stack as the plan says.

    A sealed split or an external table validates the very stack that is returned. Cross-validation and
    leaving centres out validate the procedure, which is then run once more on every row.

    Args:
        table: up to 200,000 rows, with a binary outcome.
        plan: the outcome, and any other choice.
        choices, external_choices: each table's column mapping, roles and missing codes.
        external: other patients to validate on. Those whom the model would decline are left out.
        memory_mb: training that would need more is refused at once. None allows the machine's.
        progress: called with the fraction done.

    Returns:
        The model, with its `card` and its validation `report`.

    Raises:
        InputError: there are too few patients or too many cells, or a doubt about a table is unanswered.
    """
    report_progress = progress or (lambda done: None)
    cohort = prepare(table, plan, choices, memory_mb)
    method = _method(plan, cohort, has_external=external is not None)
    rng = np.random.default_rng(plan.seed)
    recipe = Recipe(
        cohort.inputs,
        plan.scheme,
        block_pca=plan.block_pca,
        sensitivity=plan.sensitivity,
        anatomy=plan.anatomy,
    )

    rows, others = cohort.rows, None
    if external is not None:
        others = ExternalCohort.read(external, cohort.inputs, cohort.outcome, plan.positive, external_choices)
        check_apart(cohort, others)
        rows += Rows(others.encoded.values, others.y, others.patients)
        is_external = np.arange(len(rows.y)) >= len(cohort.table)
        title, splits = "an external table", [Split(~is_external, is_external)]
    else:
        title, splits = _splits(method, plan, cohort, rng)

    stacks = fit_splits(rows, recipe, splits, rng, report_progress)
    scores = score_splits(rows, recipe, splits, stacks, cohort.risk_factors, rng)
    stack, fitted_on = next(stacks)[0], rows[splits[0].train] if len(splits) == 1 else rows
    simulated = is_simulated(table) or (external is not None and is_simulated(external))
    card = _card(cohort, plan, stack, fitted_on, rng, simulated=simulated, data_sha256=table_hash(table))
    model = Model(stack, card, *learn_limits(stack, card, fitted_on.values))

    tested, notes = np.any([split.test for split in splits], axis=0), list(cohort.notes)
    if others is None:
        inflation = fold_inflation(scores.probability, plan.folds) if method == "cross-validation" else 1.0
        truth = Truth(rows.y, rows.patients, inflation, number_centres(cohort.table, cohort.centre))[tested]
        report = build_report(
            title,
            scores[tested],
            truth,
            member_weights=stack.member_weights,
            prevalence=float(truth.y.mean()) if plan.prevalence is None else plan.prevalence,
            subgroups=subgroup_levels(cohort.table, cohort.subgroups, cohort.centre, tested),
            risk_factors=cohort.risk_factors,
        )
    else:
        report = others.report(
            model,
            scores[tested],
            others.accepted_by(model),
            prevalence=plan.prevalence,
            subgroups=cohort.subgroups if plan.subgroups else None,
            risk_factors=cohort.risk_factors,
        )
        notes += [*others.notes, *others.source_notes(cohort.sources, plan.source)]
    card = replace(card, notes=(*worth(report), *cautions(report), *on_sample_size(card), *notes))
    report_progress(1.0)
    return Screener(stack, card, model.gap_limit, model.distance_limit, report)


def _card(
    cohort: Prepared,
    plan: TrainingPlan,
    stack: Stack,
    fitted_on: Rows,
    rng: np.random.Generator,
    *,
    simulated: bool,
    data_sha256: str,
) -> ModelCard:
    non_events, events = count_patients(fitted_on.y, fitted_on.patients)
    importance = _importance(stack, fitted_on, cohort.inputs, rng)
    return ModelCard(
        outcome=cohort.outcome,
        positive=cohort.positive,
        negative=cohort.negative,
        rows=len(fitted_on.y),
        patients=events + non_events,
        events=events,
        non_events=non_events,
        prevalence=float(fitted_on.y.mean()),
        threshold=stack.threshold,
        inputs=cohort.inputs,
        importance=tuple(importance.tolist()),
        left_out=cohort.left_out,
        sources=cohort.sources,
        simulated=simulated,
        data_sha256=data_sha256,
        software_version=__version__,
        plan=plan,
        intake=cohort.intake,
        parameters=stack.preprocessor.width,
    )


def _method(plan: TrainingPlan, cohort: Prepared, *, has_external: bool) -> str:
    check_prevalence(plan.prevalence)
    if not (2 <= plan.folds <= 20 and 1 <= plan.repeats <= 20 and 0.05 <= plan.sealed_share <= 0.5):
        raise InputError("Use 2 to 20 folds and 1 to 20 repeats, and seal 0.05 to 0.5 of the patients.")
    healthy, diseased = count_patients(cohort.rows.y, cohort.rows.patients)
    if min(healthy, diseased) < MIN_PATIENTS_PER_CLASS:
        raise InputError(
            f"Too few patients to train and validate on: {diseased} with the outcome and {healthy} without. "
            f"At least {MIN_PATIENTS_PER_CLASS} of each are needed."
        )
    if plan.validation == "automatic":
        is_large = len(cohort.rows.y) > MAX_ROWS_TO_CROSS_VALIDATE
        return "external" if has_external else "sealed" if is_large else "cross-validation"
    if has_external != (plan.validation == "external"):
        raise InputError("External validation needs an external table, and no other validation uses one.")
    return plan.validation


def _splits(
    method: str, plan: TrainingPlan, cohort: Prepared, rng: np.random.Generator
) -> tuple[str, list[Split]]:
    """The validation's name in words, and its splits."""
    y, patients = cohort.rows.y, cohort.rows.patients
    if method == "sealed":
        sealed = hold_out(y, patients, plan.sealed_share, rng)
        return f"a sealed split of {plan.sealed_share:.0%}", [Split(~sealed, sealed)]
    if method == "cross-validation":
        centres = number_centres(cohort.table, cohort.centre)
        dealt = [assign_folds(y, patients, plan.folds, rng, centres) for _ in range(plan.repeats)]
        return f"{plan.repeats} × {plan.folds}-fold cross-validation", [
            Split(folds != fold, folds == fold, repeat, fold)
            for repeat, folds in enumerate(dealt)
            for fold in range(plan.folds)
        ]
    if method != "centres":
        raise InputError("Validation must be automatic, sealed, cross-validation, centres or external.")
    if cohort.centre is None:
        raise InputError("To leave one centre out, name the column that holds the centre.")
    labels = group_names(cohort.table[cohort.centre])
    names = sorted(set(labels) - {""})
    if len(names) < 2:
        raise InputError(
            f'To leave one centre out, column "{cohort.centre}" must hold from 2 to {MAX_GROUPS} centres.'
        )
    # A patient seen at two centres must not train the model that scores them.
    return f"leaving out each of {len(names)} centres", [
        Split(~np.isin(patients, patients[labels == name]), labels == name) for name in names
    ]


def _importance(stack: Stack, rows: Rows, inputs: tuple[Input, ...], rng: np.random.Generator) -> Floats:
    """Each input's mean absolute contribution to the log-odds, over up to 1,000 rows."""
    values = rows.values[rng.permutation(len(rows.y))[:1000]]
    return np.abs(by_input(stack.explain(values)[1], inputs)).mean(axis=0)
