"""Studies with strain and an outcome, as cohorts; and the table that researchers get of one."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field
from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import joinedload, undefer

from echofuse.domain.features import FEATURES, OLDEST_SHOWN, SOURCE_COLUMN, UNCERTAINTY_SUFFIX
from echofuse.domain.sources import TRACED_SOURCE, method_in, study_source, traced_source
from echofuse.domain.study import StudyLayer, StudyMeasurements
from echofuse.domain.tracing import METHOD
from echofuse.tables.summary import ORIGIN_COLUMN, SIMULATED
from echofuse_backend.clinic.patients.service import require_clinician
from echofuse_backend.clinic.studies.mixing import mixture_in
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.clinic.studies.screening import inputs_from, sources_in
from echofuse_backend.clinic.studies.sources import listed
from echofuse_backend.http.downloads import Table
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.schemas import Schema

_TODAYS_SOURCES = sources_in(TRACED_SOURCE, uses_import=False)
_MEASURED_AGAIN = (func.coalesce(Study.remeasured["method"].as_integer(), 0) == METHOD) & ~Study.uses_import


class Cohort(Schema):
    """Sources, layers and versions of the method are never pooled, nor are simulated and real studies."""

    source: str
    simulated: bool
    outdated: bool = Field(description="Whether it is of an earlier version of Echofuse's method.")
    mixes_networks: bool = Field(description="Whether its studies were outlined by more than one network.")
    with_disease: int
    without_disease: int
    awaiting_outcome: int


@dataclass(frozen=True)
class Member:
    """A study under codes that are drawn afresh for each export and that researchers cannot trace."""

    study: Study
    patient_code: str
    study_code: str


def list_cohorts(db: Db, user: User) -> list[Cohort]:
    require_clinician(user)
    group = Study.strain_source, Study.uses_import, Study.simulated, Study.outcome
    tallies: defaultdict[tuple[str, bool], Counter[bool | None]] = defaultdict(Counter)
    for own, uses_import, simulated, outcome, count in db.execute(
        select(*group, func.count()).group_by(*group)
    ):
        for source in sources_in(own, uses_import=uses_import):
            tallies[source, simulated][outcome] += count
    group_again = Study.simulated, Study.outcome
    for simulated, outcome, count in db.execute(
        select(*group_again, func.count())
        .where(_MEASURED_AGAIN, Study.strain_source != TRACED_SOURCE)
        .group_by(*group_again)
    ):
        for source in _TODAYS_SOURCES:
            tallies[source, simulated][outcome] += count
    networks = select(Study.simulated, func.count(Study.network.distinct()))
    mixed = {simulated for simulated, count in db.execute(networks.group_by(Study.simulated)) if count > 1}
    return [
        Cohort(
            source=source,
            simulated=simulated,
            outdated=(method_in(source) or METHOD) < METHOD,
            mixes_networks=source in _TODAYS_SOURCES and simulated in mixed,
            with_disease=tally[True],
            without_disease=tally[False],
            awaiting_outcome=tally[None],
        )
        for (source, simulated), tally in sorted(tallies.items(), key=lambda item: item[0][::-1])
    ]


def awaiting_outcome(db: Db, user: User, after: str | None, limit: int) -> Sequence[Study]:
    """The latest first. Answered studies leave the list, so a page begins after a study, not at a count."""
    require_clinician(user)
    record(db, user, "worklist.read")
    query = select(Study).where(Study.strain_source.is_not(None), Study.outcome.is_(None))
    if after and (last := db.get(Study, after)):
        query = query.where(tuple_(Study.created_at, Study.id) < (last.created_at, last.id))
    order = Study.created_at.desc(), Study.id.desc()
    return db.scalars(query.order_by(*order).limit(limit).options(joinedload(Study.patient))).all()


def members(db: Db, source: str, *, simulated: bool) -> list[Member]:
    """Sorted by random code, which hides the order of arrival. One patient's studies share a code."""
    query = select(Study).filter_by(simulated=simulated).where(Study.outcome.is_not(None))
    own = Study.strain_source.in_([source, study_source(source)])
    query = query.where(own | _MEASURED_AGAIN if source in _TODAYS_SOURCES else own)
    loaded = undefer(Study.measurements), undefer(Study.remeasured), joinedload(Study.patient)
    studies = [
        study
        for study in db.scalars(query.options(*loaded)).all()
        if _strain_of(study, source) and mixture_in(db, study) is None
    ]
    codes = {study.patient_id: f"P{secrets.token_hex(6)}" for study in studies}
    found = [Member(study, codes[study.patient_id], f"S{secrets.token_hex(6)}") for study in studies]
    return sorted(found, key=lambda member: (member.patient_code, member.study_code))


def outdated_studies(db: Db, network: str, *, simulated: bool) -> Sequence[str]:
    """The ids of traced studies that have no strain yet by today's method and this network."""
    traced = [traced_source("endo", method) for method in range(1, METHOD + 1)]
    query = select(Study.id).filter_by(simulated=simulated, uses_import=False).order_by(Study.id)
    behind = ((Study.strain_source != TRACED_SOURCE) & ~_MEASURED_AGAIN) | (Study.network != network)
    return db.scalars(query.where(Study.strain_source.in_(traced), behind)).all()


def _strain_of(study: Study, source: str) -> StudyMeasurements | None:
    again = study.remeasured
    if again and not study.uses_import and again.method == method_in(source):
        return again
    held = source in sources_in(study.strain_source, uses_import=study.uses_import)
    return study.measurements if held else None


def deidentified_table(cohort: Sequence[Member], source: str) -> Table:
    """Only numbers, codes and words from fixed lists: no name, record number, date or free text."""
    inputs = (inputs_from(each.study, _strain_of(each.study, source), source) for each in cohort)
    measured = [
        StudyLayer(features=each.features, uncertainties=each.uncertainties).columns for each in inputs
    ]
    allowed = [*FEATURES, *(name + UNCERTAINTY_SUFFIX for name in FEATURES)]
    names = [name for name in allowed if any(name in features for features in measured)]
    rows = []
    for member, features in zip(cohort, measured, strict=True):
        study = member.study
        if "age" in features:
            features["age"] = min(int(features["age"]), OLDEST_SHOWN)
        values = [round(features[name], 3) if name in features else None for name in names]
        origin, outcome = SIMULATED if study.simulated else "clinical", "yes" if study.outcome else "no"
        rows.append([member.patient_code, member.study_code, listed(source), origin, *values, outcome])
    return Table("Cohort", ["patient_id", "study_id", SOURCE_COLUMN, ORIGIN_COLUMN, *names, "chd"], rows)
