from typing import Annotated

from fastapi import APIRouter, Form, Response

from echofuse.tables.mapping_types import ColumnMapping, MappingChoices
from echofuse.tables.summary import TableSummary
from echofuse_backend.data.datasets import service
from echofuse_backend.data.datasets.schemas import (
    DatasetChange,
    DatasetDetail,
    DatasetSummary,
    SharedColumns,
    Sharing,
)
from echofuse_backend.http.dependencies import Analyst, Database, Upload
from echofuse_backend.http.downloads import Format
from echofuse_backend.platform.paging import Page, Paging
from echofuse_backend.platform.schemas import Name
from echofuse_backend.platform.settings import MEGABYTE

router = APIRouter(prefix="/datasets", tags=["Tables"])


@router.post("", status_code=201)
def upload_table(
    file: Upload, db: Database, user: Analyst, title: Annotated[Name | None, Form()] = None
) -> DatasetDetail:
    """Upload a table: CSV, Excel, SPSS, Stata, SAS, a zipped CSV or a vendor's strain export."""
    data = file.file.read(db.settings.max_table_mb * MEGABYTE + 1)
    return service.describe(
        db, user, service.create_dataset(db, user, data, title=title, file_name=file.filename)
    )


@router.get("")
def list_tables(db: Database, user: Analyst, paging: Paging) -> Page[DatasetSummary]:
    return service.list_datasets(db, user, paging)


@router.get("/{dataset_id}")
def read_table(dataset_id: str, db: Database, user: Analyst) -> DatasetDetail:
    return service.describe(db, user, service.get_dataset(db, user, dataset_id))


@router.patch("/{dataset_id}")
def rename_table(dataset_id: str, body: DatasetChange, db: Database, user: Analyst) -> DatasetDetail:
    return service.describe(db, user, service.rename(db, user, dataset_id, body.title))


@router.delete("/{dataset_id}", status_code=204)
def delete_table(dataset_id: str, db: Database, user: Analyst) -> None:
    """Delete a table, with the jobs that ran on it and their results."""
    service.delete_dataset(db, user, dataset_id)


@router.get("/{dataset_id}/mapping")
def read_column_mapping(dataset_id: str, db: Database, user: Analyst) -> ColumnMapping:
    """Each column's role, missing codes and screening feature, and any doubts that you must settle."""
    return service.get_mapping(db, user, dataset_id)


@router.put("/{dataset_id}/mapping")
def set_column_mapping(dataset_id: str, body: MappingChoices, db: Database, user: Analyst) -> ColumnMapping:
    return service.set_mapping(db, user, dataset_id, body)


@router.put("/{dataset_id}/sharing")
def share_table(dataset_id: str, body: Sharing, db: Database, user: Analyst) -> DatasetDetail:
    """Choose the researchers who may read your table. They get the schema's measurements and `columns`."""
    return service.describe(db, user, service.share(db, user, dataset_id, body.names, body.columns))


@router.post("/{dataset_id}/sharing/preview")
def preview_sharing(dataset_id: str, body: SharedColumns, db: Database, user: Analyst) -> TableSummary:
    """What a colleague would see with these columns ticked. Nothing is shared."""
    return service.preview_sharing(db, user, dataset_id, body.columns)


@router.get("/{dataset_id}/download", response_class=Response)
def download_table(dataset_id: str, db: Database, user: Analyst, format: Format = Format.CSV) -> Response:
    """The table as Echofuse read it."""
    return format.attach(service.export_table(db, user, dataset_id, format), f"table-{dataset_id[:8]}")
