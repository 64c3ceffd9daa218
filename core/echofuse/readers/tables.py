"""Reading a table as people save it."""

from itertools import islice
from pathlib import Path

import pandas as pd

from echofuse.base.errors import InputError
from echofuse.domain.features import SOURCE_COLUMN
from echofuse.domain.strain_export import StrainExport
from echofuse.readers.cells.columns import type_column
from echofuse.readers.cells.layout import find_table
from echofuse.readers.cells.sheets import Sheet, load, read_sheets
from echofuse.readers.vendor import find_parser
from echofuse.tables.redcap import gather_events
from echofuse.tables.summary import ORIGIN_COLUMN, SIMULATED
from echofuse.tables.values.numbers import decimal_mark, parse_number
from echofuse.tables.words import squash

_SAMPLED_ROWS = 40


def read_table(source: str | Path | bytes, *, sheet: str | None = None) -> pd.DataFrame:
    """Read CSV, TSV, Excel, SPSS, Stata or SAS data, or a zip of one such file.

    A vendor's strain export becomes one patient's row. A REDCap record's event rows are gathered.

    Args:
        source: the file's path or bytes.
        sheet: a workbook's sheet, by name. Without it, the one that holds the data is read.

    Returns:
        The rows under the table's own header, with columns of floats, dates or trimmed text.

    Raises:
        InputError: the file holds no table or no such sheet, is damaged, or is too large.
    """
    sheets = read_sheets(load(source))
    if sheet is None and (parse := find_parser(sheets)):
        return _one_patient(parse(sheets, None, None))
    chosen = _choose(sheets, sheet)
    layout = find_table(chosen)
    sample = {cell for column in layout.columns for cell in column[:_SAMPLED_ROWS]}
    shown = None if chosen.is_bare else decimal_mark(map(parse_number, sample))
    mark = shown or ("." if chosen.separator == "," or chosen.is_bare else None)
    columns = {
        name: type_column(name, cells, layout.lines, mark)
        for name, cells in zip(layout.names, layout.columns, strict=True)
    }
    return gather_events(pd.DataFrame(columns))


def _one_patient(export: StrainExport) -> pd.DataFrame:
    if {"view", "chamber"}.intersection(export.unproven):
        raise InputError(
            "This strain export does not prove which view and chamber it shows. Add it to a patient's study "
            "and confirm them there, or name the view to read_strain_export."
        )
    row = {"patient_id": export.patient_id, SOURCE_COLUMN: export.source, **export.features}
    return pd.DataFrame([row | ({ORIGIN_COLUMN: SIMULATED} if export.simulated else {})])


def _choose(sheets: list[Sheet], name: str | None) -> Sheet:
    if name is not None:
        for sheet in sheets:
            if squash(sheet.name) == squash(name):
                return sheet
        raise InputError(f'The file has no sheet named "{name}".')
    if not sheets:
        raise InputError("The workbook has no visible sheet.")
    if len(sheets) == 1:
        return sheets[0]
    sizes = [_size(sheet) for sheet in sheets]
    rivals = [place for place, size in enumerate(sizes, start=1) if size >= max(sizes) / 2]
    if len(rivals) > 1 and max(sizes):
        raise InputError(
            f"Sheets {' and '.join(map(str, rivals[:2]))} of the workbook both hold data. "
            "Save the one that you mean as a file of its own."
        )
    return sheets[sizes.index(max(sizes))]


def _size(sheet: Sheet) -> float:
    """Roughly how many numbers a sheet holds. Words count a little, so that notes lose to any data."""
    cells = [cell for row in islice(sheet.rows, _SAMPLED_ROWS) for cell in row if cell]
    return sum(1 if parse_number(cell) else 0.01 for cell in cells) * max(1, len(sheet.rows) / _SAMPLED_ROWS)
