"""Fetching exams and sending reports. Each step commits by itself, so a job that is cut off loses nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import select

from echofuse_backend.clinic.filing.inbox import files_waiting
from echofuse_backend.clinic.filing.parts import Transactions
from echofuse_backend.clinic.pacs import arrivals, others
from echofuse_backend.clinic.pacs.schemas import Exchange, Fetched
from echofuse_backend.clinic.peers import contacts, outbox
from echofuse_backend.clinic.peers.link import Link, PeerError
from echofuse_backend.clinic.peers.models import Delivery, Peer, Protocol
from echofuse_backend.clinic.peers.service import link_to, peers_that
from echofuse_backend.clinic.reports.models import SignedReport
from echofuse_backend.clinic.studies import state
from echofuse_backend.clinic.studies.access import audit, get_study
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db, now
from echofuse_backend.platform.errors import Conflict, NotFound


def fetch(
    transaction: Transactions,
    user: User,
    peer: Peer,
    study_uids: Sequence[str],
    progress: Callable[[float], None],
) -> Fetched:
    """Fetching an exam again brings what is missing, and doubles nothing."""
    with transaction() as db:
        waiting = files_waiting(db)
    came: Counter[bool] = Counter()
    with contact(transaction, peer) as link:
        for done, study_uid in enumerate(study_uids, start=1):
            came += pull(transaction, user, peer, link, study_uid, background=False)
            progress(done / len(study_uids))
        if came[False] and not came[True]:
            raise none_came(peer)
    if not came:
        raise NotFound(f"{peer.name} holds no images of this exam.")
    with transaction() as db:
        studies = select(Study.id).where(Study.study_uid.in_(study_uids)).order_by(Study.study_date.desc())
        waiting = max(files_waiting(db) - waiting, 0)
        return Fetched(
            study_ids=list(db.scalars(studies)), files=came[True], missing=came[False], waiting=waiting
        )


def pull(
    transaction: Transactions, user: User, peer: Peer, link: Link, study_uid: str, *, background: bool
) -> Counter[bool]:
    """Count an exam's images by whether they came."""

    def keep(content: bytes) -> None:
        with transaction() as db:
            arrivals.keep(db, db.get_one(User, user.id), content, f"peer:{peer.id}", background=background)

    with transaction() as db:
        record(db, user, "pacs.fetch", subject=f"peer:{peer.id}")
    return Counter(link.retrieve(study_uid, keep, background=background))


def none_came(peer: Peer) -> PeerError:
    hint = " Check that it is among the receiver's senders." if peer.protocol == Protocol.C_MOVE else ""
    return PeerError(f"It could send none of the images.{hint}")


def deliver(transaction: Transactions, user: User, delivery_id: str) -> None:
    """An object whose acknowledgement was lost goes again under the same UID, which the peer keeps once."""
    from echofuse_backend.clinic.reports.dicom.objects import report_objects  # its code tables load slowly

    with transaction() as db:
        delivery = db.get_one(Delivery, delivery_id)
        peer, documents = delivery.peer, report_objects(db, user, delivery.study_id, delivery.number)
    with contact(transaction, peer) as link:
        for document in documents:
            if document.SOPInstanceUID not in delivery.acknowledged:
                link.store(document)
                with transaction() as db:
                    delivery = db.get_one(Delivery, delivery_id)
                    delivery.acknowledged = [*delivery.acknowledged, str(document.SOPInstanceUID)]
                    record(db, user, "dicom.send", patient_id=delivery.patient_id, subject=f"peer:{peer.id}")
    with transaction() as db:
        delivery = db.get_one(Delivery, delivery_id)
        if delivery.sent_at is None:
            delivery.sent_at = now()
            what = "the report" if delivery.number == 1 else f"amendment {delivery.number - 1}"
            state.note(db, user, db.get_one(Study, delivery.study_id), f"Sent {what} to {peer.name}")


def send_now(db: Db, user: User, study_id: str) -> None:
    """Send the last signed report where it has not yet arrived, and try earlier ones that are owed."""
    study = get_study(db, user, study_id)
    state.lock(db, study)
    owed = select(Delivery.number).filter_by(study_id=study.id, sent_at=None)
    wanted = (SignedReport.number == study.signatures) | SignedReport.number.in_(owed)
    reports = select(SignedReport).filter_by(study_id=study.id, patient_id=study.patient_id).where(wanted)
    if not (signed := db.scalars(reports.order_by(SignedReport.number)).all()):
        raise Conflict("Only a signed report is sent.")
    if not peers_that(db, takes_reports=True):
        raise Conflict("No PACS takes reports. An admin names one under DICOM network.")
    for report in signed:
        outbox.queue(db, user, study, report.id, report.number)
    audit(db, user, "pacs.send", study)


def exchange_of(db: Db, study: Study) -> Exchange:
    deliveries, takers = outbox.deliveries_of(db, study), peers_that(db, takes_reports=True)
    served = {d.peer for d in deliveries if d.number == study.signatures and d.state in ("sent", "sending")}
    return Exchange(
        deliveries=deliveries,
        can_send=study.signatures > 0 and any(peer.name not in served for peer in takers),
        held=outbox.why_held(db, study) if takers and not served else None,
        others=[each.reason for each in others.others_of(db, study)],
    )


@contextmanager
def contact(transaction: Transactions, peer: Peer) -> Iterator[Link]:
    """Note for the admin how it went."""
    with transaction() as db:
        link = link_to(peer, db.settings)
    try:
        yield link
    except PeerError as error:
        with transaction() as db:
            contacts.note(db, peer.id, error.detail)
        raise PeerError(f"{peer.name}: {error.detail}") from None
    with transaction() as db:
        contacts.note(db, peer.id)
