"""Uploaded tables, and who may read them. pandas loads on first use, since most commands need none."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Select, select, update

from echofuse.base.errors import InputError
from echofuse.tables.mapping_types import ColumnMapping, MappingChoices
from echofuse.tables.summary import TableSummary
from echofuse_backend.data.datasets.inspection import Inspection, Viewpoint, inspect, read_as, rewrite
from echofuse_backend.data.datasets.models import Dataset, shares
from echofuse_backend.data.datasets.schemas import DatasetDetail, DatasetSummary
from echofuse_backend.http.downloads import Format
from echofuse_backend.identity.accounts import find_user
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import Role, User
from echofuse_backend.jobs.resources import Option
from echofuse_backend.jobs.service import delete_jobs_using
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Forbidden, NotFound, TooLarge
from echofuse_backend.platform.paging import Page, PageRequest, paginate
from echofuse_backend.platform.settings import MEGABYTE

if TYPE_CHECKING:
    import pandas as pd

_MOST_OPTIONS = 500


def create_dataset(
    db: Db,
    user: User,
    data: bytes,
    *,
    title: str | None = None,
    file_name: str | None = None,
    for_researchers: bool = False,
) -> Dataset:
    """Store a table, if it can be read. Only samples and de-identified exports are `for_researchers`."""
    if len(data) > db.settings.max_table_mb * MEGABYTE:
        raise TooLarge(f"A table may take {db.settings.max_table_mb} MB.")
    found = inspect(data, Viewpoint(is_upload=True), memory_mb=db.settings.job_memory_mb)
    summary = found.summary
    stored = db.files.save(data)
    dataset = Dataset(
        owner=user,
        owner_role=user.role,
        for_researchers=for_researchers,
        title=title,
        file_name=file_name and "".join(filter(str.isprintable, file_name))[-200:],
        file_key=stored.key,
        size=stored.size,
        sha256=stored.sha256,
        simulated=summary.simulated,
        rows=summary.rows,
        column_count=len(summary.columns),
        mapping_choices=found.choices,
        mapping=None if found.fault else found.mapping,
        summary=summary,
    )
    db.add(dataset)
    db.flush()
    _audit(db, user, "dataset.upload", dataset)
    return dataset


def _visible_to(user: User) -> Select[Dataset]:
    visible = Dataset.owner_role == user.role
    if user.role is Role.RESEARCHER:
        shared = Dataset.id.in_(select(shares.c.dataset_id).where(shares.c.user_id == user.id))
        visible = (visible & (Dataset.owner_id == user.id)) | shared | Dataset.for_researchers
    return select(Dataset).where(visible).order_by(Dataset.created_at.desc(), Dataset.id)


def _owns(user: User, dataset: Dataset) -> bool:
    """Clinicians own their tables together, as they do the patients."""
    return dataset.owner_role is user.role and (user.role is Role.CLINICIAN or dataset.owner_id == user.id)


def is_borrowed(user: User, dataset: Dataset) -> bool:
    """Whether the user gets only what the table's owner lets out."""
    return not _owns(user, dataset) and not dataset.for_researchers


def _audit(db: Db, user: User, action: str, dataset: Dataset) -> None:
    record(db, user, action, subject=f"dataset:{dataset.id}")


def get_dataset(db: Db, user: User, dataset_id: str) -> Dataset:
    if (dataset := db.scalar(_visible_to(user).where(Dataset.id == dataset_id))) is None:
        raise NotFound("No such table.")
    if dataset.owner_role is Role.CLINICIAN:
        _audit(db, user, "dataset.read", dataset)
    return dataset


def _get_own(db: Db, user: User, dataset_id: str) -> Dataset:
    dataset = get_dataset(db, user, dataset_id)
    if not _owns(user, dataset):
        raise Forbidden("Only the table's owner can change it.")
    return dataset


def list_datasets(db: Db, user: User, paging: PageRequest) -> Page[DatasetSummary]:
    return paginate(db, _visible_to(user), paging, lambda dataset: _outline(user, dataset))


def dataset_names(db: Db, user: User, ids: Collection[str]) -> dict[str, str]:
    """Tables that the user may not see are left out."""
    datasets = db.scalars(_visible_to(user).where(Dataset.id.in_(ids)))
    return {dataset.id: _outline(user, dataset).name for dataset in datasets}


def dataset_options(db: Db, user: User) -> list[Option]:
    return [
        Option(item.id, f"{item.name} ({item.rows} rows{', simulated' if item.simulated else ''})")
        for item in list_datasets(db, user, PageRequest(limit=_MOST_OPTIONS)).items
    ]


def _outline(user: User, dataset: Dataset) -> DatasetSummary:
    owns = _owns(user, dataset)
    file_name = dataset.file_name if owns else None  # it may hold a patient's name
    return DatasetSummary(
        id=dataset.id,
        name=dataset.title or file_name or f"Table {dataset.id[:8]}",
        owner_name=dataset.owner.name,
        created_at=dataset.created_at,
        rows=dataset.rows,
        column_count=dataset.column_count,
        size=dataset.size,
        sha256=dataset.sha256,
        simulated=dataset.simulated,
        for_researchers=dataset.for_researchers,
        editable=owns,
    )


def describe(db: Db, user: User, dataset: Dataset) -> DatasetDetail:
    borrowed = is_borrowed(user, dataset)
    summary = shared_view(db, dataset).summary if borrowed else dataset.summary
    shareable = _owns(user, dataset) and user.role is Role.RESEARCHER
    return DatasetDetail(
        **dict(_outline(user, dataset)) | {"column_count": len(summary.columns)},
        columns=[column.name for column in summary.columns],
        summary=summary,
        shareable=shareable,
        shared_with=[reader.name for reader in dataset.readers] if shareable else [],
        ticked_columns=list(dataset.ticked_columns) if shareable else [],
        identifiers_coded=borrowed,
    )


