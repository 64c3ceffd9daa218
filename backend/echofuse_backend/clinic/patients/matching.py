"""Which known patient a file describes, by the library's rules and by what clinicians have answered."""

import hashlib

from sqlalchemy import false, func, or_, select, update

from echofuse.filing.identity import Identity, Match, whose
from echofuse.filing.names import spellings
from echofuse_backend.clinic.patients.models import Alias, Patient
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.locks import advisory_key


def lock_register(db: Db) -> None:
    """Take turns at deciding who is who, until the transaction ends. Take this before any study's lock.

    Otherwise two drops of one exam would each find no study, and each open one.
    """
    if db.connection().dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(advisory_key("register"))))
    else:
        db.change(update(Alias).where(false()).values(digest=Alias.digest))  # SQLite has one writer


def lookalikes(db: Db, claim: Identity) -> list[Patient]:
    clues = [(Patient.number_key, claim.number_key), (Patient.birth_date, claim.birth_date)]
    query = select(Patient).where(or_(false(), *(column == clue for column, clue in clues if clue)))
    found = db.scalars(query.order_by(Patient.created_at).execution_options(populate_existing=True))
    return [patient for patient in found if claim.resembles(patient.identity)]


def match(db: Db, claim: Identity) -> Match[Patient]:
    found = whose(claim, {patient: patient.identity for patient in lookalikes(db, claim)})
    if found.patient is None and (alias := db.get(Alias, _digest(claim))):
        return Match(patient=db.get(Patient, alias.patient_id))
    return found


def remember(db: Db, claim: Identity, patient: Patient) -> None:
    """Keep the answer to a doubt. A claim that is plainly someone else's stays theirs for other exams."""
    found = match(db, claim)
    respelt = found.patient is None and claim.resembles(patient.identity)
    if found.doubt or respelt:
        db.merge(Alias(digest=_digest(claim), patient_id=patient.id))


def why_not(db: Db, claim: Identity, patient: Patient) -> str | None:
    """Say what speaks against a file that was brought for this patient."""
    found = match(db, claim)
    if found.patient is patient:
        return None
    if field := claim.conflict(patient.identity):
        return f"This file is another patient's: its {field} differs from the study's."
    if found.patient or holder_of_number(db, claim) not in (None, patient):
        return "This file is another patient's: the worklist has its record number under someone else."
    return None


def holder_of_number(db: Db, identity: Identity) -> Patient | None:
    if identity.record_key is None:
        return None
    return db.scalar(select(Patient).where(Patient.record_key == identity.record_key))


def _digest(claim: Identity) -> str:
    parts = (sorted(spellings(claim.name or "")[0]), claim.record_key, str(claim.birth_date), claim.sex)
    return hashlib.sha256(repr(parts).encode()).hexdigest()
