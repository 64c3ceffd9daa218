"""Tables as CSV, Excel or JSON downloads, in which text never becomes a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from numbers import Integral, Real
from typing import Any
from urllib.parse import quote

import numpy as np
from starlette.responses import Response

from echofuse.tables.spreadsheets import inert

Cell = str | bool | int | float | None


class Format(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    JSON = "json"

    def write(self, tables: Sequence[Table]) -> bytes:
        return {"csv": to_csv, "xlsx": to_xlsx, "json": to_json}[self](tables)

    def attach(self, content: bytes, stem: str) -> Response:
        return attachment(content, f"{stem}.{self}", _MEDIA_TYPES[self])


_MEDIA_TYPES = {
    Format.CSV: "text/csv; charset=utf-8",
    Format.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    Format.JSON: "application/json",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    def cells(self) -> Iterator[list[Cell]]:
        """The rows as plain values."""
        return ([plain(value) for value in row] for row in self.rows)

    def as_record(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "columns": list(self.columns),
            "rows": list(self.cells()),
            "note": self.note,
        }


def plain(value: object) -> Cell:
    """Return a value as JSON knows it. What is missing or not finite is None."""
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def to_csv(tables: Sequence[Table]) -> bytes:
    """One table is plain CSV. Several stand one under another, each below its title."""
    text = io.StringIO()
    writer = csv.writer(text)
    for table in tables:
        if len(tables) > 1:
            writer.writerow([inert(table.title)])
        writer.writerow(map(inert, table.columns))
        writer.writerows(map(inert, row) for row in table.cells())
        if len(tables) > 1:
            writer.writerows([[inert(table.note)], []] if table.note else [[]])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def to_xlsx(tables: Sequence[Table]) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for number, table in enumerate(tables, start=1):
            name = re.sub(r"[^\w ,.()%-]", " ", table.title)
            sheet = book.add_worksheet((f"{number} {name}" if len(tables) > 1 else name)[:31].strip() or None)
            # Left to itself, the writer takes "=..." and "{=...}" for formulas, and "http:..." for a link.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.write_row(0, 0, table.columns, bold)
            for row, cells in enumerate(table.cells(), start=1):
                sheet.write_row(row, 0, cells)
            if table.note:
                sheet.write(len(table.rows) + 2, 0, table.note)
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return content.getvalue()


def to_json(tables: Sequence[Table]) -> bytes:
    return json.dumps([table.as_record() for table in tables]).encode()


def download(tables: Sequence[Table], format: Format, stem: str) -> Response:
    return format.attach(format.write(tables), stem)


def attachment(content: bytes, filename: str, media_type: str) -> Response:
    disposition = f'attachment; filename="{quote(filename, safe="")}"'
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
