"""Screen patients with a trained model, and explain each result. No solver is imported here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from echofuse.base.arrays import Bools, Floats
from echofuse.base.errors import InputError
from echofuse.screening.data.inputs import Encoded, encode, is_filled, strain_sources, table_hash
from echofuse.screening.data.new_tables import standardise_for
from echofuse.screening.data.preprocessing import first_columns
from echofuse.screening.model.declining import reasons_to_decline
from echofuse.screening.model.predictors import expit
from echofuse.screening.model.stack import Screener, by_input
from echofuse.screening.model.uncertainty import probability_intervals, read_uncertainties, too_unsure
from echofuse.screening.results import Driver, Imputed, Input, Screening
from echofuse.tables.mapping_types import MappingChoices
from echofuse.tables.roles import with_role
from echofuse.tables.summary import simulated_rows
from echofuse.tables.words import level_name, squash

MAX_ROWS = 50_000
ROWS_IN_FULL = 100
DRIVERS_IN_BRIEF = 5
_ROWS_PER_STEP = 1024
_INTERVALS_SHARE = 0.9  # of the time, where rows have uncertainties


def screen(
    screener: Screener,
    table: pd.DataFrame,
    *,
    choices: MappingChoices | None = None,
    source: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> tuple[Screening, ...]:
    """Screen each row of a table, and explain each result.

    Args:
        screener: from `train`, or from a model file.
        table: up to 50,000 rows, in any of the spellings and units that `standardise` reads.
        choices: the table's column mapping, with the answers to any questions about it.
        source: the software and layer behind the strain, for rows that do not state one.
        progress: called with the fraction done.

    Returns:
        A result for each row, in order. A row counts as simulated only if it says so. Columns such as
        `pss_9_uncertainty` give a row an `interval`, and have it declined if that is too wide.

    Raises:
        InputError: the table has none of the model's columns, or a doubt about its values is unanswered.
    """
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"A table to screen needs from 1 to {MAX_ROWS:,} rows.")
    card, index = screener.card, table.index
    ask_codes = any(item.bare_codes for item in card.inputs) and table_hash(table) != card.data_sha256
    table, mapping = standardise_for(table, card.inputs, choices, ask_codes=ask_codes)
    patient = with_role(choices.roles, "patient") if choices else None
    patient = patient or (card.patient_column if card.patient_column in table.columns else None)
    patient = patient or with_role(mapping.roles, "patient")
    labels: list[str | None] = [None] * len(table)
    if index.name is not None and len(index) == len(table):
        labels = list(map(level_name, index))
    if patient:
        cells = zip(table[patient].tolist(), is_filled(table[patient]), strict=True)
        labels = [level_name(cell) if filled else None for cell, filled in cells]
    simulated = simulated_rows(table).to_numpy(bool)

    encoded, sources = encode(table, screener.card.inputs), strain_sources(table, source)
    if len(encoded.absent) == len(screener.card.inputs):
        raise InputError(
            f"The table has none of the model's columns, such as {', '.join(encoded.absent[:5])}."
        )
    report = progress or (lambda done: None)
    results = _screen(screener, encoded, labels, sources, simulated, read_uncertainties(table), report)
    return tuple(
        replace(result, index=label if isinstance(label, int) else level_name(label))
        for result, label in zip(results, table.index.tolist(), strict=True)
    )


def screen_patient(
    screener: Screener,
    values: Mapping[str, float | str | None],
    *,
    source: str | None = None,
    simulated: bool = False,
    uncertainties: Mapping[str, float] | None = None,
) -> Screening:
    """Screen one patient from values by input name, in the inputs' own units. They may be text.

    `uncertainties` holds half the 90% interval of strain features, by name.
    """
    known = {squash(item.name) for item in screener.card.inputs}
    if strangers := [name for name in values if squash(name) not in known]:
        raise InputError(f'The model has no input named "{strangers[0]}".')
    table = pd.DataFrame([dict(values)], index=[0], dtype=object)
    encoded, sources = encode(table, screener.card.inputs), strain_sources(table, source)
    unsure = [uncertainties or {}]
    return _screen(screener, encoded, [None], sources, np.array([simulated]), unsure, lambda done: None)[0]


def _screen(
    screener: Screener,
    encoded: Encoded,
    labels: list[str | None],
    sources: list[str],
    simulated: Bools,
    uncertainties: Sequence[Mapping[str, float]],
    progress: Callable[[float], None],
) -> tuple[Screening, ...]:
    reasons = reasons_to_decline(screener, encoded, sources, simulated)
    fit, share = np.array([not why for why in reasons]), _INTERVALS_SHARE * any(uncertainties)
    intervals = probability_intervals(
        screener, encoded.values, uncertainties, fit, lambda done: progress(share * done)
    )
    for row, interval in intervals.items():
        reasons[row] += filter(None, [too_unsure(interval, screener.stack.threshold)])
    accepted = np.flatnonzero([not why for why in reasons])
    findings: dict[int, dict[str, Any]] = {}
    for start in range(0, len(accepted), _ROWS_PER_STEP):
        rows = accepted[start : start + _ROWS_PER_STEP]
        found = _findings(screener, encoded.values[rows], encoded.missing[rows], len(reasons) <= ROWS_IN_FULL)
        findings.update(zip(rows.tolist(), found, strict=True))
        progress(share + (1 - share) * len(findings) / len(accepted))
    return tuple(
        Screening(
            row=row + 1,
            patient=labels[row],
            reasons=tuple(why),
            simulated=bool(simulated[row]),
            interval=None if why else intervals.get(row),
            **findings.get(row, {"verdict": "declined"}),
        )
        for row, why in enumerate(reasons)
    )


def _findings(screener: Screener, values: Floats, missing: Bools, in_full: bool) -> Iterator[dict[str, Any]]:
    """The fields of each accepted row's Screening."""
    stack, inputs = screener.stack, screener.card.inputs
    prediction, parts = stack.explain(values)
    parts, baseline = by_input(parts, inputs), float(expit(stack.baseline))
    strongest = np.argsort(-np.abs(parts), axis=1)[:, : None if in_full else DRIVERS_IN_BRIEF].tolist()

    numbers = sorted({item.segment for item in inputs if item.segment})
    in_segment = np.array([[item.segment == number for number in numbers] for item in inputs], float)
    by_segment, measured = (parts @ in_segment).round(4).tolist(), (~missing @ in_segment).tolist()

    names, members = list(stack.member_weights), expit(prediction.members).tolist()
    completed = np.split(stack.preprocessor.completed(values), first_columns(inputs)[1:], axis=1)
    for row, probability in enumerate(prediction.probability.tolist()):
        gaps = missing[row].nonzero()[0].tolist()
        shown = {index: _show(inputs[index], completed[index][row]) for index in (*strongest[row], *gaps)}
        yield {
            "verdict": "above threshold" if probability >= stack.threshold else "below threshold",
            "probability": probability,
            "spread": (min(members[row]), max(members[row])),
            "members": dict(zip(names, members[row], strict=True)) if in_full else {},
            "baseline": baseline,
            "drivers": tuple(
                Driver(inputs[i].name, inputs[i].label, shown[i], float(parts[row, i]), i in gaps)
                for i in strongest[row]
            ),
            "segments": dict(compress(zip(numbers, by_segment[row], strict=True), measured[row])),
            "imputed": tuple(Imputed(inputs[i].name, inputs[i].label, shown[i]) for i in gaps),
        }


def _show(item: Input, columns: Floats) -> str:
    """An input's value in words, from its encoded columns."""
    if item.kind == "category":
        return item.levels[int(columns.argmax())]
    value = float(columns[0])
    if item.kind == "number":
        return item.show(value)
    return item.levels[round(value)] if value in (0, 1) else f"{item.levels[1]} with chance {value:.0%}"
