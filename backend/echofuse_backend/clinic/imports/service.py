"""A study's strain from a table or from a vendor's exports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, BinaryIO

from pydantic import Field

from echofuse.base.errors import InputError
from echofuse.tables.mapping_types import Dialogue, Question
from echofuse_backend.clinic.filing import placing
from echofuse_backend.clinic.imports import earlier
from echofuse_backend.clinic.patients.matching import lock_register
from echofuse_backend.clinic.studies import entries, state
from echofuse_backend.clinic.studies.access import audit, get_study
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.clinic.studies.records import ImportedStrain
from echofuse_backend.clinic.studies.schemas import Edit
from echofuse_backend.clinic.studies.sources import listed
from echofuse_backend.data.datasets.inspection import require_modest
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict, TooLarge
from echofuse_backend.platform.schemas import Schema
from echofuse_backend.platform.settings import MEGABYTE

MAX_FILES = 6


class ImportOptions(Edit):
    answers: dict[str, str] = Field({}, max_length=200)
    valve_closure_ms: list[Annotated[float, Field(ge=100, le=900)] | None] = Field([], max_length=MAX_FILES)
    """For each file, from end-diastole. None keeps the file's own."""
    preview: bool = False
    """Only read the files and ask the questions."""


class ImportOutcome(Schema):
    saved: bool
    questions: list[Question] = Field(description="What the files leave open, with the answers given so far.")
    notes: list[str]


def import_strain(
    db: Db, user: User, study_id: str, files: Sequence[BinaryIO], options: ImportOptions
) -> ImportOutcome:
    # pandas would slow every start.
    from echofuse_backend.clinic.imports.provenance import hand_over_patient
    from echofuse_backend.clinic.imports.strain_files import is_open, read_strain

    study = get_study(db, user, study_id)
    state.check_open(study)
    if len(files) > MAX_FILES:
        raise InputError(f"Give one table, or at most {MAX_FILES} exports of one study.")
    if sum(file.seek(0, 2) for file in files) > db.settings.max_table_mb * MEGABYTE:
        raise TooLarge(f"Strain files may take {db.settings.max_table_mb} MB.")
    for file in files:
        file.seek(0)
    dialogue, read_at = Dialogue(options.answers), study.details_revision
    require_modest(contents := [file.read() for file in files])
    imported = read_strain(db, study, contents, dialogue, options.valve_closure_ms)
    if imported:
        replaced = earlier.replaced_entries(study, imported, dialogue)
        risk_factors = earlier.risk_factors_to_enter(study, imported.risk_factors, dialogue)
    if imported is None or options.preview or is_open(dialogue):
        return ImportOutcome(saved=False, questions=dialogue.questions, notes=list(dialogue.notes))

    lock_register(db)
    state.lock_open(db, study)
    if study.details_revision != read_at:
        raise Conflict("The study changed while the files were read. Nothing was imported; try again.")
    has_loops = bool(state.loops_of(db, study))
    placing.check_simulated(study, simulated=imported.measurements.simulated, has_data=has_loops)
    before = earlier.entries_of(study.imported) if study.imported else {}
    after = earlier.entries_of(imported)
    changes = {name: (before.get(name), after.get(name)) for name in before | after}
    entries.claim(db, user, study, options.based_on, changes)
    _note(db, user, study, imported, replacing=bool(replaced))
    # The questions showed these as they stand, so they are entered on the present revision.
    entries.enter(
        db, user, study, study.details_revision, {"risk_factors": risk_factors, "uses_import": True}
    )
    export = imported.export and hand_over_patient(db, study, imported.export)
    study.imported = replace(imported, export=export)
    state.derive(db, study)
    audit(db, user, "study.import", study)
    return ImportOutcome(saved=True, questions=dialogue.questions, notes=list(dialogue.notes))


def _note(db: Db, user: User, study: Study, imported: ImportedStrain, *, replacing: bool) -> None:
    verb = "Replaced imported strain" if replacing else "Imported strain"
    state.note(db, user, study, f"{verb}: {listed(imported.source)}")
    closures = study.imported.valve_closure_ms if study.imported else {}
    for view, closure_ms in imported.valve_closure_ms.items():
        if closure_ms != closures.get(view):
            state.note(
                db, user, study, f"Set valve closure to {closure_ms:g} ms in the imported {view.upper()}"
            )
