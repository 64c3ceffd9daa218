"""A tracing as facts, tables and figures. Which numbers show, and how, comes from `domain.measures`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from echofuse.base.arrays import Floats
from echofuse.base.records import to_record
from echofuse.domain.layers import LAYERS
from echofuse.domain.measures import MEASURES, Measure, measures_of
from echofuse.domain.segments import NAMES
from echofuse.domain.study import StudySegment
from echofuse.domain.tracing import SEGMENT_BORDERS, Beat, LayerStrain, Segment, Tracing
from echofuse.domain.views import VIEW_NAMES, VIEW_SEGMENTS
from echofuse_backend.data.loops.schemas import TraceResult
from echofuse_backend.http.presentation import Chart, Fact, Link, Presentation, Table

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def present_tracing(params: object, result: TraceResult) -> Presentation:
    view = VIEW_NAMES[result.view] if result.view else "unrecognised"
    headline = {
        "good": f"The {view} view was traced.",
        "review": f"The {view} view was traced, and needs review.",
        "rejected": "The loop was rejected for strain.",
    }[result.verdict]
    charts = [
        Chart("Segment strain", lambda: _curves(result)),
        Chart("Peak systolic strain", lambda: peak_bullseye(result.segments_and_cap)),
    ]
    measured = bool(result.segments) and result.verdict != "rejected"
    return Presentation(
        headline=headline,
        facts=[_fact(result, *reading) for reading in result.readings()] if measured else (),
        tables=[*_segment_tables(result), _beats_table(result)] if measured else (),
        charts=charts if measured else (),
        notes=result.notes,
        warnings=result.reasons,
        links=[Link("Open in the viewer", f"/loops/{result.loop_id}")],
    )


def peak_bullseye(segments: Iterable[Segment | StudySegment]) -> Figure:
    from echofuse.figures.bullseye import bullseye

    drawn = {segment.number: segment for segment in segments}
    return bullseye(
        {number: segment.peak_systolic for number, segment in drawn.items()},
        uncertainties={number: segment.uncertainty for number, segment in drawn.items()},
    )


def viewer_design() -> dict[str, object]:
    """How the viewer divides and colours a contour, and which numbers it shows."""
    from echofuse.figures import bullseye
    from echofuse.figures.strain import SEGMENT_COLOURS

    return {
        "borders": SEGMENT_BORDERS,
        "colours": SEGMENT_COLOURS,
        "segments": VIEW_SEGMENTS,
        "bullseye": {
            "outlines": {number: bullseye.outline(number).round(3).tolist() for number in NAMES},
            "centres": {number: bullseye.centre(number).round(3).tolist() for number in NAMES},
            "walls": list(map(to_record, bullseye.wall_labels())),
            "scale": asdict(bullseye.STRAIN),
        },
        "layers": {layer: asdict(spec) for layer, spec in LAYERS.items()},
        "measures": {key: asdict(measure) for key, measure in MEASURES.items()},
        "of_loop": [measure.key for measure in measures_of(Tracing)],
        "of_segment": [measure.key for measure in measures_of(Segment)],
        "segment_headings": [measure.short_heading for measure in measures_of(Segment)],
    }


def facts_table(title: str, facts: Iterable[Fact]) -> Table:
    return Table(
        title, ["Item", "Value", "Unit", "Note"], [(f.label, f.value, f.unit, f.note) for f in facts]
    )


def segment_table(title: str, segments: Iterable[Segment | StudySegment], note: str = "") -> Table:
    measures = measures_of(Segment)
    headings = [*(each.heading for each in measures), "Tracking", "End-systolic uncertainty (±, 90%)"]
    rows = [
        [
            segment.number,
            segment.name,
            *(each.value(segment) for each in measures),
            segment.grade,
            segment.uncertainty,
        ]
        for segment in segments
    ]
    return Table(title, ["Segment", "Name", *headings], rows, note=note)


def tracing_tables(tracing: Tracing) -> list[Table]:
    """The summary, each layer's segments, the beats and the curves. Frames count from 1, as in the viewer."""
    return [
        facts_table("Tracing", _summary(tracing)),
        *_segment_tables(tracing),
        _beats_table(tracing),
        _curves_table(tracing),
    ]


def _fact(tracing: Tracing, measure: Measure, holder: LayerStrain) -> Fact:
    half = measure.half_interval(holder)
    remarks = (
        None if half is None else f"± {half:.{measure.digits}f}",
        f"Peak systolic, {holder.layer}" if measure.layered else None,
        "Single plane" if measure.from_discs else None,
    )
    note = tracing.not_measured.get(measure.key, "") if measure.value(holder) is None else None
    label = _of_layer(measure.label, holder)
    return Fact(
        label, measure.value(holder), measure.unit, note or ". ".join(filter(None, remarks)), measure.digits
    )


def _summary(tracing: Tracing) -> Iterator[Fact]:
    yield Fact("View", tracing.view)
    yield Fact("Verdict", tracing.verdict, note=" ".join(tracing.reasons))
    yield Fact("Data", "simulated" if tracing.simulated else "real")
    for measure, holder in tracing.readings():
        yield (fact := _fact(tracing, measure, holder))
        if (half := measure.half_interval(holder)) is not None:
            yield Fact(f"{fact.label}, uncertainty", half, measure.unit, "Half the 90% interval")
    yield Fact("Method", tracing.method, note="Strain of different versions cannot be compared")
    yield Fact("Network", tracing.network)


def _of_layer(title: str, strain: LayerStrain) -> str:
    """The endocardium's names go without their layer."""
    return title if strain.layer == LAYERS["endo"].name else f"{title}, {strain.layer}"


def _segment_tables(tracing: Tracing) -> list[Table]:
    return [
        segment_table(_of_layer("Segments", strain), strain.segments_and_cap)
        for strain in (tracing, *tracing.outer_layers.values())
    ]


def _beats_table(tracing: Tracing) -> Table:
    measures = measures_of(Beat)
    return Table(
        "Beats",
        [
            "Beat",
            "ED frame",
            "ES frame",
            "Duration (ms)",
            *(each.short_heading for each in measures),
            "Irregular",
        ],
        [
            (
                *(number, beat.ed_frame + 1, beat.es_frame + 1, beat.duration_ms),
                *(measure.value(beat) for measure in measures),
                beat.irregular,
            )
            for number, beat in enumerate(tracing.beats, start=1)
        ],
    )


def _curves_table(tracing: Tracing) -> Table:
    def of(strain: LayerStrain) -> dict[str, Floats | None]:
        curves = {"Global strain": strain.global_curve}
        curves |= {f"{segment.number} {segment.name}": segment.curve for segment in strain.segments_and_cap}
        return {f"{_of_layer(name, strain)} (%)": curve for name, curve in curves.items()}

    curves = {"Time (ms)": tracing.frame_times_ms} | of(tracing)
    curves[f"Volume ({'ml' if tracing.spacing_mm else '% of end-diastolic'})"] = tracing.volume_curve
    curves["Left atrial strain (%)"] = tracing.la_curve
    for strain in tracing.outer_layers.values():
        curves |= of(strain)
    columns = {name: curve for name, curve in curves.items() if curve is not None}
    rows = [(frame, *row) for frame, row in enumerate(zip(*columns.values(), strict=True), start=1)]
    return Table("Curves", ["Frame", *columns], rows)


def _curves(tracing: Tracing) -> Figure:
    from echofuse.figures.strain import strain_curves

    return strain_curves(tracing)
