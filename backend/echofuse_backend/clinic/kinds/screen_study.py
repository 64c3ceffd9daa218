"""Screen a study, and keep the result for its report."""

from dataclasses import replace

from pydantic import Field

from echofuse_backend.clinic.studies.access import StudyId, get_study
from echofuse_backend.clinic.studies.records import OtherInputs
from echofuse_backend.clinic.studies.schemas import MOST_OTHER_INPUTS, OTHER_INPUTS_HELP
from echofuse_backend.clinic.studies.state import check_open
from echofuse_backend.data.screeners.presentation import present_screening
from echofuse_backend.data.screeners.schemas import ScreeningResult
from echofuse_backend.data.screeners.service import ModelId
from echofuse_backend.http.presentation import Link, Presentation
from echofuse_backend.identity.models import Role, User
from echofuse_backend.jobs.kind import JobKind, JobParams
from echofuse_backend.platform.database import Db


class ScreenStudyParams(JobParams):
    study_id: StudyId
    model_id: ModelId
    other_inputs: OtherInputs | None = Field(
        None, max_length=MOST_OTHER_INPUTS, description=OTHER_INPUTS_HELP
    )


def check(db: Db, user: User, params: ScreenStudyParams) -> None:
    check_open(get_study(db, user, params.study_id))


def present(params: ScreenStudyParams, result: ScreeningResult) -> Presentation:
    return replace(present_screening(result), links=[Link("Open the study", f"/studies/{params.study_id}")])


KIND = JobKind(
    name="screen_study",
    title="Screen a study",
    description="Screen a study's accepted strain and risk factors with a published model.",
    params=ScreenStudyParams,
    result=ScreeningResult,
    present=present,
    roles=frozenset({Role.CLINICIAN}),
    interactive=True,
    time_limit_s=120,
    check=check,
    form=False,
)
