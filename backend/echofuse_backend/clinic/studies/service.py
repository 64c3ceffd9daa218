"""Listing, reading and changing studies."""

from datetime import date

from sqlalchemy import update

from echofuse.readers.loop_header import LoopHeader
from echofuse_backend.clinic.patients.matching import lock_register
from echofuse_backend.clinic.patients.models import Patient
from echofuse_backend.clinic.patients.service import get_patient
from echofuse_backend.clinic.studies import entries, fitness, mixing, state
from echofuse_backend.clinic.studies.access import audit, get_study
from echofuse_backend.clinic.studies.history import history_of
from echofuse_backend.clinic.studies.models import Status, Study, StudyEvent
from echofuse_backend.clinic.studies.records import RiskFactors
from echofuse_backend.clinic.studies.schemas import (
    MOST_OTHER_INPUTS,
    Move,
    Outcome,
    StageLink,
    StudyChange,
    StudyDetail,
    StudyProgress,
)
from echofuse_backend.clinic.studies.stages import stages_of
from echofuse_backend.data.loops.activity import tracing_progress
from echofuse_backend.data.loops.service import describe_loops
from echofuse_backend.identity.models import User
from echofuse_backend.jobs.models import JobInput
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict


def add_study(db: Db, user: User, patient: Patient, study_date: date | None = None) -> Study:
    study = Study(patient=patient, study_date=study_date or date.today())
    db.add(study)
    db.flush()
    state.note(db, user, study, "Opened the study")
    audit(db, user, "study.create", study)
    return study


def read_study(db: Db, user: User, study_id: str) -> StudyDetail:
    study = get_study(db, user, study_id)
    audit(db, user, "study.read", study)
    loops, imported = state.loops_of(db, study), study.imported
    return StudyDetail(
        id=study.id,
        patient_id=study.patient_id,
        study_date=study.study_date,
        study_time=study.study_time,
        stage=study.stage,
        stages=[StageLink.model_validate(stage) for stage in stages_of(db, study)],
        mixed=mixing.mixture_in(db, study),
        status=study.status,
        simulated=study.simulated,
        details_revision=study.details_revision,
        amendment_reason=study.amendment_reason,
        risk_factors=risk_factors_of(study),
        other_inputs=study.other_inputs,
        accession_number=study.accession_number,
        exam_details=study.exam_details,
        conclusion=study.conclusion,
        outcome=study.outcome,
        imported_source=imported.source if imported else None,
        uses_import=study.uses_import,
        loops=describe_loops(db, loops),
        proposed={view: loop.id for view, loop in state.proposed(loops).items()},
        signatures=study.signatures,
        obstacles=fitness.obstacles(db, study),
        history=history_of(db, study),
    )


def read_progress(db: Db, user: User, study_id: str) -> StudyProgress:
    study = get_study(db, user, study_id)
    return StudyProgress(revision=study.revision, tracing=tracing_progress(db, [study.id]).get(study.id, {}))


def risk_factors_of(study: Study) -> RiskFactors:
    known = {"age": study.patient.age_on(study.study_date), "sex": study.patient.sex}
    return study.risk_factors.model_copy(
        update={name: value for name, value in known.items() if value is not None}
    )


def change_study(db: Db, user: User, study_id: str, change: StudyChange) -> None:
    study = get_study(db, user, study_id)
    state.lock_open(db, study)
    given = change.model_dump(exclude_unset=True, exclude={"based_on"})
    values = {name: value for name, value in given.items() if value is not None}
    if "conclusion" in given:
        values["conclusion"] = (change.conclusion or "").strip()
    if change.uses_import and not study.imported:
        raise Conflict("No strain has been imported into this study.")
    added = (change.other_inputs or {}).keys() - study.other_inputs.keys()
    if added and len(study.other_inputs) + len(added) > MOST_OTHER_INPUTS:
        raise Conflict(f"A study holds at most {MOST_OTHER_INPUTS:,} other inputs.")
    earlier_date = study.study_date
    changed = entries.enter(db, user, study, change.based_on, values)
    if "study_date" in changed:
        state.note(db, user, study, f"Changed the study date from {earlier_date} to {study.study_date}")
    if "uses_import" in changed:
        state.note(db, user, study, f"Took strain from {'the import' if study.uses_import else 'tracing'}")
        state.derive(db, study)
    audit(db, user, "study.change", study)


def fill_from_header(study: Study, header: LoopHeader) -> None:
    """Fill a locked study's blanks. What a person typed, or an earlier file said, stays."""
    study.accession_number = study.accession_number or header.accession_number
    stated = {
        "height_cm": header.height_cm,
        "weight_kg": header.weight_kg,
        "heart_rate_bpm": header.heart_rate_bpm,
        "institution": header.institution and header.institution[:200],
    }
    if news := {
        name: value for name, value in stated.items() if value and not getattr(study.exam_details, name)
    }:
        study.exam_details = study.exam_details.model_copy(update=news)
        study.details_revision += 1


def set_outcome(db: Db, user: User, study_id: str, entry: Outcome) -> None:
    """Angiography follows the report, so a signed study takes an outcome too."""
    study = get_study(db, user, study_id)
    state.lock(db, study)
    if entries.enter(db, user, study, entry.based_on, {"outcome": entry.outcome}):
        words = {True: "coronary disease", False: "no coronary disease", None: "not known"}[entry.outcome]
        state.note(db, user, study, f"Recorded the outcome: {words}")
    audit(db, user, "study.outcome", study)


def move_study(db: Db, user: User, study_id: str, move: Move) -> None:
    """File a study, and its exam's other stages, under another patient. Both audit trails record it."""
    lock_register(db)
    study, patient = get_study(db, user, study_id), get_patient(db, user, move.patient_id)
    state.lock_open(db, study)
    if study.patient_id == patient.id:
        raise Conflict("The study already belongs to this patient.")
    for stage in stages_of(db, study):
        state.lock(db, stage)
        if stage.status == Status.SIGNED:
            raise Conflict("Another stage of this exam is signed. Amend it first: the stages move together.")
        _move(db, user, stage, patient, move.based_on if stage is study else stage.details_revision)


def _move(db: Db, user: User, study: Study, patient: Patient, based_on: int | None) -> None:
    entries.claim(db, user, study, based_on, {"patient_id": (study.patient_id, patient.id)})
    audit(db, user, "study.move_out", study)
    sides = {"from_patient_id": study.patient_id, "to_patient_id": patient.id}
    db.add(StudyEvent(study_id=study.id, user_id=user.id, text="Moved the study", **sides))
    study.patient = patient
    ids = [study.id, *(loop.id for loop in state.loops_of(db, study))]
    db.change(update(JobInput).where(JobInput.resource_id.in_(ids)).values(patient_id=patient.id))
    audit(db, user, "study.move_in", study)
