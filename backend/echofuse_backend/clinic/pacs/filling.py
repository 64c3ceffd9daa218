"""Filling a site with a peer's exams, a part at a time and the oldest first."""

from collections.abc import Callable, Iterator
from datetime import timedelta

from echofuse.readers.loops.dicom.values import text_of
from echofuse_backend.clinic.filing.parts import PART_LOOPS, Part, Transactions
from echofuse_backend.clinic.pacs.search import query_of, ultrasound_exam
from echofuse_backend.clinic.pacs.transfers import contact, none_came, pull
from echofuse_backend.clinic.peers.link import Link
from echofuse_backend.clinic.peers.models import Peer
from echofuse_backend.clinic.peers.schemas import ExamQuery, PacsHeadway
from echofuse_backend.identity.models import User

_FAILURES_THAT_STOP = 10
"""After so many exams in a row of which nothing came, the fault is taken to be the peer's."""


def import_part(
    transaction: Transactions,
    user: User,
    peer: Peer,
    query: ExamQuery,
    start: PacsHeadway,
    progress: Callable[[float], None],
) -> Part[PacsHeadway]:
    """Fetch the next exams, and queue their tracings behind all other work."""
    so_far, failures = start.model_copy(), 0
    not_taken: dict[str, str] = {}
    with contact(transaction, peer) as link:
        for day, study_uid in _exams_from(link, query, start):
            if (files := so_far.files - start.files) >= PART_LOOPS:
                return Part(so_far, False, not_taken)
            progress(files / PART_LOOPS)
            came = pull(transaction, user, peer, link, study_uid, background=True)
            so_far.days, so_far.after_uid = day, study_uid
            so_far.files += came[True]
            if came[True] and not came[False]:
                so_far.fetched += 1
            else:
                so_far.incomplete += 1
                not_taken[study_uid] = "Some images did not come." if came[True] else "No image came."
            failures = failures + 1 if came[False] and not came[True] else 0
            if failures >= _FAILURES_THAT_STOP:
                raise none_came(peer)
        if failures and not so_far.files:
            raise none_came(peer)
    return Part(so_far, True, not_taken)


def _exams_from(link: Link, query: ExamQuery, start: PacsHeadway) -> Iterator[tuple[int, str]]:
    """Each day is asked for by itself, since archives cut a long answer short, often without saying so."""
    for number in range(start.days, (query.last_day - query.first_day).days + 1):
        day, uids = query.first_day + timedelta(days=number), set()
        for tags in link.find(query_of(StudyDate=f"{day:%Y%m%d}", ModalitiesInStudy="US")):
            exam, description = ultrasound_exam(tags), text_of(tags, "StudyDescription") or ""
            described = (query.description or "").casefold() in description.casefold()
            if exam and exam.study_uid and exam.study_date == day and described:
                uids.add(exam.study_uid)
        done = start.after_uid if number == start.days else ""
        yield from ((number, uid) for uid in sorted(uids) if uid > done)
