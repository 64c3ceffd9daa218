"""Every change to a loop. A study is always locked before its loop, and derived again after the change."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import select

from echofuse_backend.clinic.reports.models import SignedReport
from echofuse_backend.clinic.studies import state
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.data.loops import versions
from echofuse_backend.data.loops.access import audit, get_loop
from echofuse_backend.data.loops.models import StoredLoop, TracingVersion, Use
from echofuse_backend.data.loops.schemas import LoopChange
from echofuse_backend.data.loops.service import erase_loops
from echofuse_backend.data.loops.stored import SavedTracing, load_tracing, read_saved, save_tracing
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict, Forbidden


@contextmanager
def changing(db: Db, user: User, loop: StoredLoop, based_on: int | None) -> Iterator[Study | None]:
    """Lock a loop for a change, and give its study. A researcher's loop has none.

    As with a study's entries, a request that names no version never undoes a colleague's work.
    """
    if study := state.study_of(db, loop):
        _read_ahead(db, study, loop)
        state.lock(db, study)
    versions.lock(db, loop, based_on)
    if study and based_on is None and (colleague := colleague_at_work(user, loop)):
        raise Conflict(
            f"{colleague.name} has worked on this tracing. Read it, and send its version as based_on."
        )
    yield study
    if study:
        state.derive(db, study)


def _read_ahead(db: Db, study: Study, loop: StoredLoop) -> None:
    """Read what deriving may need, with this loop or without it, while nobody waits for the lock."""
    loops = state.loops_of(db, study)
    without = state.proposed(other for other in loops if other is not loop)
    for each in {*state.proposed(loops).values(), *without.values()}:
        if each.current and (each.current.reportable or each is loop):
            with suppress(OSError):  # it may be deleted at this moment
                load_tracing(db, each.current)


def colleague_at_work(user: User, loop: StoredLoop) -> User | None:
    """Who else edited or accepted the current version. The first version is the machine's."""
    if (version := loop.current) is None:
        return None
    people = (version.author if version.number > 1 else None, version.accepted_by)
    return next((person for person in people if person and person.id != user.id), None)


@contextmanager
def _editing(db: Db, user: User, loop: StoredLoop, based_on: int | None) -> Iterator[None]:
    """Make a new version. An edit goes into the history, and never hands a view to another loop."""
    with changing(db, user, loop, based_on) as study:
        standing = state.proposed(state.loops_of(db, study)) if study else {}
        yield
        if study and (version := loop.current) and version.number > 1:
            state.note(db, user, study, f"{loop.label}, version {version.number}: {version.change}")
            if version.view and loop.use != Use.SET_ASIDE:
                state.set_use(db, study, standing.get(version.view, loop), Use.CHOSEN)


def add_version(
    db: Db, user: User, loop: StoredLoop, saved: SavedTracing, change: str, *, based_on: int | None = None
) -> TracingVersion:
    file_key = save_tracing(db, saved, after=loop.current)
    if loop.study_id and saved.tracing.verdict == "good":
        read_saved(db.files.store, file_key)  # likewise ahead of the lock
    with _editing(db, user, loop, based_on):
        return versions.append_version(db, user, loop, saved, change, file_key=file_key)


def restore_version(db: Db, user: User, loop: StoredLoop, number: int, *, based_on: int) -> TracingVersion:
    with _editing(db, user, loop, based_on):
        return versions.restore_version(db, user, loop, number)


def accept_version(db: Db, user: User, loop: StoredLoop, *, based_on: int) -> None:
    with changing(db, user, loop, based_on) as study:
        versions.accept_version(db, user, loop)
        if study:
            state.note(db, user, study, f"Accepted version {loop.version} of {loop.label}")
            state.set_use(db, study, loop, Use.CHOSEN)


def change_use(db: Db, user: User, loop_id: str, change: LoopChange) -> None:
    loop = get_loop(db, user, loop_id)
    with changing(db, user, loop, change.based_on) as study:
        if study is None:
            raise Conflict("Only the loops of a study are chosen or set aside.")
        verb = {Use.CHOSEN: "Chose", Use.SET_ASIDE: "Set aside", Use.AUTOMATIC: "Put back"}[change.use]
        state.note(db, user, study, f"{verb} {loop.label}")
        state.set_use(db, study, loop, change.use)
        audit(db, user, "loop.change", loop)


def delete_loop(db: Db, user: User, loop_id: str, *, based_on: int | None = None) -> None:
    loop = get_loop(db, user, loop_id)
    if loop.export_id:
        raise Forbidden("A de-identified loop belongs to its export, which only a clinician can withdraw.")
    with changing(db, user, loop, based_on) as study:
        if study:
            if loop.label in signed_loops(db, study):
                raise Conflict("A signed report rests on this loop, so it stays. Set it aside instead.")
            state.note(db, user, study, f"Deleted {loop.label}")
        audit(db, user, "loop.delete", loop)
        erase_loops(db, [loop])


def signed_loops(db: Db, study: Study) -> set[str]:
    reports = db.scalars(select(SignedReport.content).filter_by(study_id=study.id))
    return {view.loop for report in reports for view in report.views}
