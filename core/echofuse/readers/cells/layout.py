"""Finding the table on a sheet: its header and its rows, without the titles, units and totals around them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from echofuse.base.errors import InputError
from echofuse.readers.cells.columns import clean, is_gap
from echofuse.readers.cells.limits import check_size
from echofuse.readers.cells.sheets import Sheet
from echofuse.tables.spellings import is_recognised
from echofuse.tables.values.numbers import UNIT, parse_number

_TOP_ROWS = 60
_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|{UNIT}|units?|-+|y/n|yes/no|m/f", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|std|min|max|count|summe|合计):?", re.I)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]
    """Where each row stands in the file, counted from 1."""


def find_table(sheet: Sheet) -> Layout:
    """Take the table out of a sheet. Columns without a header are named column_1, column_2 and so on."""
    numbered = [(line, row) for line, row in enumerate(sheet.rows, start=1) if _holds_cells(row)]
    if not numbered:
        raise InputError("The table is empty.")
    if sheet.is_bare and len(numbered) > 1:
        lines, rows = zip(*numbered[1:], strict=True)
        return Layout(_unique(sheet.rows[0]), list(zip(*rows, strict=True)), [line - 1 for line in lines])
    top = [[clean(cell) for cell in row] for _, row in numbered[:_TOP_ROWS]]
    if _lists_one_patient(top) and len(numbered) <= 2 * _TOP_ROWS:
        pairs = [(line, row) for line, row in numbered if len(row) > 1 and row[0].strip()]
        return Layout(
            _unique([clean(row[0]) for _, row in pairs]), [(row[1],) for _, row in pairs], [pairs[0][0]]
        )

    header, start = _find_header(top)
    repeated = numbered[start - 1][1] if start else None
    body = [(line, row) for line, row in numbered[start:] if row != repeated]
    while len(body) > 1 and _is_footer(body[-1], body[-2], len(header)):
        body.pop()
    if not body:
        raise InputError("The table has a header but no rows.")
    if sheet.separator:
        _check_widths(body, header)
    check_size(cells=len(body) * max(len(row) for _, row in body))

    cells = zip_longest(*(row for _, row in body), fillvalue="")
    columns = [
        (name or f"column_{place}", column or ("",) * len(body))
        for place, (name, column) in enumerate(zip_longest(header, cells), start=1)
        if name or "".join(column or ()).strip()
    ]
    if header and not header[0] and columns[0][0] == "column_1":
        columns[0] = ("unnamed", columns[0][1])  # the row labels of R and pandas
    return Layout(_unique([name for name, _ in columns]), [c for _, c in columns], [line for line, _ in body])


def _holds_cells(row: list[str]) -> bool:
    is_remark = len(row) == 1 and row[0].startswith(("# ", "```", "sep="))
    return any(map(str.strip, row)) and not is_remark


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _lists_one_patient(top: list[list[str]]) -> bool:
    """Whether features run down the first column, with their values beside them and at most a unit."""
    narrow = all(
        _filled(row[2:]) == 0 or all(map(_UNIT_CELL.fullmatch, filter(None, row[2:]))) for row in top
    )
    names = [row[0] for row in top if len(row) > 1]
    recognised = sum(map(is_recognised, names)) if narrow and len(set(names)) == len(names) else 0
    return recognised >= max(3, len(names) / 2)


def _find_header(top: list[list[str]]) -> tuple[list[str], int]:
    """The column names, and the index of the first row of data.

    The header is the row that puts the most different words above columns of numbers.
    """
    numbers = [{place for place, cell in enumerate(row) if parse_number(cell)} for row in top]
    words = [
        {place: cell for place, cell in enumerate(row) if place not in found and not is_gap(cell)}
        for row, found in zip(top, numbers, strict=True)
    ]
    number_counts = Counter(place for found in numbers[len(top) // 4 :] for place in found)
    word_counts = Counter(place for found in words[len(top) // 2 :] for place in found)
    numeric = {place for place, count in number_counts.items() if count >= word_counts[place]}
    is_data = [
        len(found & numeric) > len(text.keys() & numeric) for found, text in zip(numbers, words, strict=True)
    ]

    # A line of export details can hold a number too, so data starts where a run of such rows does.
    widest = max(map(_filled, top))
    first_data = next(
        (i for i in range(len(top)) if all(is_data[i : i + 2]) and (widest < 5 or _filled(top[i]) > 2)),
        len(top),
    )
    candidates = [i for i in range(first_data) if not (i and _is_units(top[i]))]
    scores = [
        (len({words[i][place] for place in numeric & words[i].keys()}), _filled(top[i])) for i in candidates
    ]
    if not candidates or (first_data < len(top) and max(score[1] for score in scores) == 1 < widest - 1):
        counts_up = top[first_data] == [str(n) for n in range(len(top[first_data]))] and widest > 2
        return (top[first_data], first_data + 1) if counts_up else ([], first_data)

    index = candidates[scores.index(max(scores))]
    header = top[index]
    if (
        index + 2 < len(top)
        and _filled(header) <= widest / 2 < _filled(top[index + 1])
        and _counts(top[index + 1])
    ):
        index += 1  # groups, above segment numbers
        header = _under_groups(header, top[index])
    elif index and _filled(top[index - 1]) > 1 and len(set(filter(None, header))) < _filled(header):
        header = _under_groups(top[index - 1], header)
    has_units = index + 1 < len(top) and _is_units(top[index + 1])
    return header, index + 1 + has_units


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    units = [cell for cell in cells if _UNIT_CELL.fullmatch(cell)]
    # A patient's row can hold "M", "Y" and "-", so one unit must be more than a letter.
    telling = any(len(cell) > 1 or cell == "%" for cell in units) or set(cells) == {"-"}
    return (
        telling and len(units) > len(cells) / 2 and not any(c not in units and parse_number(c) for c in cells)
    )


def _counts(row: list[str]) -> bool:
    return ",1,2,3,4," in f",{','.join(row)},"


def _under_groups(groups: list[str], names: list[str]) -> list[str]:
    """Prefix the names that need it with the group that spans them."""
    padded = groups + [""] * (len(names) - len(groups))
    spans: Iterable[str] = accumulate(padded, lambda last, group: group or last)
    counts = Counter(names)
    return [
        f"{span} {name}".strip() if name and (counts[name] > 1 or name.isdigit()) else name or group
        for span, group, name in zip_longest(spans, groups, names, fillvalue="")
    ]


def _is_footer(last: tuple[int, list[str]], previous: tuple[int, list[str]], width: int) -> bool:
    """Whether the last row is a total, or a note under the table."""
    (line, row), (previous_line, previous_row) = last, previous
    first = next(cell.strip() for cell in row if cell.strip())
    if _SUMMARY.fullmatch(first) and len(first) > 2 and first not in previous_row:
        return True
    is_note = _filled(row) == 1 and width > 1 and not parse_number(first)
    return is_note and (" " in first or line > previous_line + 1)


def _check_widths(body: list[tuple[int, list[str]]], header: list[str]) -> None:
    """Refuse a row with too many or too few cells, whose values would land in the wrong columns."""
    usual = Counter(len(row) for _, row in body).most_common(1)[0][0]
    named = max((place for place, name in enumerate(header, start=1) if name), default=usual)
    for line, row in body:
        if len(row) < min(named, usual) or any(map(str.strip, row[len(header) or usual :])):
            raise InputError(
                f"Row {line} has {len(row)} cells where the table has {len(header) or usual} columns. "
                "The file may be cut short, or a cell may hold the separator without quotation marks."
            )


def _unique(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        name, candidate, copy = name[:200], name[:200], 1
        while candidate in taken:
            copy += 1
            candidate = f"{name} (copy {copy})"
        taken[candidate] = None
    return list(taken)
