"""The studies table, and each study's history."""

from datetime import date, time
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from echofuse.domain.study import StudyMeasurements
from echofuse_backend.clinic.patients.models import Patient
from echofuse_backend.clinic.studies.exam_details import ExamDetails
from echofuse_backend.clinic.studies.records import ImportedStrain, OtherInputs, RiskFactors, SavedScreening
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Record, new_id
from echofuse_backend.platform.json_column import Json


class Status(StrEnum):
    EMPTY = "empty"
    """Nothing is measured."""
    REVIEW = "review"
    """A proposed tracing waits for a person to accept it."""
    READY = "ready"
    SIGNED = "signed"


class Study(Record):
    __tablename__ = "studies"
    __table_args__ = (
        Index("ix_studies_created_at", "created_at"),
        Index("ix_studies_network", "simulated", "network"),
    )

    patient_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)
    study_date: Mapped[date] = mapped_column(index=True)
    study_time: Mapped[time | None]
    study_uid: Mapped[str | None] = mapped_column(index=True)
    exam_id: Mapped[str] = mapped_column(default=new_id, server_default="", index=True)
    """Shared by the stages of a stress exam, each of which is a study."""
    stage: Mapped[str | None]
    stage_number: Mapped[int | None]
    unchecked: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Version 0.1.0 filed its loops, and they are not yet known to be of one patient, exam and stage."""
    status: Mapped[Status] = mapped_column(default=Status.EMPTY)
    simulated: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int] = mapped_column(default=0)
    """Counts every change. Raising it also takes the study's lock."""
    details_revision: Mapped[int] = mapped_column(default=0)
    """Counts changes to what people enter, so that a tracing that arrives meanwhile is no conflict."""
    entered_by: Mapped[dict[str, str]] = mapped_column(
        Json(dict[str, str]), default=dict, server_default="{}"
    )
    """The id of the user who last changed each entry, by the entry's name. It is empty where nobody knows."""
    loops_added: Mapped[int] = mapped_column(default=0)
    """Numbers the loops. Their file names are never kept, since they often hold the patient's name."""

    risk_factors: Mapped[RiskFactors] = mapped_column(Json(RiskFactors), default=RiskFactors)
    other_inputs: Mapped[OtherInputs] = mapped_column(Json(OtherInputs), default=dict, server_default="{}")
    """What models read besides strain and the risk factors."""
    accession_number: Mapped[str | None]
    exam_details: Mapped[ExamDetails] = mapped_column(
        Json(ExamDetails), default=ExamDetails(), server_default="{}"
    )
    conclusion: Mapped[str] = mapped_column(default="")
    outcome: Mapped[bool | None]
    """Whether coronary disease was confirmed. It is learnt later, and is no part of the report."""
    signatures: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many signed reports there are: the first, and its amendments."""
    amendment_reason: Mapped[str | None]

    imported: Mapped[ImportedStrain | None] = mapped_column(Json(ImportedStrain), deferred=True)
    uses_import: Mapped[bool] = mapped_column(default=False)
    screening: Mapped[SavedScreening | None] = mapped_column(Json(SavedScreening), deferred=True)

    # Derived from the accepted tracings or the import after each change, so that lists need not open them.
    strain_source: Mapped[str | None]
    gls: Mapped[float | None]
    ef: Mapped[float | None]
    measurements: Mapped[StudyMeasurements | None] = mapped_column(Json(StudyMeasurements), deferred=True)
    remeasured: Mapped[StudyMeasurements | None] = mapped_column(Json(StudyMeasurements), deferred=True)
    """Its loops by a newer method or network, for follow-up and cohorts. Its own reports never show this."""
    network: Mapped[str | None]
    """The network behind the traced strain that cohorts take."""

    patient: Mapped[Patient] = relationship()


class StudyEvent(Record):
    """A line of the history that clinicians see. Its text never names a patient."""

    __tablename__ = "study_events"

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id"), index=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    text: Mapped[str]
    # The two sides of a move. They are looked up when read, so that a deleted patient's name is not kept.
    from_patient_id: Mapped[str | None]
    to_patient_id: Mapped[str | None]

    user: Mapped[User] = relationship(lazy="joined")
