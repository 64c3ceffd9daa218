"""How a study changes: lock it, change it, then derive what follows from the change.

Several workers and clinicians write to one study at once. Whoever holds the lock reads the others'
committed work, so the derived strain and status never miss a view.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select, update

from echofuse.base.records import part_values
from echofuse.domain.sources import traced_source
from echofuse.domain.study import StudyChambers, StudyMeasurements
from echofuse.domain.views import View
from echofuse.echo.choice import Standing, best_of_each_view
from echofuse.echo.study import combine_views
from echofuse_backend.clinic.studies.models import Status, Study, StudyEvent
from echofuse_backend.data.loops.models import StoredLoop, TracingVersion, Use
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_backend.data.loops.versions import FROZEN
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict, NotFound


def lock(db: Db, study: Study) -> None:
    """Hold the study until the transaction ends, and read it afresh."""
    if not db.change(update(Study).filter_by(id=study.id).values(revision=Study.revision + 1)):
        raise NotFound("This study has been deleted.")
    db.refresh(study)


def check_open(study: Study) -> None:
    if study.status == Status.SIGNED:
        raise Conflict(FROZEN)


def lock_open(db: Db, study: Study) -> None:
    lock(db, study)
    check_open(study)


def note(db: Db, user: User, study: Study, text: str) -> None:
    db.add(StudyEvent(study_id=study.id, user_id=user.id, text=text))


def study_of(db: Db, loop: StoredLoop) -> Study | None:
    return db.get(Study, loop.study_id) if loop.study_id else None


def loops_of(db: Db, study: Study) -> Sequence[StoredLoop]:
    query = select(StoredLoop).filter_by(study_id=study.id).order_by(StoredLoop.created_at, StoredLoop.label)
    db.flush()
    return db.scalars(query.execution_options(populate_existing=True)).all()


def proposed(loops: Iterable[StoredLoop]) -> dict[View, StoredLoop]:
    """For each view, the loop that a person chose, or else the one that measures best."""
    return best_of_each_view(
        (version.view, _standing(loop, version), loop)
        for loop in loops
        if (version := loop.current) and version.view and version.verdict != "rejected"
        if loop.use != Use.SET_ASIDE
    )


def _standing(loop: StoredLoop, version: TracingVersion) -> Standing:
    return Standing(
        loop.use == Use.CHOSEN, version.gls is not None, version.reportable, version.method, version.quality
    )


def reported(chosen: Mapping[View, StoredLoop]) -> dict[View, TracingVersion]:
    """The tracings that make up a study: those that are good or accepted, by the newest of their methods."""
    usable = {view: loop.current for view, loop in chosen.items() if loop.current and loop.current.reportable}
    newest = max((version.method for version in usable.values()), default=None)
    return {view: version for view, version in usable.items() if version.method == newest}


def traced(db: Db, chosen: Mapping[View, StoredLoop]) -> StudyMeasurements | None:
    tracings = [load_tracing(db, version).tracing for version in reported(chosen).values()]
    return combine_views(tracings) if tracings else None


def set_use(db: Db, study: Study, loop: StoredLoop, use: Use) -> None:
    if use == Use.CHOSEN and loop.current:
        for other in loops_of(db, study):
            if other.use == Use.CHOSEN and other.current and other.current.view == loop.current.view:
                other.use = Use.AUTOMATIC
    loop.use, loop.set_aside_at = use, db.clock() if use == Use.SET_ASIDE else None


def derive(db: Db, study: Study) -> None:
    """Derive the strain and status of a locked, open study from its tracings and its import."""
    loops = loops_of(db, study)
    chosen = proposed(loops)
    measurements = traced(db, chosen)
    source = traced_source("endo", measurements.method) if measurements else None
    imported = study.imported
    if imported and study.uses_import:
        source, measurements = imported.source, _with_volumes(imported.measurements, measurements)
    study.simulated = any(loop.simulated for loop in loops) or bool(
        imported and imported.measurements.simulated
    )
    study.strain_source, study.measurements = source, measurements
    set_remeasured(study, None)
    study.gls, study.ef = (measurements.gls, measurements.ef) if measurements else (None, None)
    if not study.uses_import and len(reported(chosen)) < len(chosen):
        study.status = Status.REVIEW
    else:
        study.status = Status.READY if measurements else Status.EMPTY
    db.flush()


def set_remeasured(study: Study, again: StudyMeasurements | None) -> None:
    latest = again or study.measurements
    study.remeasured, study.network = again, latest.network if latest and not study.uses_import else None


def _with_volumes(imported: StudyMeasurements, traced: StudyMeasurements | None) -> StudyMeasurements:
    """Strain comes from one source only. Volumes come from tracing, since no import holds them."""
    if traced is None:
        return imported
    return replace(
        imported, **part_values(traced, StudyChambers), method=traced.method, network=traced.network
    )
