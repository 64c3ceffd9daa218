"""Reading tables for a request. A big one is read in another process, so that the web server stays small."""

import io
import json
import threading
import zipfile
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from echofuse.base.errors import InputError
from echofuse.base.isolation import run_isolated
from echofuse.base.records import from_record, to_json
from echofuse.tables.mapping_types import ColumnMapping, MappingChoices
from echofuse.tables.summary import TableSummary, summarise
from echofuse_backend.http.downloads import Format, Table
from echofuse_backend.platform.errors import TooLarge

if TYPE_CHECKING:
    import pandas as pd

_BIG_BYTES = 4 * 2**20
_MODEST_MB = 20
_MOST_SECONDS = 300
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Viewpoint:
    """How a table is read: by its owner's `choices` and, for a colleague, with only the `ticked` extras."""

    choices: MappingChoices = field(default_factory=MappingChoices)
    ticked: tuple[str, ...] | None = None
    is_upload: bool = False


@dataclass(frozen=True)
class Inspection:
    """`fault` says why the columns cannot be mapped, if they cannot."""

    summary: TableSummary
    choices: MappingChoices
    mapping: ColumnMapping
    fault: str | None = None


def read_as(data: bytes, viewpoint: Viewpoint) -> tuple[pd.DataFrame, MappingChoices]:
    from echofuse.readers.cells.encoding import UnclearEncoding
    from echofuse.readers.tables import read_table
    from echofuse.tables.sharing import shared_view

    try:
        table = read_table(data)
    except UnclearEncoding as doubt:
        if viewpoint.is_upload:
            raise
        table = read_table(doubt.likeliest.encode())  # 0.1.0 stored such files, and they must still open
    if viewpoint.ticked is None:
        return table, viewpoint.choices
    return shared_view(table, viewpoint.choices, viewpoint.ticked)


def inspect(data: bytes, viewpoint: Viewpoint, *, memory_mb: int) -> Inspection:
    if _unpacked_bytes(data) < _BIG_BYTES:
        return _inspect(data, viewpoint)
    return from_record(Inspection, json.loads(_apart(_Errand(viewpoint), data, memory_mb)))


def rewrite(data: bytes, viewpoint: Viewpoint, format: Format, *, memory_mb: int) -> bytes:
    """The table as Echofuse read it, as a file."""
    if _unpacked_bytes(data) < _BIG_BYTES:
        return _rewrite(data, viewpoint, format)
    return b64decode(_apart(_Errand(viewpoint, format), data, memory_mb))


def require_modest(files: Sequence[bytes]) -> None:
    """For files that the web server reads itself, since it matches their rows with patients."""
    if sum(map(_unpacked_bytes, files)) > _MODEST_MB * 2**20:
        raise TooLarge(
            f"Here a table may take {_MODEST_MB} MB, once unpacked. "
            "Remove the rows and columns that you do not need."
        )


@dataclass(frozen=True)
class _Errand:
    viewpoint: Viewpoint
    format: Format | None = None
    """In which to rewrite the table. Without one, it is inspected."""


def _apart(errand: _Errand, data: bytes, memory_mb: int) -> bytes:
    """Not by a job: a request is answered even while no worker runs, or every lane has an hour's queue."""
    too_large = (
        f"The table takes more than the limit of {memory_mb:,} MB or {_MOST_SECONDS} s. "
        "Remove the rows and columns that you do not need."
    )
    with _one_at_a_time:
        request = to_json(errand) + b"\n" + data
        return next(
            run_isolated(_answer, request, memory_mb=memory_mb, seconds=_MOST_SECONDS, too_large=too_large)
        )


def _answer(request: bytes) -> Iterator[str]:
    head, _, data = request.partition(b"\n")
    errand = from_record(_Errand, json.loads(head))
    if errand.format:
        yield b64encode(_rewrite(data, errand.viewpoint, errand.format)).decode()
    else:
        yield to_json(_inspect(data, errand.viewpoint)).decode()


def _rewrite(data: bytes, viewpoint: Viewpoint, format: Format) -> bytes:
    table, _ = read_as(data, viewpoint)
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return format.write([Table("Table", list(table.columns), rows)])


def _inspect(data: bytes, viewpoint: Viewpoint) -> Inspection:
    from echofuse.tables.mapping import propose_mapping

    table, choices = read_as(data, viewpoint)
    summary = summarise(table, choices.roles)
    try:
        return Inspection(summary, choices, propose_mapping(table, choices))
    except InputError as error:
        return Inspection(summary, choices, ColumnMapping(columns=()), str(error))


def _unpacked_bytes(data: bytes) -> int:
    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError):
        if data.startswith(b"PK"):
            return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    return len(data)