def load_table(db: Db, user: User, dataset_id: str) -> pd.DataFrame:
    dataset = get_dataset(db, user, dataset_id)
    return read_as(db.files.read(dataset.file_key), _viewpoint(user, dataset))[0]


def _viewpoint(user: User, dataset: Dataset) -> Viewpoint:
    return Viewpoint(dataset.mapping_choices, dataset.ticked_columns if is_borrowed(user, dataset) else None)


def mapping_choices(db: Db, user: User, dataset_id: str) -> MappingChoices:
    """What the owner decided about the columns that the user gets."""
    dataset = get_dataset(db, user, dataset_id)
    if not is_borrowed(user, dataset):
        return dataset.mapping_choices
    # A job must not write to the database before its work is done.
    return (dataset.shared_view or _as_shared(db, dataset, dataset.ticked_columns)).choices


def get_mapping(db: Db, user: User, dataset_id: str) -> ColumnMapping:
    dataset = get_dataset(db, user, dataset_id)
    if is_borrowed(user, dataset):
        return _mapping_in(shared_view(db, dataset))
    if dataset.mapping is None:
        dataset.mapping = _mapping_in(_inspect(db, dataset, Viewpoint(dataset.mapping_choices)))
    return dataset.mapping


def set_mapping(db: Db, user: User, dataset_id: str, choices: MappingChoices) -> ColumnMapping:
    dataset = _get_own(db, user, dataset_id)
    found = _inspect(db, dataset, Viewpoint(choices))
    mapping = _mapping_in(found)
    _lock(db, dataset)
    dataset.mapping_choices, dataset.mapping, dataset.summary = choices, mapping, found.summary
    _audit(db, user, "dataset.map", dataset)
    return mapping


def shared_view(db: Db, dataset: Dataset) -> Inspection:
    """What the colleagues of a table's owner see of it."""
    while dataset.shared_view is None:
        ticked, choices = dataset.ticked_columns, dataset.mapping_choices
        view = _as_shared(db, dataset, ticked)
        _lock(db, dataset)
        if (dataset.ticked_columns, dataset.mapping_choices) == (ticked, choices):
            dataset.shared_view = view
    return dataset.shared_view


def _lock(db: Db, dataset: Dataset) -> None:
    """Wait for any other change to the table, see its result, and forget what colleagues were shown."""
    db.change(update(Dataset).where(Dataset.id == dataset.id).values(shared_view=None))
    db.expire(dataset)


def _as_shared(db: Db, dataset: Dataset, ticked: Sequence[str]) -> Inspection:
    return _inspect(db, dataset, Viewpoint(dataset.mapping_choices, tuple(ticked)))


def _inspect(db: Db, dataset: Dataset, viewpoint: Viewpoint) -> Inspection:
    return inspect(db.files.read(dataset.file_key), viewpoint, memory_mb=db.settings.job_memory_mb)


def _mapping_in(found: Inspection) -> ColumnMapping:
    if found.fault:
        raise InputError(found.fault)
    return found.mapping


def rename(db: Db, user: User, dataset_id: str, title: str) -> Dataset:
    dataset = _get_own(db, user, dataset_id)
    dataset.title = title
    _audit(db, user, "dataset.rename", dataset)
    return dataset


def get_shareable(db: Db, user: User, dataset_id: str) -> Dataset:
    dataset = _get_own(db, user, dataset_id)
    if user.role is not Role.RESEARCHER:
        raise Forbidden("Clinical tables reach researchers only through a de-identified export.")
    return dataset


def preview_sharing(db: Db, user: User, dataset_id: str, columns: Sequence[str] | None) -> TableSummary:
    dataset = get_shareable(db, user, dataset_id)
    return _as_shared(db, dataset, dataset.ticked_columns if columns is None else columns).summary


def share(
    db: Db, user: User, dataset_id: str, names: Sequence[str], columns: Sequence[str] | None
) -> Dataset:
    """Let exactly these researchers read the schema's measurements in a table, and these other columns."""
    dataset = get_shareable(db, user, dataset_id)
    if set(columns or ()) - {column.name for column in dataset.summary.columns}:
        raise InputError("A ticked column is not in the table.")
    readers = {}
    for position, name in enumerate(names, start=1):
        reader = find_user(db, name)
        if reader is None or reader.role is not Role.RESEARCHER:
            raise InputError(f"Name number {position} in the list is not a researcher's account.")
        readers[reader.id] = reader
    if columns is not None:
        _lock(db, dataset)
        dataset.ticked_columns = tuple(dict.fromkeys(columns))
    dataset.readers = [reader for reader in readers.values() if reader.id != user.id]
    _audit(db, user, "dataset.share", dataset)
    return dataset


def export_table(db: Db, user: User, dataset_id: str, format: Format) -> bytes:
    dataset = get_dataset(db, user, dataset_id)
    _audit(db, user, "dataset.download", dataset)
    data = db.files.read(dataset.file_key)
    return rewrite(data, _viewpoint(user, dataset), format, memory_mb=db.settings.job_memory_mb)


def delete_dataset(db: Db, user: User, dataset_id: str) -> None:
    dataset = _get_own(db, user, dataset_id)
    erase_dataset(db, dataset)
    _audit(db, user, "dataset.delete", dataset)


def erase_dataset(db: Db, dataset: Dataset) -> None:
    """Remove a table, its file, and the jobs that ran on it, whose results may repeat its rows."""
    delete_jobs_using(db, "dataset", [dataset.id])
    db.files.delete(dataset.file_key)
    db.delete(dataset)
