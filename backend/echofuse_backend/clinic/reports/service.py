"""Drafting, signing and amending a study's report."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select

from echofuse_backend.clinic.peers import outbox
from echofuse_backend.clinic.reports.content import Report, Signature
from echofuse_backend.clinic.reports.draft import draft
from echofuse_backend.clinic.reports.models import SignedReport
from echofuse_backend.clinic.studies import fitness, mixing, state
from echofuse_backend.clinic.studies.access import audit, get_study
from echofuse_backend.clinic.studies.models import Status, Study
from echofuse_backend.data.loops.activity import tracing_progress
from echofuse_backend.data.screeners.models import Screener
from echofuse_backend.data.screeners.schemas import ModelState
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db, now
from echofuse_backend.platform.errors import Conflict, NotFound


def read_report(db: Db, user: User, study_id: str, number: int | None = None) -> Report:
    """The signed report with this number. Without one: the last if the study is signed, or else its draft."""
    study = get_study(db, user, study_id)
    audit(db, user, "report.read", study)
    if number is None and study.status != Status.SIGNED:
        return draft(db, user, study)
    number = number or study.signatures
    if (signed := db.scalar(select(SignedReport).filter_by(study_id=study.id, number=number))) is None:
        if number <= study.signatures:
            raise NotFound("This report was deleted with the patient whom it was signed for.")
        raise NotFound("The study has no signed report with this number.")
    superseded_by = study.signatures if signed.number < study.signatures else None
    since = {"superseded_by": superseded_by, "cautions": list(_cautions(db, study, signed))}
    return signed.content.model_copy(update=since)


def signed_numbers(db: Db, study: Study) -> Sequence[int]:
    """One is missing where a report was deleted with the patient whom it was signed for."""
    return db.scalars(select(SignedReport.number).filter_by(study_id=study.id).order_by("number")).all()


def _cautions(db: Db, study: Study, signed: SignedReport) -> Iterator[str]:
    if signed.number < study.signatures:
        yield f"This report is superseded by amendment {study.signatures - 1}."
    elif study.status != Status.SIGNED:
        yield "This report is being amended."
    if signed.patient_id not in (None, study.patient_id):
        yield "The study has since been moved to another patient."
    if mixed := mixing.mixture_in(db, study):
        yield f"The study's loops may be of different {mixed}. Do not rely on this report."
    if screening := signed.content.screening:
        model = db.get(Screener, screening.model.id)
        if model is None or model.state != ModelState.PUBLISHED:
            yield "The model of this report's screening has since been withdrawn. Do not rely on its result."


def sign(db: Db, user: User, study_id: str, fingerprint: str) -> Report:
    study = get_study(db, user, study_id)
    state.lock_open(db, study)
    if tracing_progress(db, [study.id]):
        raise Conflict("Loops of this study are still being traced. Sign when they have finished.")
    if obstacles := fitness.obstacles(db, study):
        raise Conflict(" ".join(obstacles))
    report = draft(db, user, study)
    if report.measurements is None:
        raise Conflict("Nothing is measured yet. Accept a tracing, or import strain, before signing.")
    if fingerprint != report.fingerprint:
        raise Conflict("The study has changed since you read it. Read it again, then sign.")
    number = study.signatures = study.signatures + 1
    report.signature = Signature(
        number=number,
        user=user.name,
        at=now(),
        amendment_reason=study.amendment_reason,
        fingerprint=report.fingerprint,
    )
    signed = SignedReport(study_id=study.id, number=number, patient_id=study.patient_id, content=report)
    db.add(signed)
    study.status, study.amendment_reason = Status.SIGNED, None
    state.note(db, user, study, "Signed the report" if number == 1 else f"Signed amendment {number - 1}")
    audit(db, user, "study.sign", study)
    if outbox.why_held(db, study) is None:
        outbox.queue(db, user, study, signed.id, number)
    return report


def amend(db: Db, user: User, study_id: str, reason: str) -> None:
    """Open a signed study again. What was signed stays as it is."""
    study = get_study(db, user, study_id)
    state.lock(db, study)
    if study.status != Status.SIGNED:
        raise Conflict("Only a signed study is amended.")
    study.amendment_reason = reason
    state.note(db, user, study, f"Started an amendment: {reason}")
    state.derive(db, study)
    audit(db, user, "study.amend", study)
