"""The job that trains and validates a screener."""

from dataclasses import replace

from pydantic import Field

from echofuse.base.records import from_record
from echofuse.screening.plan import DEFAULT_SENSITIVITY, THESIS_SEALED_SHARE, Scheme, TrainingPlan, Validation
from echofuse_backend.data.datasets.fields import Column, DatasetId, Outcome, Positive
from echofuse_backend.data.screeners.fields import Prevalence, Source, Subgroups
from echofuse_backend.data.screeners.presentation import present_training
from echofuse_backend.data.screeners.schemas import Answers, TrainingResult
from echofuse_backend.http.presentation import Link, Presentation
from echofuse_backend.jobs.kind import JobKind, JobParams, Seed
from echofuse_backend.platform.schemas import Name


class TrainParams(JobParams):
    dataset_id: DatasetId = Field(title="Table")
    outcome: Outcome
    positive: Positive = None
    name: Name | None = Field(
        None,
        title="Model name",
        description="A name that you have used before makes that model's next version.",
    )
    validation: Validation = Field(
        "automatic",
        title="Validation",
        description="Automatic uses the external table if there is one; otherwise repeated cross-validation, "
        "or a sealed split above 5,000 rows. Centres leaves each centre out in turn.",
    )
    sensitivity: float = Field(
        DEFAULT_SENSITIVITY,
        ge=0.5,
        le=0.99,
        title="Sensitivity",
        description="The threshold is set to reach this.",
    )
    prevalence: Prevalence = None
    external_dataset_id: DatasetId | None = Field(
        None, title="External table", description="Other patients, with the same columns, to validate on."
    )
    answers: Answers = Field({})
    predictors: list[Column] | None = Field(
        None, title="Predictors", description="Left empty, every column but identifiers, dates and leaks."
    )
    exclude: list[Column] = Field(
        [], title="Columns to leave out", description="Anything that is known only after the diagnosis."
    )
    keep: list[Column] = Field(
        [], title="Exempt from the leak check", description="Strong predictors known before the diagnosis."
    )
    patient: Column | None = Field(
        None,
        title="Patient column",
        description="Rows of one patient stay together. Left empty, the table's own.",
    )
    centre: Column | None = Field(
        None, title="Centre column", description="It is never a predictor. Left empty, the table's own."
    )
    risk_factors: list[Column] | None = Field(
        None,
        title="Risk factors",
        description="The stack's gain over these is reported. By default, the usual seven.",
    )
    subgroups: Subgroups = None
    source: Source = None
    scheme: Scheme = Field(
        "cross-fit",
        title="Stacking scheme",
        description="Cross-fit measures best. The other two use the thesis's splits, with weights or votes.",
    )
    block_pca: bool = Field(
        True, title="Block PCA", description="Reduce each block of 17 segments to its leading components."
    )
    anatomy: bool = Field(
        False,
        title="Anatomical features",
        description="Add each block's worst segment, worst territory and contrast between neighbours.",
    )
    sealed_share: float = Field(
        round(THESIS_SEALED_SHARE, 3),
        ge=0.05,
        le=0.5,
        title="Share to seal",
        description="For a sealed split.",
    )
    folds: int = Field(5, ge=2, le=20, title="Folds", description="For cross-validation.")
    repeats: int = Field(2, ge=1, le=20, title="Repeats", description="For cross-validation.")
    seed: Seed = 0

    def plan(self) -> TrainingPlan:
        return from_record(
            TrainingPlan, self.model_dump(exclude={"dataset_id", "external_dataset_id", "answers", "name"})
        )


def present(params: TrainParams, result: TrainingResult) -> Presentation:
    link = Link(f"Open {result.name}, version {result.version}", f"/models/{result.model_id}")
    return replace(present_training(result.card, result.report), links=[link])


KIND = JobKind(
    name="train",
    title="Train a screener",
    description="Stack 19 learners on a table with a yes-or-no outcome, and validate them on sealed rows.",
    params=TrainParams,
    result=TrainingResult,
    present=present,
)
