"""A study's report as it would be signed now."""

from collections.abc import Collection, Iterable
from statistics import fmean

from echofuse.domain.follow_up import is_resting
from echofuse.domain.layers import LAYERS
from echofuse.domain.measures import MEASURES, measures_of
from echofuse.domain.normal import Graded, against_normal, grade, index_volumes
from echofuse.domain.tracing import Tracing
from echofuse.domain.views import VIEW_NAMES
from echofuse_backend.clinic.patients.schemas import PatientDetails
from echofuse_backend.clinic.reports.conclusion import drafted_conclusion
from echofuse_backend.clinic.reports.content import Report, Stage
from echofuse_backend.clinic.reports.follow_up import course_of, earlier_studies
from echofuse_backend.clinic.reports.views import imported_curves, reported_view, traced_curves
from echofuse_backend.clinic.studies import state
from echofuse_backend.clinic.studies.models import Status, Study
from echofuse_backend.clinic.studies.screening import why_outdated
from echofuse_backend.clinic.studies.service import risk_factors_of
from echofuse_backend.clinic.studies.stages import stages_of
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db

FORMAT = 2


def draft(db: Db, user: User, study: Study) -> Report:
    stages = stages_of(db, study)
    names = [each.stage for each in stages]
    report = Report(
        format=FORMAT,
        study_id=study.id,
        patient=PatientDetails.model_validate(study.patient),
        study_date=study.study_date,
        stage=study.stage,
        resting=is_resting(study.stage, names),
        accession_number=study.accession_number,
        exam_details=study.exam_details,
        simulated=study.simulated,
        source=study.strain_source,
        measurements=study.measurements,
        views=[],
        normal=None,
        risk_factors=risk_factors_of(study),
        screening=None,
        stages=[_stage(db, each, names) for each in stages if len(stages) > 1],
        earlier=[],
        conclusion="",
        notes=list(study.measurements.flags) if study.measurements else [],
    )
    _add_views(db, study, report)
    _add_grades(report)
    if study.screening and (outdated := why_outdated(db, user, study, study.screening)):
        report.notes.append(outdated)
    elif study.screening:
        report.screening = study.screening.result
    if course := course_of(db, study):
        report.earlier, report.flags = list(earlier_studies(study, course)), course.flags
        report.is_baseline = course.baseline == len(report.earlier)
    report.drafted_conclusion = drafted_conclusion(report)
    report.conclusion = study.conclusion or report.drafted_conclusion
    return report


def _add_views(db: Db, study: Study, report: Report) -> None:
    tracings = []
    chosen = state.proposed(state.loops_of(db, study))
    reported = state.reported(chosen)
    for view, loop in chosen.items():
        if version := reported.get(view):
            saved = load_tracing(db, version)
            report.views.append(reported_view(view, loop, version, saved))
            report.curves += traced_curves(view, saved.tracing)
            tracings.append(saved.tracing)
        elif loop.current and loop.current.reportable:
            report.notes.append(
                f"The {VIEW_NAMES[view]} tracing is by an earlier version of the method than the others, "
                "so it is left out until it is measured again."
            )
        else:
            report.notes.append(
                f"The {VIEW_NAMES[view]} tracing is graded for review and not accepted, so it is left out."
            )
    if study.uses_import and study.imported:
        report.curves = imported_curves(study.imported.curves)
    report.left_out = [view for view in chosen if view not in reported]
    rate = report.exam_details.heart_rate_bpm or _traced_rate(tracings)
    report.exam_details = report.exam_details.model_copy(update={"heart_rate_bpm": rate})


def _traced_rate(tracings: Iterable[Tracing]) -> int | None:
    rates = [tracing.heart_rate_bpm for tracing in tracings if tracing.heart_rate_bpm]
    return round(fmean(rates)) if rates else None


def _add_grades(report: Report) -> None:
    if (measured := report.measurements) is None:
        return
    details, sex, age = report.exam_details, report.risk_factors.sex, report.risk_factors.age
    report.indexed = index_volumes(measured, details.height_cm, details.weight_kg)
    if report.indexed is None and details.height_cm and details.weight_kg:
        report.notes.append("The height and weight cannot be one person's, so volumes are not indexed.")
    elif report.indexed is None and measured.edv_ml is not None:
        report.notes.append("Volumes are graded once height and weight are known.")
    if not report.resting:
        report.notes.append("Normal ranges are for the heart at rest, so this stage is not graded.")
        return
    if measured.gls is not None:
        report.normal = against_normal(measured.gls, layer=measured.layer, sex=sex, age=age)
    grades: dict[str, Graded | None] = {
        LAYERS[layer].feature: grade(MEASURES["gls"], strain.gls, sex=sex, age=age, layer=layer)
        for layer, strain in measured.layers.items()
        if strain.gls is not None and strain.layer == LAYERS[layer].name
    }
    grades |= {
        measure.key: grade(measure, value, sex=sex, age=age)
        for result in filter(None, [measured, report.indexed])
        for measure in measures_of(result)
        if (value := measure.value(result)) is not None
    }
    report.grades = {key: graded for key, graded in grades.items() if graded}


def _stage(db: Db, study: Study, names: Collection[str | None]) -> Stage:
    versions = state.reported(state.proposed(state.loops_of(db, study))).values()
    tracings = (load_tracing(db, version).tracing for version in versions)
    return Stage(
        study_id=study.id,
        name=study.stage or "Rest",
        resting=is_resting(study.stage, names),
        signed=study.status == Status.SIGNED,
        source=study.strain_source,
        heart_rate_bpm=study.exam_details.heart_rate_bpm or _traced_rate(tracings),
        measurements=study.measurements,
    )
