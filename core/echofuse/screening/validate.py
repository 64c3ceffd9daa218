"""Judging a frozen model on a cohort that had no part in it, and recalibrating it for that cohort."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from echofuse import __version__
from echofuse.base.arrays import Bools, Floats
from echofuse.base.errors import InputError
from echofuse.screening.data.inputs import table_hash
from echofuse.screening.fitting.weighing import recalibrated
from echofuse.screening.model.predictors import Neighbours, expit
from echofuse.screening.model.stack import Screener, in_batches
from echofuse.screening.plan import check_prevalence
from echofuse.screening.report import ExternalValidation
from echofuse.screening.validation.external import ExternalCohort
from echofuse.screening.validation.remarks import cautions, on_sample_size, worth
from echofuse.screening.validation.reporting import Scores
from echofuse.tables.mapping_types import MappingChoices
from echofuse.tables.patients.folds import assign_folds, count_patients
from echofuse.tables.select import find_column
from echofuse.tables.summary import is_simulated

MIN_TO_RECALIBRATE = 25
"""Patients of each outcome."""
_FOLDS = 5


class Trial:
    """A model's scores for patients who were not in its training table, to validate or recalibrate it by.

    Rows that the model would decline are left out.

    Args:
        screener: from `train`, or from a model file.
        table: up to 200,000 rows.
        outcome: the column that says who has the disease.
        positive: its value that means disease, where the usual words do not say.
        choices: the table's column mapping, roles and missing codes, and the answers about its codes.
        source: the software and layer behind the strain, for rows that do not state one.

    Raises:
        InputError: the table repeats training rows or lacks most predictors, or a doubt is unanswered.
    """

    def __init__(
        self,
        screener: Screener,
        table: pd.DataFrame,
        outcome: str,
        *,
        positive: str | None = None,
        choices: MappingChoices | None = None,
        source: str | None = None,
    ) -> None:
        card, self._hash = screener.card, table_hash(table)
        if self._hash in (card.data_sha256, *card.recalibrated_on):
            raise InputError(
                "The model was trained on this table, or recalibrated on it. Give it other patients."
            )
        self._cohort = cohort = ExternalCohort.read(table, card.inputs, outcome, positive, choices)
        if seen := _rows_seen_in_training(screener, cohort.encoded.values):
            raise InputError(
                f"The model was trained on at least {seen} of these rows, to judge by their values. "
                "Remove them."
            )
        self._screener, self._outcome = screener, outcome
        self._simulated = card.simulated or is_simulated(table)
        self._source_notes = cohort.source_notes(card.sources, source)
        self._prediction = screener.stack.predict(cohort.encoded.values)

    def validate(
        self, *, subgroups: Sequence[str] | None = None, prevalence: float | None = None
    ) -> ExternalValidation:
        """Judge the model as it is.

        Args:
            subgroups: columns to report by. None takes sex, age, diabetes and the centre.
            prevalence: the one at which predictive values are stated. None takes the table's own.

        Raises:
            InputError: the model declines nearly every row of one outcome.
        """
        check_prevalence(prevalence)
        screener, cohort, probability = self._screener, self._cohort, self._prediction.probability
        named = [find_column(cohort.table, name) for name in subgroups or ()]
        scores = self._scores(probability, probability >= screener.stack.threshold)
        report = cohort.report(screener, scores, self._accepted, prevalence=prevalence, subgroups=named)
        return ExternalValidation(
            outcome=self._outcome,
            positive=cohort.positive,
            threshold=screener.card.threshold,
            report=report,
            notes=(*worth(report), *cautions(report), *cohort.notes, *self._source_notes),
            simulated=self._simulated,
        )

    def recalibrate(self) -> Screener:
        """The same model with the intercept, slope and threshold that suit these patients.

        Its report is of them, each fifth scored by the recalibration that the other four give.

        Raises:
            InputError: their strain has another source, or too few have one of the outcomes.
        """
        screener, card, cohort = self._screener, self._screener.card, self._cohort
        if self._source_notes:
            raise InputError(
                f"Recalibration needs the model's own source of strain: {' or '.join(card.sources)}."
            )
        accepted, log_odds, y = self._accepted, self._prediction.log_odds, cohort.y
        if (fewer := min(count_patients(y[accepted], cohort.patients[accepted]))) < MIN_TO_RECALIBRATE:
            raise InputError(
                f"Recalibration needs {MIN_TO_RECALIBRATE} patients of each outcome, and one has {fewer}."
            )
        folds = assign_folds(y, cohort.patients, _FOLDS, np.random.default_rng(card.plan.seed))
        probability, referred = np.empty(len(y)), np.empty(len(y), bool)
        for fold in range(_FOLDS):
            fitted, held = accepted & (folds != fold), folds == fold
            stack = recalibrated(screener.stack, log_odds[fitted], y[fitted], card.plan.sensitivity)
            probability[held] = stack.predict(cohort.encoded.values[held]).probability
            referred[held] = probability[held] >= stack.threshold

        stack = recalibrated(screener.stack, log_odds[accepted], y[accepted], card.plan.sensitivity)
        report = cohort.report(
            screener,
            self._scores(probability, referred),
            accepted,
            method="an external table, recalibrated in five folds",
        )
        origin = (
            f"Recalibrated on {report.rows} rows of another table, whose prevalence and threshold it now has."
        )
        card = replace(
            card,
            threshold=stack.threshold,
            prevalence=report.prevalence,
            simulated=self._simulated,
            software_version=__version__,
            notes=(origin, *worth(report), *cautions(report), *on_sample_size(card), *cohort.notes),
            recalibrated_on=(*card.recalibrated_on, self._hash),
        )
        return replace(screener, stack=stack, card=card, report=report)

    @cached_property
    def _accepted(self) -> Bools:
        return self._cohort.accepted_by(self._screener)

    def _scores(self, probability: Floats, referred: Bools) -> Scores:
        members = expit(self._prediction.members)
        return Scores(probability[None], referred[None], members[None], np.zeros((1, len(probability))))


def _rows_seen_in_training(screener: Screener, values: Floats) -> int:
    """How many of the training rows that the model keeps are here again, or 0 if chance explains them."""
    committee = screener.stack.committees[0]
    kept = [each.predictor.rows for each in committee.members if isinstance(each.predictor, Neighbours)]
    if not kept:
        return 0
    here = np.concatenate([committee.preprocessor.transform(batch) for batch in in_batches(values)])
    own, new = (
        pd.util.hash_pandas_object(pd.DataFrame(z.round(5) + 0.0), index=False) for z in (*kept, here)
    )
    # A stranger equals a training row about as often as a training row equals another.
    expected = new.nunique() * own.duplicated(keep=False).mean()
    seen = int(new.drop_duplicates().isin(own).sum())
    return seen if seen > expected + 4 * np.sqrt(expected + len(new) / len(own)) else 0
