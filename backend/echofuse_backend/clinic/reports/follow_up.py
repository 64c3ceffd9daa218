"""A patient's visits in order, their baseline, and what has changed since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import JSON, ColumnElement, Row, select, type_coerce

from echofuse.domain.follow_up import Flag, Visit, compare, flags, is_resting
from echofuse.domain.sources import method_in, traced_source
from echofuse_backend.clinic.patients.models import Patient
from echofuse_backend.clinic.patients.service import get_patient
from echofuse_backend.clinic.reports.content import EarlierStudy
from echofuse_backend.clinic.studies import state
from echofuse_backend.clinic.studies.access import get_study
from echofuse_backend.clinic.studies.mixing import mixtures_in
from echofuse_backend.clinic.studies.models import Status, Study
from echofuse_backend.clinic.studies.service import risk_factors_of
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict


@dataclass(frozen=True)
class FiledVisit:
    study_id: str
    visit: Visit
    """As its own report has it."""
    as_earlier: Visit
    """As later studies see it: measured again, if it was."""
    signed: bool
    resting: bool
    chosen: bool


@dataclass(frozen=True)
class Course:
    """A patient's measured studies of one stage, up to and including the one that is followed up."""

    visits: Sequence[FiledVisit]

    @property
    def baseline(self) -> int:
        """The position of the one that a clinician chose. Studies before that keep the first."""
        return next((position for position, each in enumerate(self.visits) if each.chosen), 0)

    @property
    def flags(self) -> list[Flag]:
        """The guideline's criteria are for the heart at rest."""
        *earlier, now = self.visits[self.baseline :]
        return flags([each.as_earlier for each in earlier], now.visit) if now.resting else []

    @property
    def baseline_is_unlike(self) -> bool:
        """Whether a fall since the baseline could go unseen, because the two cannot be compared."""
        first, now = self.visits[self.baseline], self.visits[-1]
        return first is not now and bool(compare(first.as_earlier, now.visit).obstacles)


def courses(db: Db, *patients: ColumnElement[bool]) -> dict[str, Course]:
    """The course up to each measured study of these patients, by its id. Mixed studies are left out."""
    # Only a few fields of the measurements are taken, since a search for flags reads every followed patient.
    fields = ("method", "network", "gls_by_view")
    query = (
        select(
            *(Study.id, Study.patient_id, Study.exam_id, Study.study_date, Study.stage, Study.status),
            *(Study.simulated, Study.unchecked, Study.strain_source, Study.gls, Study.ef, Study.remeasured),
            *(type_coerce(Study.measurements, JSON)[name].label(name) for name in fields),
            Patient.baseline_study_id,
        )
        .join(Study.patient)
        .where(Study.strain_source.is_not(None), *patients)
        .order_by(Study.study_date, Study.study_time.nulls_first(), Study.created_at)
    )
    series: dict[tuple[object, ...], list[FiledVisit]] = defaultdict(list)
    found = {}
    rows = db.execute(query).all()
    mixed = mixtures_in(db, [row.id for row in rows if row.unchecked])
    stages = defaultdict(set)
    for row in rows:
        stages[row.exam_id].add(row.stage)
    for row in rows:
        if mixed.get(row.id):
            continue
        resting = is_resting(row.stage, stages[row.exam_id])
        visits = series[row.patient_id, row.simulated, resting or row.stage.casefold()]
        visits.append(_filed(row, resting=resting))
        found[row.id] = Course(tuple(visits))
    return found


def course_of(db: Db, study: Study) -> Course | None:
    return courses(db, Study.patient_id == study.patient_id).get(study.id)


def earlier_studies(study: Study, course: Course) -> Iterator[EarlierStudy]:
    """The latest first."""
    *earlier, now = course.visits
    factors = risk_factors_of(study)
    for position, each in reversed(list(enumerate(earlier))):
        yield EarlierStudy(
            study_id=each.study_id,
            study_date=each.visit.day,
            **vars(compare(each.as_earlier, now.visit, sex=factors.sex, age=factors.age)),
            own_gls=each.as_earlier.gls,
            own_ef=each.as_earlier.ef,
            baseline=position == course.baseline,
            signed=each.signed,
            remeasured=each.as_earlier is not each.visit,
        )


def choose_baseline(db: Db, user: User, patient_id: str, study_id: str | None, *, based_on: int) -> None:
    patient = get_patient(db, user, patient_id)
    if based_on != patient.revision:
        raise Conflict("Someone changed this patient's details or baseline since you read them.")
    if study_id:
        study = get_study(db, user, study_id)
        if study.patient_id != patient.id or course_of(db, study) is None:
            raise Conflict("A baseline is a measured study of this patient.")
        state.note(db, user, study, "Made this study the patient's baseline")
    patient.baseline_study_id = study_id
    record(db, user, "patient.baseline", patient_id=patient.id)


def _filed(row: Row[*tuple[Any, ...]], *, resting: bool) -> FiledVisit:
    visit = as_earlier = Visit(
        day=row.study_date,
        source=row.strain_source,
        method=row.method or 1,
        network=row.network,
        gls=row.gls,
        gls_by_view=row.gls_by_view or {},
        ef=row.ef,
    )
    if (again := row.remeasured) and method_in(visit.source):
        as_earlier = Visit.of(again, visit.day, traced_source("endo", again.method))
    elif again:  # its strain is imported, and only its volumes were traced
        as_earlier = replace(visit, method=again.method, network=again.network, ef=again.ef)
    return FiledVisit(
        row.id,
        visit,
        as_earlier,
        signed=row.status == Status.SIGNED,
        resting=resting,
        chosen=row.id == row.baseline_study_id,
    )
