"""A cohort that had no part in a model: its rows as the model reads them, and the report on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.base.errors import InputError
from echofuse.screening.data.inputs import Encoded, encode, strain_sources
from echofuse.screening.data.new_tables import standardise_for
from echofuse.screening.data.preprocessing import owners
from echofuse.screening.data.subgroups import subgroup_levels, usual_subgroups
from echofuse.screening.model.declining import unfit_rows
from echofuse.screening.model.stack import Model
from echofuse.screening.model.uncertainty import probability_intervals, read_uncertainties, too_unsure
from echofuse.screening.report import Intake, Shift, ValidationReport
from echofuse.screening.results import Input
from echofuse.screening.validation.metrics import Truth
from echofuse.screening.validation.remarks import unlike_training
from echofuse.screening.validation.reporting import Scores, build_report
from echofuse.tables.mapping_types import MappingChoices, Role
from echofuse.tables.patients.folds import count_patients
from echofuse.tables.patients.numbering import number_centres, number_patients, patient_labels
from echofuse.tables.roles import with_role
from echofuse.tables.select import binary_outcome, find_column

MAX_ROWS = 200_000
_FEWEST_OF_A_CLASS = 2


@dataclass(frozen=True)
class ExternalCohort:
    """The rows of a table that have an outcome, read as a model's own were."""

    table: pd.DataFrame
    roles: dict[str, Role]
    positive: str
    y: Floats
    encoded: Encoded
    patients: Ints
    notes: tuple[str, ...]
    intake: Intake

    @classmethod
    def read(
        cls,
        uploaded: pd.DataFrame,
        inputs: Sequence[Input],
        outcome: str,
        positive: str | None,
        choices: MappingChoices | None,
    ) -> ExternalCohort:
        if len(uploaded) > MAX_ROWS:
            raise InputError(f"An external table takes up to {MAX_ROWS:,} rows.")
        uploaded, choices = uploaded.rename(columns=str), choices or MappingChoices()
        outcome = find_column(uploaded, outcome)
        choices = replace(choices, columns=choices.columns | {outcome: None})
        table, mapping = standardise_for(uploaded, inputs, choices)
        labels = binary_outcome(table[mapping.standard_name(outcome)], positive)
        known = ~np.isnan(labels.diseased)
        table, y = table[known].reset_index(drop=True), labels.diseased[known]
        encoded = encode(table, inputs)
        if 2 * len(encoded.absent) > len(inputs):
            raise InputError(
                f"The external table lacks most predictors, such as {', '.join(encoded.absent[:5])}."
            )

        notes = list(mapping.notes)
        if not known.all():
            notes.append(f"External rows without an outcome were skipped: {(~known).sum()}.")
        if encoded.absent:
            notes.append(f"The external table lacks these, which were imputed: {', '.join(encoded.absent)}.")
        patients = number_patients(patient_labels(table, mapping.roles, y), encoded.values, y)
        intake = Intake(len(known), len(known) - len(y), len(np.unique(patients)))
        return cls(table, mapping.roles, labels.positive, y, encoded, patients, tuple(notes), intake)

    def source_notes(self, sources: Sequence[str], stated: str | None) -> list[str]:
        differs = sources and set(strain_sources(self.table, stated)) - set(sources)
        return ["The external strain is from another source, or an unstated one."] if differs else []

    def accepted_by(self, model: Model) -> Bools:
        """The rows that `screen` would answer for, given the model's own source of strain."""
        accepted = ~unfit_rows(model, self.encoded)
        intervals = probability_intervals(
            model, self.encoded.values, read_uncertainties(self.table), accepted
        )
        for row, interval in intervals.items():
            accepted[row] = not too_unsure(interval, model.stack.threshold)
        if min(count_patients(self.y[accepted], self.patients[accepted])) < _FEWEST_OF_A_CLASS:
            raise InputError(
                f"The model declines {(~accepted).sum()} of {len(accepted)} external rows, which leaves too "
                f"few of one outcome. {unlike_training(_shifts(model, self.encoded)) or ''}".strip()
            )
        return accepted

    def report(
        self,
        model: Model,
        scores: Scores,
        accepted: Bools,
        *,
        method: str = "an external table",
        prevalence: float | None = None,
        subgroups: Sequence[str] | None = None,
        risk_factors: Sequence[str] = (),
    ) -> ValidationReport:
        """The report on the `accepted` rows, from the scores of all."""
        centre = with_role(self.roles, "centre")
        truth = Truth(self.y, self.patients, centres=number_centres(self.table, centre))[accepted]
        names = subgroups or usual_subgroups(self.table, model.card.inputs, centre)
        report = build_report(
            method,
            scores[accepted],
            truth,
            member_weights=model.stack.member_weights,
            prevalence=float(truth.y.mean()) if prevalence is None else prevalence,
            subgroups=subgroup_levels(
                self.table, [name for name in names if name in self.table], centre, accepted
            ),
            risk_factors=risk_factors,
        )
        return replace(
            report, declined=int((~accepted).sum()), shifts=_shifts(model, self.encoded), intake=self.intake
        )


def _shifts(model: Model, encoded: Encoded) -> tuple[Shift, ...]:
    """One for each input, the largest first. A category shows the level whose share moved most."""
    fitted, owner, values = model.stack.preprocessor, owners(model.card.inputs), pd.DataFrame(encoded.values)
    means, shifts = values.mean().to_numpy(), []
    for index, item in enumerate(model.card.inputs):
        columns = np.flatnonzero(owner == index)
        level = int(np.nan_to_num(np.abs(means - fitted.centre))[columns].argmax())
        at, is_number = columns[level], item.kind == "number"
        usual, missing = float(fitted.centre[at]), float(encoded.missing[:, index].mean())
        spread = fitted.scale[at] if is_number else max(usual * (1 - usual), 0.01) ** 0.5
        shifts.append(
            Shift(
                item.label if is_number else f"{item.label} ({item.levels[level + (item.kind == 'flag')]})",
                usual,
                None if missing == 1 else float(means[at]),
                None if missing == 1 else float((means[at] - usual) / spread),
                item.missing_share,
                missing,
                constant=is_number and values[at].nunique() == 1 and int(values[at].count()) >= 10,
            )
        )
    return tuple(sorted(shifts, key=lambda shift: -abs(shift.difference or 0)))
