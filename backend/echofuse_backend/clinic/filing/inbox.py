"""Listing the questions that files wait on, and answering them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from sqlalchemy import select

from echofuse.base.errors import InputError
from echofuse.filing.origin import Origin
from echofuse.readers.loop_header import LoopHeader
from echofuse.readers.loops import probe
from echofuse_backend.clinic.filing import intake, waiting
from echofuse_backend.clinic.filing.intake import Incoming
from echofuse_backend.clinic.filing.models import Question, WaitingFile
from echofuse_backend.clinic.filing.schemas import Answer, NearbyStudy, QuestionView
from echofuse_backend.clinic.patients import matching
from echofuse_backend.clinic.patients.schemas import PatientDetails, PatientView
from echofuse_backend.clinic.patients.service import add_patient, get_patient, require_clinician
from echofuse_backend.clinic.studies.access import get_study
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.clinic.studies.service import add_study
from echofuse_backend.data.loops.schemas import Intake
from echofuse_backend.data.loops.service import Received
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db, StoredFile
from echofuse_backend.platform.errors import NotFound
from echofuse_backend.platform.paging import Page, PageRequest, count, paginate


def list_questions(db: Db, user: User, paging: PageRequest) -> Page[QuestionView]:
    require_clinician(user)
    record(db, user, "inbox.read")
    query = select(Question).order_by(Question.created_at, Question.id)
    return paginate(db, query, paging, lambda question: _describe(db, question))


def files_waiting(db: Db, study_id: str | None = None) -> int:
    """How many files wait: in all, or those that may be this study's."""
    files = select(WaitingFile.id).join(Question)
    return count(db, files.where(Question.study_id == study_id) if study_id else files)


def answer(db: Db, user: User, question_id: str, given: Answer) -> Intake:
    """File a question's files where a clinician says, and the same patient's other waiting exams by that."""
    require_clinician(user)
    header_of = _headers(db, question_id)
    question = _take(db, user, question_id)
    claim = question.origin.identity
    exam = _exam_in(db, user, given, question.origin)
    matching.remember(db, claim, exam.patient)
    record(db, user, "inbox.answer", patient_id=exam.patient_id, subject=f"question:{question.id}")
    filed = [
        intake.as_filed(file, intake.add_loop(db, user, exam, file), is_new=True)
        for file in _files_of(db, question, header_of)
    ]
    if matching.match(db, claim).patient is exam.patient:
        for other in db.scalars(select(Question)).all():
            if other.origin.identity == claim:
                filed += intake.file_by_headers(db, user, _files_of(db, other, header_of))
    return intake.conclude(db, user, filed, filed[0].study_id)


def discard(db: Db, user: User, question_id: str) -> None:
    waiting.erase(db, user, _take(db, user, question_id))


def _take(db: Db, user: User, question_id: str) -> Question:
    require_clinician(user)
    matching.lock_register(db)
    if (question := db.get(Question, question_id)) is None:
        raise NotFound("These files no longer wait. A colleague may have filed them.")
    return question


def _exam_in(db: Db, user: User, given: Answer, origin: Origin) -> Study:
    if given.study_id:
        return get_study(db, user, given.study_id)
    if given.patient_id:
        return add_study(db, user, get_patient(db, user, given.patient_id), origin.study_date)
    identity = origin.identity
    if matching.holder_of_number(db, identity):  # then the number is a slip, and a clinician enters theirs
        identity = replace(identity, record_number=None, issuer=None)
    return add_study(db, user, add_patient(db, user, identity), origin.study_date)


def _headers(db: Db, question_id: str) -> Callable[[str], LoopHeader]:
    """By file key. Those of this question's patient are read at once, ahead of the register's lock."""
    header_of = cache(lambda key: probe(db.files.path(key)))
    asked = db.scalar(select(Question.origin).filter_by(id=question_id))
    for origin, key in db.execute(select(Question.origin, WaitingFile.file_key).join(Question.files)).all():
        if asked and origin.identity == asked.identity:
            with suppress(InputError):  # a colleague may have discarded it meanwhile
                header_of(key)
    return header_of


def _files_of(db: Db, question: Question, header_of: Callable[[str], LoopHeader]) -> list[Incoming]:
    files = []
    for position, each in enumerate(question.files):
        header = header_of(each.file_key)
        origin = replace(question.origin, stage=Origin.of(header).stage, instance_uid=each.instance_uid)
        files.append(Incoming([position], Received(db.get_one(StoredFile, each.file_key), header), origin))
    return files


def _describe(db: Db, question: Question) -> QuestionView:
    origin, study = question.origin, question.study
    patients = dict.fromkeys([*([study.patient] if study else []), *matching.lookalikes(db, origin.identity)])
    return QuestionView(
        id=question.id,
        created_at=question.created_at,
        reason=question.reason,
        files=len(question.files),
        claim=PatientDetails.model_validate(origin.identity),
        study_date=origin.study_date,
        study_time=origin.study_time,
        accession_number=origin.accession_number,
        study=NearbyStudy.model_validate(study) if study else None,
        patients=[PatientView.model_validate(patient) for patient in patients],
    )
