"""Numbers that stand for a gap, such as 999 and −99."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from echofuse.tables.mapping_types import Dialogue
from echofuse.tables.words import cell_key, level_name, split_words

_USUAL_CODE = re.compile(r"-(1|[789]+|9+[78]|9+\.9+)|(9{2,}|9{2,}[78]|8{2,}|7{2,}|9{2,}\.9+)")
_NEVER_ZERO = re.compile(
    r"chol\w*|[hl]dl|bmi|bsa|weight|height|(lv)?ef|[sd]?bp|trestbps|hr|pulse|creatinine?|ha?emoglobin|glucose"
)
_NOT_A_LEVEL = frozenset(
    {"change", "delta", "diff", "difference", "gain", "loss", "z", "score", "high", "low"}
)


def without_codes(column: pd.Series, codes: Iterable[str | float]) -> pd.Series:
    """The column with a gap in place of each of these values."""
    keys = {cell_key(code) for code in codes}
    if not keys:
        return column
    return column.mask(column.isin([value for value in column.dropna().unique() if cell_key(value) in keys]))


def find_codes(column: pd.Series, dialogue: Dialogue) -> tuple[str, ...]:
    """The usual codes that lie too far from a column's other values to be among them."""
    if not is_numeric_dtype(column) or column.dtype.kind == "b":
        return ()
    numbers = column.to_numpy(float, na_value=np.nan)
    numbers = numbers[np.isfinite(numbers)]
    distinct = np.unique(numbers).tolist()
    ends = dict.fromkeys(distinct[:3] + distinct[-3:])
    suspects = [value for value in ends if _USUAL_CODE.fullmatch(level_name(value))]
    rest = numbers[~np.isin(numbers, suspects)]
    if len(distinct) - len(suspects) < 2:
        return ()
    codes = [value for value in suspects if _stands_apart(value, rest, int((numbers == value).sum()))]
    rest = numbers[~np.isin(numbers, codes)]
    if _nine_ends_a_short_scale(rest):
        codes.append(9.0)
    if _zero_is_a_gap(str(column.name), rest, dialogue):
        codes.append(0.0)
    return tuple(map(level_name, codes))


def _stands_apart(code: float, rest: np.ndarray, times: int) -> bool:
    low, first, third, high = np.percentile(rest, [0, 25, 75, 100])
    distance, is_scale = max(low - code, code - high), len(np.unique(rest)) > 5
    if code < 0 <= low and (code <= -7 or (is_scale and distance > third - first)):
        return True  # the only negative number of a quantity that has none
    # A long tail reaches one far value now and then, but not the same one again and again.
    return bool(distance > high - low or (is_scale and times >= 3 and distance > third - first))


def _nine_ends_a_short_scale(numbers: np.ndarray) -> bool:
    grades = set(np.unique(numbers)[:7].tolist())
    scales = ({*range(start, stop), 9} for start in (0, 1) for stop in range(start + 2, 5))
    return grades in scales and bool((numbers == 9).mean() < 0.25)


def _zero_is_a_gap(name: str, numbers: np.ndarray, dialogue: Dialogue) -> bool:
    """Zero is certain only for what no living patient lacks. A stenosis or a dose may truly be nil."""
    rest = numbers[numbers != 0]
    if len(rest) == len(numbers) or len(np.unique(rest)) <= 10:
        return False
    low, first, third = np.percentile(rest, [0, 25, 75])
    if low <= third - first:
        return False
    words = set(split_words(name))
    if any(map(_NEVER_ZERO.fullmatch, words)) and not words & _NOT_A_LEVEL:
        return True
    doubt = f'Column "{name}" is 0 in {len(numbers) - len(rest)} rows, and otherwise at least {low:g}.'
    answer = dialogue.ask(f"zero:{name}", f"{doubt} What does 0 mean?", ("missing", "zero"), required=False)
    if answer is None:
        dialogue.note(f"{doubt} If 0 means missing, give it as the column's missing code.")
    return answer == "missing"
