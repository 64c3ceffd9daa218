"""Agreement between two columns of a table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from echofuse.agreement.results import Agreement, Categories
from echofuse.agreement.statistics import cohens_kappa, intraclass_correlations, limits_of_agreement
from echofuse.base.arrays import Floats, Ints
from echofuse.base.errors import InputError
from echofuse.tables.clean import clean
from echofuse.tables.mapping_types import MappingChoices
from echofuse.tables.select import find_column
from echofuse.tables.summary import is_simulated
from echofuse.tables.words import NO, UNKNOWN, YES, cell_key, level_name

FEWEST_PATIENTS = 3
MOST_CATEGORIES = 20
_MOST_GRADES = 5


def measure_agreement(
    table: pd.DataFrame,
    first: str,
    second: str,
    *,
    patient: str | None = None,
    cutoff: float | None = None,
    choices: MappingChoices | None = None,
) -> Agreement:
    """Compare two measurements of the same thing, one pair a row.

    Numbers give limits of agreement and intraclass correlations. Text gives kappa, and so do up to five whole
    numbers, such as grades. Rows that lack a value are dropped.

    Args:
        table: a row for each pair.
        first, second: the two columns, in one unit, which is also that of the limits.
        patient: the column that tells which rows are one patient's. One such as `patient_id` is found anyway.
        cutoff: with it, kappa says how well numbers agree on being above it.
        choices: the table's roles and missing codes.

    Raises:
        InputError: too few patients have both values, or the columns hold neither numbers nor categories.
    """
    first, second = find_column(table, first), find_column(table, second)
    if first == second:
        raise InputError("Choose two different columns.")
    choices = choices or MappingChoices()
    # A conversion that only one of the two names invites would set equal columns apart.
    unconverted = replace(choices, columns=dict.fromkeys((first, second)) | choices.columns)
    cleaned = clean(table, unconverted, {"patient": patient})
    table, patient = cleaned.frame, cleaned.patient
    pairs = _as_pairs(table[[first, second]].reset_index(drop=True)).dropna()
    # A row that names no patient is taken for a patient of its own.
    codes = pd.factorize(table[patient])[0][pairs.index] if patient else np.full(len(pairs), -1)
    patients = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    if (count := len(set(patients))) < FEWEST_PATIENTS:
        raise InputError(
            f"Agreement needs both values from {FEWEST_PATIENTS} patients or more, and there are {count}."
        )

    values = pairs.to_numpy(float) if is_numeric_dtype(pairs[first]) else None
    if values is None and cutoff is not None:
        raise InputError("A cut-off applies to numbers, and these columns hold categories.")
    notes = cleaned.notes([cleaned.find(first), cleaned.find(second)])
    if values is not None and _opposite_signs(values):
        # Strain is as often typed without its minus sign as with it.
        values = values * -np.sign(np.median(values, axis=0))
        notes.append("One column lacks the other's minus signs, so its values were negated.")
    labels = pairs.to_numpy(str) if values is None else _labels(values, cutoff)
    categories = None if labels is None else _categories(labels, patients)
    icc, consistency = (None, None) if values is None else intraclass_correlations(values, patients)

    if count < len(pairs):
        notes.append(f"{len(pairs):,} pairs come from {count:,} patients. The intervals allow for that.")
    if values is not None and icc is None:
        notes.append("The values vary too little to give an intraclass correlation.")
    if categories and (categories.kappa is None or categories.kappa.low == categories.kappa.high):
        notes.append("There are too few disagreements or categories to say how uncertain kappa is.")
    return Agreement(
        names=(first, second),
        pairs=len(pairs),
        patients=count,
        dropped_rows=len(table) - len(pairs),
        values=values,
        limits=None if values is None else limits_of_agreement(values[:, 0] - values[:, 1], patients),
        icc=icc,
        icc_consistency=consistency,
        categories=categories,
        notes=tuple(notes),
        simulated=is_simulated(table),
    )


def _as_pairs(columns: pd.DataFrame) -> pd.DataFrame:
    """Both columns as numbers, or both as categories in one spelling."""
    if all(is_numeric_dtype(kind) and not is_bool_dtype(kind) for kind in columns.dtypes):
        return columns.astype(float).replace([np.inf, -np.inf], np.nan)
    keys = columns.astype(object).map(cell_key, na_action="ignore")
    keys = keys.mask(keys.isin(UNKNOWN))
    if (keys.isin(YES | NO) | keys.isna()).all(axis=None):
        return keys.map(lambda key: "yes" if key in YES else "no", na_action="ignore")
    return keys


def _labels(values: Floats, cutoff: float | None) -> np.ndarray | None:
    if cutoff is not None:
        return np.where(values > cutoff, f"above {cutoff:g}", f"{cutoff:g} or below")
    are_grades = (values == values.round()).all() and len(np.unique(values)) <= _MOST_GRADES
    return np.vectorize(level_name)(values) if are_grades else None


def _categories(labels: np.ndarray, patients: Ints) -> Categories:
    levels, codes = np.unique(labels, return_inverse=True)
    if len(levels) > MOST_CATEGORIES:
        raise InputError(
            f"The columns do not both hold numbers, and have more than {MOST_CATEGORIES} categories."
        )
    first, second = codes.T
    counts = np.zeros((len(levels), len(levels)), int)
    np.add.at(counts, (first, second), 1)
    return Categories(
        tuple(levels.tolist()), tuple(map(tuple, counts.tolist())), cohens_kappa(first, second, patients)
    )


def _opposite_signs(values: Floats) -> bool:
    """Whether one column is negative and the other positive, at much the same size."""
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0)
    return bool(low.max() > 0 > high.min() and np.abs(middle).max() < 2 * np.abs(middle).min())
