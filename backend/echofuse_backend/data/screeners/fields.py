"""Job parameters that training and validation share."""

from typing import Annotated

from pydantic import Field

from echofuse_backend.data.datasets.fields import Column
from echofuse_backend.data.screeners.schemas import SOURCE_HELP
from echofuse_backend.platform.schemas import Name

Prevalence = Annotated[
    float | None,
    Field(
        gt=0, lt=1, title="Prevalence", description="For the predictive values. Left empty, the table's own."
    ),
]
Subgroups = Annotated[
    list[Column] | None, Field(title="Subgroups", description="By default sex, age, diabetes and centre.")
]
Source = Annotated[Name | None, Field(title="Source of the strain", description=SOURCE_HELP)]
