"""From a table's columns to numbers. Nothing here looks at the outcome."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from echofuse.base.arrays import Bools, Floats
from echofuse.domain.features import FEATURES, SOURCE_COLUMN
from echofuse.screening.results import Input
from echofuse.tables.values.missing import without_codes
from echofuse.tables.values.numbers import to_float
from echofuse.tables.words import BLANKS, NO, YES, level_key, level_name, squash


@dataclass(frozen=True)
class Encoded:
    """`values` has a column for each number, flag and category level, with NaN for gaps.

    `missing` and `unreadable` are [row, input]; an unreadable cell is missing too. `absent` names the inputs
    that the table has no column for.
    """

    values: Floats
    missing: Bools
    unreadable: Bools
    absent: tuple[str, ...]


def describe_input(name: str, column: pd.Series) -> Input:
    feature = FEATURES.get(name.casefold())
    label = feature.label if feature else name
    if not is_numeric_dtype(column):
        spellings = {level_key(value): level_name(value).strip() for value in column.dropna().unique()}
        levels = {key: spellings[key] for key in sorted(spellings) if key not in BLANKS}
        if levels.keys() <= YES | NO and levels.keys() & YES and levels.keys() & NO:
            return Input(name, label, "flag", levels=("no", "yes"))
        return Input(name, label, "flag" if len(levels) == 2 else "category", levels=tuple(levels.values()))
    numbers = read_numbers(column)
    numbers = numbers[~np.isnan(numbers)]
    block = feature.block if feature else None
    if np.isin(numbers, (0, 1)).all():
        return Input(name, label, "flag", levels=(feature and feature.levels) or ("0", "1"), block=block)
    unit, segment = (feature.unit, feature.segment) if feature else ("", None)
    return Input(name, label, "number", unit, (), float(numbers.min()), float(numbers.max()), block, segment)


def read_numbers(column: pd.Series) -> Floats:
    """NaN wherever a cell is no finite number."""
    if not is_numeric_dtype(column):
        codes, distinct = pd.factorize(column)
        parsed = [value if isinstance(value, bool | float) else to_float(str(value)) for value in distinct]
        column = pd.Series(np.array([*parsed, None], float)[codes])
    numbers = column.to_numpy(float, na_value=np.nan)
    return np.where(np.abs(numbers) < 1e100, numbers, np.nan)


def is_filled(column: pd.Series) -> Bools:
    if is_numeric_dtype(column):
        return column.notna().to_numpy()
    codes, distinct = pd.factorize(column)
    return np.array([*(level_key(value) not in BLANKS for value in distinct.tolist()), False])[codes]


def encode(table: pd.DataFrame, inputs: Sequence[Input]) -> Encoded:
    """Read the inputs from a table whose column names may differ from theirs in case and spacing."""
    names = {item.name for item in inputs}
    respelt = {squash(str(name)): name for name in table.columns if name not in names}
    parts, unreadable, absent = [], [], []
    for item in inputs:
        name = item.name if item.name in table.columns else respelt.get(squash(item.name))
        if name is None:
            absent.append(item.name)
        column = pd.Series(np.full(len(table), np.nan)) if name is None else table[name]
        column = without_codes(column, item.missing_codes)
        parts.append(read_numbers(column)[:, None] if item.kind == "number" else _levels(column, item))
        unreadable.append(is_filled(column) & np.isnan(parts[-1][:, 0]))
    missing = np.column_stack([np.isnan(part[:, 0]) for part in parts])
    return Encoded(np.hstack(parts), missing, np.column_stack(unreadable), tuple(absent))


def strain_sources(table: pd.DataFrame, stated: str | None) -> list[str]:
    """Where each row's strain came from, or "". The table's own word counts before the `stated` one."""
    fallback = level_key(stated or "")
    if SOURCE_COLUMN not in table.columns:
        return [fallback] * len(table)
    codes, distinct = pd.factorize(table[SOURCE_COLUMN])
    sources = [*(fallback if key in BLANKS else key for key in map(level_key, distinct)), fallback]
    return [sources[code] for code in codes]


def _levels(column: pd.Series, item: Input) -> Floats:
    index = {level_key(level): position for position, level in enumerate(item.levels)}
    if item.levels in (("no", "yes"), ("0", "1")):
        index |= dict.fromkeys(NO, 0) | dict.fromkeys(YES, 1)
    elif item.levels == FEATURES["sex"].levels and item.block:
        index |= {"0": 0, "f": 0, "1": 1, "m": 1}
    codes, distinct = pd.factorize(column)
    positions = np.array([*(index.get(level_key(value), -1) for value in distinct), -1])[codes]
    indicators = np.vstack([np.eye(len(item.levels)), np.full(len(item.levels), np.nan)])[positions]
    return indicators[:, 1:] if item.kind == "flag" else indicators


def table_hash(table: pd.DataFrame) -> str:
    """SHA-256 of the table as CSV, so the same values hash alike whatever file they came in."""
    table = table.copy(deep=False)
    for index in np.flatnonzero(table.dtypes == np.float64).tolist():
        # The same text as `float_format` gives, several times sooner.
        codes, bits = pd.factorize(table.iloc[:, index].to_numpy().view(np.int64))  # 0 and −0 stay apart
        texts = [f"{value:.12g}" if value == value else "" for value in bits.view(float).tolist()]
        table.isetitem(index, np.array(texts, object)[codes])
    return hashlib.sha256(
        table.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()
    ).hexdigest()
