"""Giving a column of cells its type: numbers, dates or text."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from echofuse.base.arrays import Floats, Ints
from echofuse.base.errors import InputError
from echofuse.tables.role_names import role_by_name
from echofuse.tables.values.dates import looks_like_dates, parse_dates
from echofuse.tables.values.numbers import Number, decimal_mark, parse_number
from echofuse.tables.words import UNKNOWN, squash

_REDCAP_GAP = r"nask|asku|navu|masked \(msk\)|(?-i:NI|[\w ]+ \((NI|NASK|ASKU|UNK|NA|NAVU?|INV)\))"
_BLANK = re.compile(
    rf"|n/?a|n\.a\.|nan|null|<na>|\?|--\.--|#(n/a|div/0!|value!|ref!|name\?|num!|null!)|{_REDCAP_GAP}", re.I
)
_NO_NUMBER = UNKNOWN | {"none", "-", "--", "–", "—", ".", "/", "nm", "nr", "ni", "nav", "msk", "inv"}
"""Gaps among numbers, though each may be a true value among words."""
_CHECKBOX = {"checked": 1.0, "unchecked": 0.0}
_NOT_PLAIN = re.compile(r"[^-+.\deE\n]", re.ASCII)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b\ufeff]")
_EXACT_DIGITS = 15
_LARGEST = 1e100  # so that no square or change of unit overflows
_DATE_SERIALS = (3_654, 73_051)  # 1910 to 2100


def clean(text: str) -> str:
    """Text without what cannot be seen: control codes, and spaces at the ends or in runs."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def is_gap(text: str) -> bool:
    """Whether a cleaned cell stands for a missing number."""
    return bool(_BLANK.fullmatch(text)) or squash(text) in _NO_NUMBER


def type_column(name: str, cells: Sequence[str], lines: Sequence[int], table_mark: str | None) -> pd.Series:
    """Type one column. `lines` place its cells in the file; `table_mark` is the table's decimal mark."""
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    values = None
    if not _are_labels(name, distinct.tolist()):
        values = _plain_numbers(distinct.tolist()) if table_mark != "," else None
        if values is None:
            values = _spelt_numbers(name, [clean(cell) for cell in distinct], codes, lines, table_mark)
    if values is not None:
        if (huge := np.abs(values) > _LARGEST).any():
            line = lines[int(huge[codes].argmax())]
            raise InputError(f'Row {line} of column "{name}" is too large to be a measurement.')
        return _dates_if_serial(name, pd.Series(values[codes]))

    texts = [clean(cell) for cell in distinct]
    filled = [text for text in texts if not is_gap(text)]
    if filled and all(squash(text) in _CHECKBOX for text in filled):
        return pd.Series(np.array([_CHECKBOX.get(squash(text), np.nan) for text in texts])[codes])
    if looks_like_dates(filled) and (dates := parse_dates(filled)) is not None:
        by_text = dict(zip(filled, dates, strict=True))
        return pd.Series(pd.DatetimeIndex([by_text.get(text, pd.NaT) for text in texts])[codes])
    return pd.Series(np.array(_one_spelling(texts, codes), dtype=object)[codes], dtype="str")


def _are_labels(name: str, cells: list[str]) -> bool:
    """Whether these are identifiers that a float would change, such as 007 or eighteen digits."""
    return role_by_name(name) == "identifier" and any(
        not re.fullmatch(rf"\s*((0|[1-9]\d{{0,{_EXACT_DIGITS - 1}}})(\.0*)?)?\s*", cell) for cell in cells
    )


def _plain_numbers(cells: list[str]) -> Floats | None:
    """The fast path, for numbers as programs write them."""
    if not _NOT_PLAIN.search("\n".join(cells)):
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in cells], dtype=float)
    return None


def _spelt_numbers(
    name: str, texts: list[str], codes: Ints, lines: Sequence[int], table_mark: str | None
) -> Floats | None:
    """The value of each distinct text, or None for a column of words."""
    numbers = [parse_number(text) for text in texts]
    is_number = np.array([number is not None for number in numbers])
    is_word = np.array([not number and not is_gap(text) for number, text in zip(numbers, texts, strict=True)])

    def refuse(culprits: Sequence[object], problem: str) -> InputError:
        line = lines[int(np.array(culprits, dtype=bool)[codes].argmax())]
        return InputError(f'Row {line} of column "{name}" {problem}')

    if is_word.any():
        # A few grades such as 1, 2, 3 and 3b are categories. Many different numbers are a measurement.
        if is_number.sum() > 6 and is_number[codes].sum() >= 4 * is_word[codes].sum():
            raise refuse(
                is_word.tolist(), "holds text among numbers. Enter a number there, or empty the cell."
            )
        return None
    if not is_number.any() and not all(map(_BLANK.fullmatch, texts)):
        return None

    units = list(dict.fromkeys(number.unit for number in numbers if number and number.unit))
    if len(units) > 1:
        raise refuse(
            [number and number.unit == units[1] for number in numbers],
            f"is in {units[1]}, and an earlier row in {units[0]}. Use one unit for the column.",
        )
    mark = decimal_mark(numbers) or table_mark
    doubtful = [n and n.is_ambiguous and "," in text for n, text in zip(numbers, texts, strict=True)]
    if mark is None and any(doubtful):
        raise refuse(doubtful, "has a comma that may mark decimals or thousands. Use a decimal point alone.")
    return np.array([_value(number, mark or ".") for number in numbers])


def _value(number: Number | None, mark: str) -> float:
    return number.by_mark.get(mark, next(iter(number.by_mark.values()))) if number else np.nan


def _dates_if_serial(name: str, numbers: pd.Series) -> pd.Series:
    """Restore dates that a spreadsheet saved as counts of days."""
    filled = numbers.dropna()
    if role_by_name(name) == "date" and len(filled) and filled.between(*_DATE_SERIALS).all():
        return pd.to_datetime(numbers, unit="D", origin=pd.Timestamp("1899-12-30")).dt.as_unit("us")
    return numbers


def _one_spelling(texts: list[str], codes: Ints) -> list[str | None]:
    """Spell "Male", "male" and "MALE." all in the commonest way."""
    keys = [unicodedata.normalize("NFKC", text).casefold().removesuffix(".") for text in texts]
    commonest: dict[str, str] = {}
    for index in np.argsort(-np.bincount(codes), kind="stable"):
        commonest.setdefault(keys[index], texts[index])
    return [None if _BLANK.fullmatch(text) else commonest[key] for text, key in zip(texts, keys, strict=True)]
