"""Studies as the API takes and gives them."""

from datetime import date, datetime, time
from typing import Annotated, Literal

from pydantic import Field

from echofuse.domain.normal import Sex
from echofuse.domain.views import View
from echofuse.filing.origin import Mixture
from echofuse_backend.clinic.patients.schemas import PatientSearch
from echofuse_backend.clinic.studies.exam_details import ExamDetails
from echofuse_backend.clinic.studies.models import Status
from echofuse_backend.clinic.studies.records import OtherInputs, RiskFactors
from echofuse_backend.data.loops.schemas import LoopView
from echofuse_backend.data.screeners.schemas import Values
from echofuse_backend.platform.schemas import Name, Schema

StudyDate = Annotated[date, Field(ge=date(1950, 1, 1), le=date(2200, 1, 1))]

MOST_OTHER_INPUTS = 1000
OTHER_INPUTS_HELP = "Values for what a model reads besides strain and the seven risk factors, by input name."


class Edit(Schema):
    based_on: int | None = Field(
        None,
        description="The `details_revision` you read; a newer one refuses. "
        "Without it, nothing that a colleague entered is replaced.",
    )


FollowUp = Literal["flagged", "not_compared"]


class NewStudy(Schema):
    patient_id: Name
    study_date: StudyDate | None = Field(None, description="Today if left out.")


class StudyChange(Edit):
    """Fields that are left out keep their values, and so do the parts of a field that are left out."""

    study_date: StudyDate | None = None
    risk_factors: RiskFactors | None = None
    other_inputs: Values | None = Field(None, max_length=MOST_OTHER_INPUTS, description=OTHER_INPUTS_HELP)
    exam_details: ExamDetails | None = None
    conclusion: str | None = Field(None, max_length=1000)
    uses_import: bool | None = Field(
        None, description="Take strain from the imported file, not from tracing."
    )


class Outcome(Edit):
    outcome: bool | None = Field(description="Whether coronary disease was confirmed. None is not known.")


class Move(Edit):
    patient_id: Name


class ScreeningRequest(Edit):
    model_id: Name
    other_inputs: OtherInputs | None = Field(
        None, max_length=MOST_OTHER_INPUTS, description=f"{OTHER_INPUTS_HELP} The study's own if left out."
    )


class StudySearch(PatientSearch):
    status: Status | None = None
    patient_id: Name | None = None
    flagged: bool = Field(False, description="Only studies that meet a follow-up criterion.")
    awaiting_outcome: bool = Field(False, description="Only studies that have strain and no outcome.")


class StudyRow(Schema):
    """A line of the worklist. A patient with no study has one line, without an `id`."""

    id: str | None
    patient_id: str
    name: str | None
    record_number: str | None
    birth_date: date | None
    sex: Sex | None
    study_date: date | None
    study_time: time | None
    stage: str | None
    mixed: Mixture | None = None
    status: Status | None
    tracing: bool = Field(False, description="Whether any of its loops is being traced.")
    accession_number: str | None
    follow_up: FollowUp | None = Field(
        None, description="Whether it meets a follow-up criterion, or cannot be compared with the baseline."
    )
    amending: bool
    simulated: bool | None
    strain_source: str | None
    gls: float | None
    ef: float | None
    outcome: bool | None


class Event(Schema):
    at: datetime
    user: str
    text: str


class StageLink(Schema):
    id: str
    stage: str | None


class StudyDetail(Schema):
    id: str
    patient_id: str
    study_date: date
    study_time: time | None
    stage: str | None = Field(description="Of a stress exam. Each stage is a study, with its own result.")
    stages: list[StageLink] = Field(description="The studies of this exam, this one included, in order.")
    mixed: Mixture | None = Field(description="What the loops may mix, where version 0.1.0 filed them.")
    status: Status
    simulated: bool
    details_revision: int
    amendment_reason: str | None
    risk_factors: RiskFactors
    other_inputs: OtherInputs
    accession_number: str | None
    exam_details: ExamDetails
    conclusion: str
    outcome: bool | None
    imported_source: str | None
    uses_import: bool
    loops: list[LoopView]
    proposed: dict[View, str] = Field(description="The id of the loop that stands for each view.")
    signatures: int = Field(description="How many signed reports there are: the first, and its amendments.")
    obstacles: list[str] = Field(description="What must be mended before the study can be signed.")
    history: list[Event]


class StudyProgress(Schema):
    revision: int
    tracing: dict[str, float] = Field(
        description="Progress from 0 to 1, by the id of each loop being traced."
    )
