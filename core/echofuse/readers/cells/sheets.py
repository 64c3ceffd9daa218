"""Files as sheets of text cells: delimited text, Excel's workbooks and XML, and statistical packages'."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from echofuse.base.errors import InputError
from echofuse.readers.cells.encoding import decode
from echofuse.readers.cells.limits import MAX_BYTES, MAX_UNPACKED_BYTES, check_size
from echofuse.readers.cells.spreadsheet_xml import read_spreadsheet_xml
from echofuse.readers.cells.statistical import is_statistical, read_variables
from echofuse.readers.cells.workbook import read_workbook

_SEPARATORS = "\t;|,"  # the comma is last because it also writes decimals
_SNIFFED_ROWS = 200
_NOT_A_TABLE = "This is not a table that can be read. Save it as CSV, TSV, Excel, SPSS, Stata or SAS data."


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[str]]
    separator: str | None = None
    """None for a workbook."""
    is_bare: bool = False
    """Whether the format promises a row of names, then data with decimal points, and nothing else."""


def load(source: str | Path | bytes) -> bytes:
    """A table file's bytes, within the limit."""
    if not isinstance(source, bytes):
        try:
            with Path(source).open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"The file cannot be opened: {error.strerror}.") from None
    if len(source) > MAX_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_BYTES >> 20} MB for a table.")
    if not source.strip():
        raise InputError("The file is empty.")
    return source


def read_sheets(data: bytes) -> list[Sheet]:
    """Every visible sheet of a file, whose content decides its format."""
    if data.startswith(b"PK"):
        return _unzip(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _workbook(data)
    return _single(data)


def _single(data: bytes) -> list[Sheet]:
    if is_statistical(data):
        return [Sheet("", read_variables(data), is_bare=True)]
    if data.startswith(b"%PDF") or data[128:132] == b"DICM":
        raise InputError(f"This is a {'PDF' if data.startswith(b'%PDF') else 'DICOM'} file, not a table.")
    text = decode(data)
    if text is None:
        raise InputError(_NOT_A_TABLE)
    if re.match(r"\s*<(\?xml|Workbook|!DOCTYPE|html)", text, re.IGNORECASE):
        if sheets := read_spreadsheet_xml(text):
            return [Sheet(*sheet) for sheet in sheets]
        raise InputError(_NOT_A_TABLE)
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or len(re.findall("[\x00-\x08]", text[:1000])) > 50:
        raise InputError(_NOT_A_TABLE)
    return [_delimited(text)]


def _delimited(text: str) -> Sheet:
    lines = max(text.count("\n"), text.count("\r"))
    check_size(rows=lines)
    separator = _find_separator(text[: 2**18])
    check_size(cells=lines + text.count(separator))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error:
        raise InputError(
            f"A cell near line {reader.line_num} is too long. Is a quotation mark open?"
        ) from None
    if rows and rows[-1] and rows[-1][-1].count("\n") and text.count('"') % 2:
        raise InputError(f"A quotation mark in row {len(rows)} is never closed.")
    check_size(columns=max(map(len, rows), default=0))
    return Sheet("", rows, separator)


def _find_separator(start: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    lines = [line for line in islice(io.StringIO(start, newline=None), _SNIFFED_ROWS) if line.strip()]

    unquoted = re.sub(r'"[^"]*"', "", "".join(lines)).splitlines()

    def agreeing_rows(separator: str) -> float:
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0) + 0.1 * counts.total()

    best = max(_SEPARATORS, key=agreeing_rows)
    one_column_of_decimals = "," not in "".join(lines[:1]) and all(
        re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in lines[1:]
    )
    if agreeing_rows(best) and not (best == "," and one_column_of_decimals):
        return best
    spaced = len(lines) > 1 and all(re.fullmatch(r"\s*\S+( +[-+.,\deE?NA]+)+\s*", line) for line in lines[1:])
    return " " if spaced else "\t"


def _unzip(data: bytes) -> list[Sheet]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = [
            m
            for m in archive.infolist()
            if not m.is_dir() and not re.search(r"(^|/)(\.|__MACOSX)", m.filename)
        ]
        is_workbook = "xl/workbook.xml" in archive.namelist()
        limit = MAX_UNPACKED_BYTES if is_workbook else MAX_BYTES
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(f"The file unpacks to more than the limit of {limit >> 20} MB.")
        if is_workbook:
            return _workbook(data)
        if len(members) != 1:
            raise InputError(f"This archive holds {len(members)} files. {_NOT_A_TABLE}")
        return _single(load(archive.read(members[0])))
    except InputError:
        raise
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError:
        raise InputError("The workbook or archive is cut short, damaged or locked by a password.") from None


def _workbook(data: bytes) -> list[Sheet]:
    return [Sheet(name, rows) for name, rows in read_workbook(data).items()]
