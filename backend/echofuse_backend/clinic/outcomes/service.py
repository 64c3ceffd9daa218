"""Previewing a sheet, entering exactly what the preview showed, and undoing that."""

from collections import defaultdict
from collections.abc import Mapping
from hashlib import sha256
from typing import BinaryIO

from sqlalchemy import func, select

from echofuse.tables.mapping_types import Dialogue
from echofuse_backend.clinic.outcomes.matching import is_frozen, match_rows, value_of
from echofuse_backend.clinic.outcomes.models import SheetEntry
from echofuse_backend.clinic.outcomes.schemas import (
    Change,
    EnteredSheet,
    SheetOptions,
    SheetPreview,
    Undone,
    Value,
)
from echofuse_backend.clinic.patients.matching import lock_register
from echofuse_backend.clinic.patients.service import require_clinician
from echofuse_backend.clinic.studies import entries, state
from echofuse_backend.clinic.studies.access import audit, get_study
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.data.datasets.inspection import require_modest
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db, new_id
from echofuse_backend.platform.errors import Conflict, NotFound, TooLarge
from echofuse_backend.platform.settings import MEGABYTE

_CHANGED = "A study has changed since the preview, so nothing was entered. Look at the preview again."


def enter_sheet(db: Db, user: User, file: BinaryIO, options: SheetOptions) -> SheetPreview:
    from echofuse_backend.clinic.outcomes.sheet import read_sheet  # pandas would slow every start

    require_clinician(user)
    limit = db.settings.max_table_mb * MEGABYTE
    if len(content := file.read(limit + 1)) > limit:
        raise TooLarge(f"A table may take {db.settings.max_table_mb} MB.")
    require_modest([content])
    dialogue = Dialogue(dict(options.answers))
    rows = read_sheet(content, dialogue) or []
    if options.fingerprint:
        lock_register(db)  # so that no study moves between being matched and being changed
    previews = match_rows(db, rows, options, dialogue)
    record(db, user, "sheet.preview")
    preview = SheetPreview(questions=dialogue.questions, notes=list(dialogue.notes))
    if any(question.is_open for question in dialogue.questions):
        return preview

    plan: defaultdict[str, dict[str, Change]] = defaultdict(dict)
    for row in previews:
        if row.study and row.state == "matched":
            plan[row.study.study_id] |= {change.name: change for change in row.changes}
    preview.rows, preview.fingerprint = previews, sha256(repr(dict(plan)).encode()).hexdigest()[:16]
    if options.fingerprint not in (None, preview.fingerprint):
        raise Conflict(_CHANGED)
    if options.fingerprint and plan:
        preview.sheet_id = _enter(db, user, plan)
    return preview


def list_sheets(db: Db, user: User) -> list[EnteredSheet]:
    """Those that can be undone, the latest first."""
    require_clinician(user)
    entered = func.min(SheetEntry.created_at).label("created_at")
    studies = func.count().label("studies")
    query = select(SheetEntry.sheet_id.label("id"), User.name.label("author"), entered, studies).join(User)
    rows = db.execute(query.group_by(SheetEntry.sheet_id, User.name).order_by(entered.desc()))
    return [EnteredSheet(**row._mapping) for row in rows]


def undo_sheet(db: Db, user: User, sheet_id: str) -> Undone:
    """Put back what a sheet changed, except where someone has changed it again or signed it since."""
    require_clinician(user)
    lock_register(db)
    made = db.scalars(select(SheetEntry).filter_by(sheet_id=sheet_id).order_by(SheetEntry.study_id)).all()
    if not made:
        raise NotFound("No such sheet. It may have been undone already.")
    undone = Undone(restored=0, kept=0)
    for entry in made:
        state.lock(db, study := get_study(db, user, entry.study_id))
        standing = {each.name: each.before for each in entry.changes if _stands(study, each.name, each.after)}
        _set(db, user, study, standing, "Undid what a sheet entered")
        undone.restored += len(standing)
        undone.kept += len(entry.changes) - len(standing)
        db.delete(entry)
    return undone


def _enter(db: Db, user: User, plan: Mapping[str, Mapping[str, Change]]) -> str:
    sheet_id = new_id()
    for study_id, changes in sorted(plan.items()):
        state.lock(db, study := get_study(db, user, study_id))
        if not all(_stands(study, name, change.before) for name, change in changes.items()):
            raise Conflict(_CHANGED)
        _set(
            db, user, study, {name: change.after for name, change in changes.items()}, "Entered from a sheet"
        )
        db.add(SheetEntry(sheet_id=sheet_id, user_id=user.id, study_id=study_id, changes=[*changes.values()]))
    return sheet_id


def _stands(study: Study, name: str, value: Value) -> bool:
    return value_of(study, name) == value and not is_frozen(study, name)


def _set(db: Db, user: User, study: Study, values: Mapping[str, Value], words: str) -> None:
    """The caller has checked each value that this replaces, so it is entered on the present revision."""
    if not values:
        return
    factors = dict(values)
    outcome = {"outcome": factors.pop("outcome")} if "outcome" in factors else {}
    entries.enter(db, user, study, study.details_revision, {**outcome, "risk_factors": factors})
    state.note(db, user, study, f"{words}: {', '.join(values).replace('_', ' ')}")
    audit(db, user, "study.outcome" if outcome else "study.change", study)
