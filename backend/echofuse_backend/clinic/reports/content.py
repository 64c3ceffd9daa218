"""What a report says. Signing stores this, and the page, the PDF and the tables are all drawn from it."""

from datetime import date, datetime
from hashlib import sha256
from typing import Literal

from pydantic import BaseModel, computed_field

from echofuse.domain.follow_up import Change, Flag, Obstacle
from echofuse.domain.normal import Graded, IndexedVolumes, NormalRange
from echofuse.domain.study import StudyMeasurements
from echofuse.domain.views import View
from echofuse_backend.clinic.patients.schemas import PatientDetails
from echofuse_backend.clinic.studies.exam_details import ExamDetails
from echofuse_backend.clinic.studies.records import RiskFactors
from echofuse_backend.data.screeners.schemas import ScreeningResult

DISCLAIMER = (
    "Echofuse is research software, not a medical device. It has had no clinical validation, and its shipped "
    "network weights are for non-commercial research only."
)


class Still(BaseModel):
    """A frame, counted from 0, and the endocardium on it in the uploaded image's pixels."""

    phase: str
    frame: int
    found_by: str | None
    contour: list[tuple[float, float]]


class ReportedView(BaseModel):
    view: View
    loop: str
    version: int
    gls: float | None
    ef: float | None
    accepted_by: str | None
    loop_id: str | None = None
    fps: float | None = None
    beats: int | None = None
    stills: list[Still] = []
    edits: list[str] | None = None
    """What a person changed by hand. Format 1 did not record it."""


class Curve(BaseModel):
    name: str
    times: list[float]
    strain: list[float | None]


class ViewCurves(BaseModel):
    """One beat of one view."""

    view: View
    time_unit: Literal["ms", "frames"]
    end_systole: float
    segments: list[Curve]
    whole: Curve | None = None


class Stage(BaseModel):
    """One stage of a stress exam."""

    study_id: str
    name: str
    resting: bool
    signed: bool
    source: str | None
    heart_rate_bpm: float | None
    measurements: StudyMeasurements | None


class EarlierStudy(BaseModel):
    """`gls` and `ef` are the changes from it to this study, where the two can be compared."""

    study_id: str
    study_date: date
    gls: Change | None
    ef: Change | None
    shared_views: tuple[View, ...] = ()
    """Given where the two studies measured different views, so that GLS is compared on these alone."""
    obstacles: tuple[Obstacle, ...] = ()
    """What differs between the two, where something that both measured is not compared."""
    own_gls: float | None = None
    own_ef: float | None = None
    baseline: bool = False
    signed: bool | None = None
    """Format 1 did not record it."""
    remeasured: bool = False
    """Its loops were measured again by today's method, so these are not the values of its own report."""

    @property
    def across_networks(self) -> bool:
        return any(change.across_networks for change in (self.gls, self.ef) if change)


class Signature(BaseModel):
    number: int
    user: str
    at: datetime
    amendment_reason: str | None
    fingerprint: str
    """Kept, since a later version would compute another from the same report."""

    @property
    def title(self) -> str:
        return "Signed report" if self.number == 1 else f"Amendment {self.number - 1}"


class Report(BaseModel):
    study_id: str
    patient: PatientDetails
    study_date: date
    simulated: bool
    source: str | None
    measurements: StudyMeasurements | None
    views: list[ReportedView]
    normal: NormalRange | None
    risk_factors: RiskFactors
    screening: ScreeningResult | None
    earlier: list[EarlierStudy]
    conclusion: str
    notes: list[str]
    stage: str | None = None
    resting: bool = True
    accession_number: str | None = None
    exam_details: ExamDetails = ExamDetails()
    indexed: IndexedVolumes | None = None
    grades: dict[str, Graded] = {}
    """By a measure's key, or by a layer's feature for its GLS."""
    left_out: list[View] = []
    """Views that were imaged, but whose tracing is not accepted or is of an earlier method."""
    curves: list[ViewCurves] = []
    stages: list[Stage] = []
    is_baseline: bool = False
    flags: list[Flag] = []
    """The guideline's criteria that this study meets. They inform, and diagnose nothing."""
    drafted_conclusion: str = ""
    """What the measurements say. It is the conclusion until the clinician writes one."""
    signature: Signature | None = None
    superseded_by: int | None = None
    """The number of the study's last signed report, if this is an earlier one."""
    cautions: list[str] = []
    """What has happened since the signature. Like `superseded_by`, it is found on reading, not signed."""
    format: int = 1
    """Format 1, which 0.1.0 signed, has none of the fields from `stage` to `drafted_conclusion`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def fingerprint(self) -> str:
        """Changes with anything that the report says. Sign with it to be sure of signing what you read."""
        if self.signature:
            return self.signature.fingerprint
        return sha256(self.model_dump_json(exclude={"fingerprint", "signature"}).encode()).hexdigest()[:16]
