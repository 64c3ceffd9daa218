"""Whether a strain file is of this study's patient and exam. What it leaves open is asked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations

import pandas as pd

from echofuse.base.errors import InputError
from echofuse.domain.features import FEATURES
from echofuse.domain.strain_export import StrainExport
from echofuse.filing.identity import Identity
from echofuse.filing.origin import Origin
from echofuse.tables.mapping_types import Dialogue
from echofuse.tables.values.dates import parse_day
from echofuse.tables.words import level_name, squash
from echofuse_backend.clinic.patients import matching
from echofuse_backend.clinic.patients.service import complete
from echofuse_backend.clinic.studies.mixing import origins_of
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict

# A study's or a row's own number says nothing about whose it is.
RECORD_NUMBER = re.compile(
    r"(patient|pat|pt|subject|medicalrecord|record|hospital)(id|no|nr|number)|mrn|p?id"
)
_PATIENT_NAME = re.compile(r"(patient|full)?name")
_BIRTH_DATE = re.compile(r"(patient)?(dob|birthdate|dateofbirth|born)")
_STUDY_DATE = re.compile(r"(study|exam|echo|scan|visit)?date")


def origin_of_export(export: StrainExport) -> Origin:
    identity = Identity.claimed(export.patient_name, export.patient_id, export.birth_date, export.sex)
    return Origin(identity, export.study_date, export.study_uid)


def origin_of_row(row: pd.Series) -> Origin:
    """For a row under the schema's names, without its empty cells."""
    sex = FEATURES["sex"].levels[int(row["sex"])] if "sex" in row else None
    name, number = _cell(row, _PATIENT_NAME), _cell(row, RECORD_NUMBER)
    return Origin(Identity.claimed(name, number, _day(row, _BIRTH_DATE), sex), _day(row, _STUDY_DATE))


def patients_row(table: pd.DataFrame, study: Study) -> pd.Series:
    """The only row, or else this patient's. Of several of theirs, the one of the study's day."""
    if len(table) == 1:
        return table.iloc[0]
    column = next((name for name in table.columns if RECORD_NUMBER.fullmatch(squash(name))), None)
    if column is None or study.patient.number_key is None:
        raise InputError("The table has several rows. To find this patient's, both need a record number.")
    keys = table[column].map(lambda cell: Identity(record_number=level_name(cell)).number_key)
    rows = [row for _, row in table[keys == study.patient.number_key].iterrows()]
    number = Identity(record_number=study.patient.record_number)
    rows = [row for row in rows if Identity(None, level_name(row[column])).is_surely(number)] or rows
    rows = [row for row in rows if _day(row.dropna(), _STUDY_DATE) == study.study_date] or rows
    if len(rows) != 1:
        raise InputError(
            f"{len(rows) or 'No'} rows of the table have this patient's record number; one must."
        )
    return rows[0]


def check_origin(db: Db, study: Study, origin: Origin, dialogue: Dialogue) -> None:
    claim, claims = origin.identity, origins_of(db, study)
    # A study that was moved, or whose patient was renamed, takes the exports of its own loops.
    if not any(claim.is_surely(each.identity) for each in claims if origin.study_uid == each.study_uid):
        if reason := matching.why_not(db, claim, study.patient):
            raise Conflict(reason)
        if matching.match(db, claim).patient is not study.patient:
            text = "No record number proves whose measurements these are. Are they this patient's?"
            confirm(dialogue, "patient", text)

    if origin.study_date not in (None, study.study_date, *(each.study_date for each in claims)):
        days = f"The file is of {origin.study_date}, and the study of {study.study_date}."
        if any(each.study_date for each in claims):
            raise Conflict(f"{days} Import it into that day's study.")
        confirm(dialogue, "exam", f"{days} Is it this exam all the same?")
    elif claims and all(map(origin.has_other_uid, claims)):
        confirm(dialogue, "exam", "The file has another study UID than the loops. Is it this exam?")


def check_together(exports: Sequence[StrainExport], dialogue: Dialogue) -> None:
    """Each may fit a study that states little, and still contradict another."""
    for one, other in combinations(map(origin_of_export, exports), 2):
        if field := one.identity.conflict(other.identity):
            raise Conflict(f"The exports are of different patients: their {field} differs.")
        if one.other_visit(other):
            raise Conflict("The exports are of different days. Import each into its own study.")
        if one.has_other_uid(other):
            confirm(dialogue, "exports", "The exports have different study UIDs. Are they of one exam?")


def hand_over_patient(db: Db, study: Study, export: StrainExport) -> StrainExport:
    """The export without its patient, whose birth date and sex fill the record, to hold later files to."""
    if not origin_of_export(export).identity.conflict(study.patient.identity):
        complete(db, study.patient, Identity.claimed(None, None, export.birth_date, export.sex))
    return replace(export, patient_id=None, patient_name=None, birth_date=None, sex=None)


def confirm(dialogue: Dialogue, subject: str, text: str) -> None:
    asked = any(question.id == subject for question in dialogue.questions)
    if not asked and dialogue.ask(subject, text, ("yes", "no")) == "no":
        raise Conflict("Nothing was imported: only this patient's left ventricle belongs in this study.")


def _cell(row: pd.Series, column: re.Pattern[str]) -> str | None:
    return next((level_name(cell) for name, cell in row.items() if column.fullmatch(squash(str(name)))), None)


def _day(row: pd.Series, column: re.Pattern[str]) -> date | None:
    return parse_day(_cell(row, column))
