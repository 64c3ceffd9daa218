"""Measure earlier studies by today's method and network, and keep that beside their own results."""

from collections.abc import Sequence
from contextlib import suppress

from echofuse.base.errors import InputError
from echofuse.domain.tracing import METHOD, Tracing
from echofuse.domain.views import View
from echofuse.echo.network.tissue import load_model
from echofuse.echo.study import combine_views
from echofuse_backend.clinic.cohorts.service import outdated_studies
from echofuse_backend.clinic.kinds import measure_cohort
from echofuse_backend.clinic.kinds.measure_earlier import (
    KIND,
    MeasuredEarlier,
    MeasuredVisit,
    MeasureEarlierParams,
)
from echofuse_backend.clinic.reports.follow_up import course_of
from echofuse_backend.clinic.studies import state
from echofuse_backend.clinic.studies.access import audit, get_study
from echofuse_backend.clinic.studies.models import Study
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_backend.data.networks.service import model_folder
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import NotFound
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs
from echofuse_worker.tracing import measured_again


@runs(KIND)
def run(job: JobContext, params: MeasureEarlierParams) -> MeasuredEarlier:
    network = _network_in_use(job.db)
    if (course := course_of(job.db, get_study(job.db, job.user, params.study_id))) is None:
        return MeasuredEarlier(visits=[])
    *earlier, now = course.visits
    if now.visit.network not in (None, network):
        raise InputError(
            "This study was outlined by a network that is no longer in use. Trace it afresh first."
        )
    outdated = [
        each.study_id
        for each in earlier
        if each.as_earlier.method != METHOD or each.as_earlier.network not in (None, network)
    ]
    return _measure(job, outdated, network)


@runs(measure_cohort.KIND)
def run_for_cohort(job: JobContext, params: measure_cohort.MeasureCohortParams) -> MeasuredEarlier:
    network = _network_in_use(job.db)
    return _measure(job, outdated_studies(job.db, network, simulated=params.simulated), network)


def _network_in_use(db: Db) -> str:
    return load_model(model_folder(db)).name


def _measure(job: JobContext, study_ids: Sequence[str], network: str) -> MeasuredEarlier:
    """Each study is stored as it is done, so a job that is stopped loses only the one in hand."""
    visits = []
    for position, study_id in enumerate(study_ids):
        job.progress(position / len(study_ids))
        with suppress(NotFound), job.transaction() as db:  # it may be deleted meanwhile
            user = db.merge(job.user, load=False)
            if visit := _measure_study(db, user, get_study(db, user, study_id), network):
                visits.append(visit)
    return MeasuredEarlier(visits=visits)


def _measure_study(db: Db, user: User, study: Study, network: str) -> MeasuredVisit | None:
    """The study is locked only once it is measured, and passed over if it was changed meanwhile."""
    revision = study.revision
    if not (tracings := _by_todays_method(db, study, network)):
        return None
    usable = [tracing for tracing in tracings.values() if tracing]
    again = combine_views(usable) if usable else None
    state.lock(db, study)
    if study.revision != revision + 1:
        return None
    state.set_remeasured(study, again)
    if again:
        state.note(db, user, study, "Measured by today’s method and network, for follow-up and cohorts")
        audit(db, user, "study.measure_again", study)
    return MeasuredVisit(
        study_date=study.study_date,
        gls=again.gls if again else None,
        ef=again.ef if again else None,
        left_out=[view for view, tracing in tracings.items() if tracing is None],
    )


def _by_todays_method(db: Db, study: Study, network: str) -> dict[View, Tracing | None]:
    """None for a view that raises a doubt which nobody accepted when its study was reported."""
    chosen = state.proposed(state.loops_of(db, study))
    tracings: dict[View, Tracing | None] = {}
    for view, version in state.reported(chosen).items():
        saved = load_tracing(db, version)
        try:
            tracing = measured_again(db, chosen[view], saved, afresh=saved.tracing.network != network).tracing
        except InputError:  # a correction that today's beats do not fit
            tracings[view] = None
        else:
            tracings[view] = None if _has_new_doubts(tracing, saved.tracing) else tracing
    return tracings


def _has_new_doubts(tracing: Tracing, accepted: Tracing) -> bool:
    """The findings of 0.1.0 have no codes, so their words are compared too."""
    seen = {name for each in accepted.findings if each.severity != "note" for name in (each.code, each.text)}
    doubts = [each for each in tracing.findings if each.severity != "note"]
    return tracing.verdict == "rejected" or any(seen.isdisjoint((each.code, each.text)) for each in doubts)
