"""Each column's role, judged by its name and its content. Every analysis takes its roles from here."""

from collections.abc import Mapping
from typing import get_args

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from echofuse.base.errors import InputError
from echofuse.tables.keys import as_witnesses, ties_rows
from echofuse.tables.mapping_types import Role
from echofuse.tables.redcap import form_statuses
from echofuse.tables.role_names import PATIENT_KEY, RECORD_KEYS, role_by_name
from echofuse.tables.spellings import is_recognised
from echofuse.tables.values.dates import looks_like_dates
from echofuse.tables.words import NO, YES, cell_key, squash

_MANY = 20
"""Fewer rows or different values than this prove nothing by their content."""
_MOST_VISITS = 12
_SINGLE_ROLES: tuple[Role, ...] = ("patient", "centre")


def find_roles(table: pd.DataFrame, chosen: Mapping[str, Role] | None = None) -> dict[str, Role]:
    """A role for every column. Those `chosen` stand, and at most one column is the patient or the centre."""
    chosen = {name: role for name, role in (chosen or {}).items() if name in table.columns}
    if strangers := set(chosen.values()) - set(get_args(Role)):
        raise InputError(f'"{min(strangers)}" is no role. Choose from: {", ".join(get_args(Role))}.')
    for role in _SINGLE_ROLES:
        if list(chosen.values()).count(role) > 1:
            raise InputError(f"Only one column can be the {role}.")

    settled: dict[str, Role] = dict.fromkeys(form_statuses(table.columns), "visit")
    settled |= chosen
    roles = {name: settled.get(name) or _own_role(name, table[name]) for name in table.columns}
    centres = sorted((name for name in roles if roles[name] == "centre"), key=lambda name: name not in chosen)
    roles |= dict.fromkeys(centres[1:], "identifier")
    free = [name for name in roles if name not in chosen]
    if patient := with_role(roles, "patient") or _patient_key(table, {name: roles[name] for name in free}):
        roles[patient] = "patient"
        visits = _visit_columns(table, patient, [name for name in free if roles[name] == "feature"])
        roles |= dict.fromkeys(visits, "visit")
    return roles


def with_role(roles: Mapping[str, Role], role: Role) -> str | None:
    """The first column that has this role."""
    return next((name for name, own in roles.items() if own == role), None)


def _own_role(name: str, column: pd.Series) -> Role:
    if column.dtype.kind in "mM":
        return "date"
    filled, named = column.dropna(), role_by_name(name)
    distinct = filled.unique()
    if len(distinct) == 2 and _only_a_flag(name, named, {cell_key(value) for value in distinct}, len(filled)):
        return "feature"
    if named == "centre" and len(distinct) >= max(_MANY, len(filled) / 2):
        return "identifier"
    if named or not len(distinct) or is_recognised(name):
        return named or "feature"
    if is_numeric_dtype(column):
        return _role_of_numbers(filled.to_numpy(float), len(distinct))
    if looks_like_dates([str(value) for value in distinct]):
        return "date"
    is_measurement = pd.to_numeric(pd.Series(distinct[:1000]), errors="coerce").notna().mean() > 0.9
    return "identifier" if len(distinct) >= max(_MANY, len(filled) / 10) and not is_measurement else "feature"


def _only_a_flag(name: str, named: Role | None, values: set[str], rows: int) -> bool:
    """As "patient" with 1 and 0 for patients and controls, or "hospital" with yes and no."""
    if named in ("centre", "visit"):
        return values <= (YES | NO) - {"0", "1"}
    is_bare_word = squash(name) in ("patient", "subject", "participant", "person")
    return named != "outcome" and rows >= _MANY and (is_bare_word or values <= YES | NO)


def _role_of_numbers(numbers: np.ndarray, distinct: int) -> Role:
    if not _are_whole(numbers):
        return "feature"
    low, high, rows = numbers.min(), numbers.max(), len(numbers)
    if low > 1900_00_00 and high < 2100_00_00:
        days = pd.to_datetime(np.unique(numbers).astype(int).astype(str), format="%Y%m%d", errors="coerce")
        if not days.hasnans:
            return "date"
    counts_rows = rows >= _MANY and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    # Whole numbers packed this closely would repeat if they were measurements.
    is_serial = distinct == rows >= 50 and high - low < rows**2 / 20
    is_long = distinct >= _MANY and low >= 10**7 and not _are_rounded(numbers)
    return "identifier" if counts_rows or is_serial or is_long else "feature"


def _patient_key(table: pd.DataFrame, roles: Mapping[str, Role]) -> str | None:
    """A column named for the patient; else one that ties rows together; else one named for the record."""
    labels = [name for name, role in roles.items() if role == "identifier" and table[name].notna().any()]
    if named := next((name for name in labels if PATIENT_KEY.fullmatch(squash(name))), None):
        return named
    records = [name for pattern in RECORD_KEYS for name in labels if pattern.fullmatch(squash(name))]
    others = [
        name
        for name, role in roles.items()
        if role in ("identifier", "feature") and name not in records and not is_recognised(name)
    ]
    for name in (*records, *others):
        sizes = table[name].value_counts().to_numpy()
        repeats = len(sizes) <= 0.9 * sizes.sum()
        if repeats and (name in records or _holds_keys(table, name, sizes, roles[name] == "identifier")):
            return name
    return next(iter(records), None)


def _holds_keys(table: pd.DataFrame, name: str, sizes: np.ndarray, is_label: bool) -> bool:
    """Whether a column whose name does not say so, and whose values come `sizes` times, numbers patients."""
    if len(sizes) < _MANY or np.median(sizes) > _MOST_VISITS:
        return False  # a doctor, a ward or a grade
    column = table[name]
    if is_numeric_dtype(column):
        numbers = column.dropna().to_numpy(float)
        if not _are_whole(numbers):
            return False
        span = np.ptp(numbers)
        # A measurement has no repeats where it has room to spare, nor as many of every value.
        is_sparse = numbers.min() >= 1000 and span >= 50 * len(sizes) and not _are_rounded(numbers)
        is_dense = len(sizes) >= 0.8 * span
        is_regular = is_dense and sizes[0] > 1 and (sizes == sizes[0]).mean() >= 0.9
        if (is_sparse or is_regular) and role_by_name(name) is None:
            return True
        is_label |= is_dense
    return is_label and ties_rows(pd.factorize(column, sort=True)[0], as_witnesses(table.drop(columns=name)))


def _visit_columns(table: pd.DataFrame, patient: str, candidates: list[str]) -> list[str]:
    """Columns of a few values, of which no patient has one twice."""
    if table[patient].dropna().duplicated().sum() < _MANY:
        return []
    most = 2 * table[patient].value_counts().max()
    return [
        name
        for name in candidates
        if table[name].nunique() <= min(most, _MOST_VISITS)
        and table[name].notna().all()
        and not is_recognised(name)
        and not table.duplicated([patient, name]).any()
    ][:1]


def _are_whole(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers % 1 == 0).all())


def _are_rounded(numbers: np.ndarray) -> bool:
    return bool((numbers % 10 == 0).mean() > 0.5)
