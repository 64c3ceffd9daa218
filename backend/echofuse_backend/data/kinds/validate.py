"""The job that judges a frozen model on a new cohort, and may recalibrate it."""

from dataclasses import dataclass, replace

from pydantic import Field

from echofuse.screening.report import ExternalValidation
from echofuse_backend.data.datasets.fields import DatasetId, Outcome, Positive
from echofuse_backend.data.screeners.fields import Prevalence, Source, Subgroups
from echofuse_backend.data.screeners.presentation import present_validation
from echofuse_backend.data.screeners.schemas import Answers
from echofuse_backend.data.screeners.service import ModelId, get_own_model
from echofuse_backend.http.presentation import Link, Presentation
from echofuse_backend.identity.models import User
from echofuse_backend.jobs.kind import JobKind, JobParams
from echofuse_backend.platform.database import Db


class ValidateParams(JobParams):
    model_id: ModelId = Field(title="Model")
    dataset_id: DatasetId = Field(title="Table", description="Patients whom the model was not trained on.")
    outcome: Outcome
    recalibrate: bool = Field(
        False,
        title="Recalibrate",
        description="Also make your model's next version, suited to these patients.",
    )
    positive: Positive = None
    subgroups: Subgroups = None
    prevalence: Prevalence = None
    source: Source = None
    answers: Answers = Field({})


@dataclass(frozen=True)
class ValidateResult(ExternalValidation):
    auc: float
    recalibrated_model_id: str | None


def check(db: Db, user: User, params: ValidateParams) -> None:
    if params.recalibrate:
        get_own_model(db, user, params.model_id)


def present(params: ValidateParams, result: ValidateResult) -> Presentation:
    links = [Link("Model card", f"/models/{params.model_id}")]
    if result.recalibrated_model_id:
        links.append(Link("Open the recalibrated version", f"/models/{result.recalibrated_model_id}"))
    return replace(present_validation(result), links=links)


KIND = JobKind(
    name="validate",
    title="Validate a screener",
    description="Judge a trained model, unchanged, on a new cohort, and see how that cohort differs.",
    params=ValidateParams,
    result=ValidateResult,
    present=present,
    check=check,
)
