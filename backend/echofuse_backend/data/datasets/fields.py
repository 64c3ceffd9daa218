"""Types for job parameters that name a table or its columns."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints

from echofuse_backend.data.datasets.service import dataset_options, get_dataset
from echofuse_backend.jobs.resources import Resource
from echofuse_backend.platform.schemas import Name


@dataclass(frozen=True)
class ColumnOf:
    """Marks text as a column of the table that another field names."""

    field: str = "dataset_id"
    numeric: bool = False


_ColumnName = Annotated[str, StringConstraints(min_length=1, max_length=1000)]

DatasetId = Annotated[str, Resource("dataset", get=get_dataset, options=dataset_options)]
Column = Annotated[_ColumnName, ColumnOf()]
NumericColumn = Annotated[_ColumnName, ColumnOf(numeric=True)]
Outcome = Annotated[Column, Field(title="Outcome", description="The column that says who has the disease.")]
Positive = Annotated[
    Name | None,
    Field(title="Value that means disease", description="Left empty, it is read from the column's words."),
]
Centre = Annotated[
    Column | None,
    Field(title="Centre", description="Groups are compared within each. Left empty, the table's own."),
]
