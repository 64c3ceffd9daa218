"""A job's parameters in words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from echofuse_backend.clinic.patients.models import Patient
from echofuse_backend.clinic.reports.wording import day
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.data.datasets.service import dataset_names
from echofuse_backend.data.loops.access import visible_to
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import Role, User
from echofuse_backend.jobs.models import Job
from echofuse_backend.platform.database import Db
from echofuse_backend.research.analyses.forms import FormField

_TELLING_SETTINGS = ("outcome", "group", "time")


@dataclass(frozen=True)
class Subject:
    text: str
    href: str | None = None


def subjects(db: Db, user: User, job_ids: Sequence[str]) -> dict[str, Subject]:
    """Name the study, loop, or table and main column of jobs that the user is known to see."""
    params_of = dict(db.execute(select(Job.id, Job.params).where(Job.id.in_(job_ids))).all())

    def ids(name: str) -> set[str]:
        return {str(params[name]) for params in params_of.values() if name in params}

    tables = dataset_names(db, user, ids("dataset_id"))
    seen = select(StoredLoop.id, StoredLoop.label, StoredLoop.study_id).where(visible_to(user))
    loops = {loop.id: loop for loop in db.execute(seen.where(StoredLoop.id.in_(ids("loop_id"))))}
    studies = _studies(
        db, user, ids("study_id") | {loop.study_id for loop in loops.values() if loop.study_id}
    )

    def subject(params: dict[str, Any]) -> Subject:
        loop = loops.get(params.get("loop_id", ""))
        study_id = loop.study_id if loop else params.get("study_id")
        parts = (
            studies.get(study_id),
            loop and loop.label,
            tables.get(params.get("dataset_id", "")),
            *(params.get(name) for name in _TELLING_SETTINGS),
        )
        href = f"/studies/{study_id}{f'#{loop.id}' if loop else ''}" if study_id in studies else None
        return Subject(" · ".join(filter(None, parts)), href)

    return {job_id: subject(params) for job_id, params in params_of.items()}


def _studies(db: Db, user: User, ids: Collection[str]) -> dict[str | None, str]:
    """Each by its patient and day, which only a clinician may read."""
    if not ids or user.role is not Role.CLINICIAN:
        return {}
    record(db, user, "worklist.read")
    query = select(Study.id, Patient.name, Patient.record_number, Study.study_date, Study.stage).join(
        Study.patient
    )
    return {
        study_id: ", ".join(filter(None, [name or number or "Unnamed patient", day(date), stage]))
        for study_id, name, number, date, stage in db.execute(query.where(Study.id.in_(ids)))
    }


def settings(fields: Sequence[FormField], params: dict[str, Any]) -> dict[str, str]:
    """Return each parameter that was set, under its title, with names in place of ids."""
    return {f.title: _in_words(f, params[f.name]) for f in fields if params.get(f.name) not in (None, [], {})}


def _in_words(field: FormField, value: Any) -> str:
    if field.widget == "boolean":
        return "Yes" if value else "No"
    labels = {option.id: option.label for option in field.options}
    return ", ".join(labels.get(str(item), str(item)) for item in (value if field.multiple else [value]))
