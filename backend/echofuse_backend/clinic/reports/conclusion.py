"""A first conclusion, for the clinician to edit.

It holds no numbers, so that an edited copy is not left behind by a corrected contour.
"""

from itertools import groupby

from echofuse.domain.follow_up import Visit, compare
from echofuse.domain.layers import LAYERS, layer_in
from echofuse.domain.normal import NORMAL
from echofuse.domain.study import StudyMeasurements
from echofuse_backend.clinic.reports.changes import ACROSS_NETWORKS, CRITERIA
from echofuse_backend.clinic.reports.content import Report

_SIZES = {"edv_index": "At end-diastole the ventricle is {}.", "la_volume_index": "The left atrium is {}."}


def drafted_conclusion(report: Report) -> str:
    if (measured := report.measurements) is None:
        return ""
    if not report.resting:
        return _under_stress(report, measured)
    layer = layer_in(measured.layer)
    values = {
        "Left ventricular ejection fraction": (measured.ef, "ef"),
        "Global longitudinal strain": (measured.gls, LAYERS[layer].feature if layer else ""),
    }
    sentences = []
    for subject, (value, key) in values.items():
        graded = report.grades.get(key)
        state = f"is {graded.grade}" if graded else "was not measured" if value is None else "is not graded"
        sentences.append(f"{subject} {state}.")
    for key, sentence in _SIZES.items():
        if graded := report.grades.get(key):
            sentences.append(sentence.format("not enlarged" if graded.grade == NORMAL else graded.grade))
    return " ".join([*sentences, *_follow_up(report)])


def _under_stress(report: Report, measured: StudyMeasurements) -> str:
    """No range is published for a stage of stress, so it is set against the exam's own rest."""
    opening = f"Stress exam: {report.stage}."
    rest = next((stage for stage in report.stages if stage.resting), None)
    if rest is None or rest.measurements is None:
        return opening
    found = compare(
        Visit.of(rest.measurements, report.study_date, rest.source or ""),
        Visit.of(measured, report.study_date, report.source or ""),
    )
    sentences = [opening]
    for name, change, ways in (
        ("EF", found.ef, ("lower", "higher")),
        ("GLS", found.gls, ("stronger", "weaker")),
    ):
        if change is None:
            continue
        # Grades and criteria, which can lift a change out of its error, do not hold under stress.
        size = round(abs(change.later - change.earlier), 1)
        if not size or size < (change.smallest_detectable or 0):
            sentences.append(f"{name} is not distinguishable from that at rest.")
        else:
            sentences.append(f"{name} is {ways[change.later > change.earlier]} than at rest.")
    return " ".join(sentences)


def _follow_up(report: Report) -> list[str]:
    baseline = next((earlier for earlier in report.earlier if earlier.baseline), None)
    if baseline is None:
        return []
    sentences = []
    for since, flags in groupby(report.flags, lambda flag: flag.since):
        visit = "the baseline" if since == baseline.study_date else "an earlier visit"
        sentences.append(f"Since {visit}, {', and '.join(CRITERIA[flag.criterion] for flag in flags)}.")
    compared = [name for name, change in (("GLS", baseline.gls), ("EF", baseline.ef)) if change]
    if baseline.obstacles or not compared:
        sentences.append(f"The baseline cannot be compared{' in full' if compared else ''} with this study.")
    elif not sentences:
        sentences.append(
            f"The change in {' and '.join(compared)} since the baseline meets no flag’s criterion."
        )
    if baseline.across_networks:
        sentences.append(f"The baseline is compared {ACROSS_NETWORKS}.")
    return sentences
