from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from echofuse.domain.estimate import Estimate
from echofuse.screening.report import ValidationReport
from echofuse.screening.results import ModelCard, Screening
from echofuse_backend.platform.schemas import Name, Schema

Statement = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Values = dict[Name, Annotated[str, StringConstraints(max_length=200)] | float | bool | None]
Answers = Annotated[
    dict[Name, Name],
    Field(
        max_length=500,
        title="Answers",
        description='To the model\'s questions about codes, such as {"codes:sex": "as in training"}.',
    ),
]

SOURCE_HELP = 'The software and layer behind the strain, such as "echopac mid-layer".'


class ModelState(StrEnum):
    DRAFT = "draft"
    PUBLISHED = "published"
    WITHDRAWN = "withdrawn"
    DELETED = "deleted"
    """The file is gone. The row stays, so that no other model ever bears its name and version."""


class Gate(BaseModel):
    """One condition for publishing."""

    title: str
    passed: bool
    detail: str


class ModelSummary(BaseModel):
    id: str
    name: str
    version: int
    created_at: datetime
    owner: str
    mine: bool
    state: ModelState
    simulated: bool
    outcome: str
    population: str | None
    outcome_definition: str | None
    patients: int
    prevalence: float
    auc: Estimate
    validation: str
    sources: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{self.name}, version {self.version}"


class ModelDetail(ModelSummary):
    card: ModelCard
    report: ValidationReport
    gates: list[Gate]
    versions: list[ModelSummary]
    job_id: str | None = Field(description="The training job, which only the model's owner can open.")


class Comparison(BaseModel):
    models: list[ModelDetail]
    same_table: bool = Field(description="Whether all were trained on one table, for one outcome.")


class Publication(Schema):
    population: Statement = Field(
        description="Whom the model is for, such as adults referred with chest pain."
    )
    outcome_definition: Statement = Field(description="What counted as disease, and how it was established.")


class PatientRequest(Schema):
    values: Values = Field(
        max_length=1000, description="By input name, in the inputs' units. Leave out gaps."
    )
    source: Name | None = Field(None, description=SOURCE_HELP)
    simulated: bool = Field(False, description="The values describe no real patient.")


class ModelStatement(BaseModel):
    """What must stand beside any probability."""

    id: str
    name: str
    version: int
    published: bool
    population: str
    outcome_definition: str
    prevalence: float
    threshold: float
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate
    simulated: bool


class ScreeningResult(BaseModel):
    model: ModelStatement
    screened: int
    above_threshold: int
    declined: int
    simulated: bool
    patients: tuple[Screening, ...]


class TrainingResult(BaseModel):
    model_id: str
    name: str
    version: int
    auc: float = Field(description="On rows that were sealed from the model; `report` has its interval.")
    card: ModelCard
    report: ValidationReport
