"""The geometry of the PDF's figures, in fractions of each one's box from its top left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from math import ceil, floor

from echofuse.base.arrays import Floats
from echofuse.domain.follow_up import TrendPoint, thresholds
from echofuse.domain.measures import MEASURES
from echofuse.domain.segments import NAMES
from echofuse.domain.study import StudyMeasurements
from echofuse.figures import bullseye, theme
from echofuse_backend.clinic.reports.content import Curve, Report, ViewCurves
from echofuse_backend.clinic.reports.wording import day
from echofuse_frontend.filters import number

Point = tuple[float, float]

LABEL_WIDTH = 0.1
CURVE_COLOURS = ("#096b7b", "#b34d00", "#4649a8", "#7a5c00", "#9c3f73", "#00694d")
"""Dark enough for a grey printer."""


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[Point]
    colour: str = theme.INK
    dash: int = 0
    width: float = 0.7


@dataclass(frozen=True)
class Mark:
    at: Point
    label: str
    solid: bool


@dataclass(frozen=True)
class Chart:
    title: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    lines: Sequence[Line]
    marks: Sequence[Mark] = field(default_factory=list)


@dataclass(frozen=True)
class Axis:
    """From the value at the left or top to that at the right or bottom."""

    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round((value - self.start) / (self.end - self.start or 1), 4)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        low, high = sorted((self.start, self.end))
        steps = (size * 10**power for power in range(12) for size in (1, 2, 5))
        step = next(step for step in steps if (high - low) / step <= most)
        values = range(ceil(low / step) * step, floor(high) + 1, step)
        return [(self(value), number(value)) for value in values]


def bullseye_of(measured: StudyMeasurements | None, standings: Mapping[int, str]) -> dict[str, object]:
    """A segment without a value is white, and says why."""

    def placed(points: Floats) -> list[object]:
        return (0.5 + 0.44 * points * [1, -1]).round(4).tolist()

    segments = []
    for segment in NAMES:
        value = (
            measured.segments[segment].peak_systolic if measured and segment in measured.segments else None
        )
        segments.append(
            {
                "outline": placed(bullseye.outline(segment)),
                "centre": placed(bullseye.centre(segment)),
                "blank": value is None,
                "label": standings.get(segment, "").replace(" ", "\n", 1)
                if value is None
                else "+" * (value > 0.5) + number(value, 0),
                "fill": "#ffffff" if value is None else bullseye.STRAIN.colour(value),
                "ink": theme.INK if value is None else bullseye.STRAIN.ink(value),
            }
        )
    walls = [
        {"name": wall.name, "centre": placed(wall.centre), "degrees": wall.degrees}
        for wall in bullseye.wall_labels()
    ]
    return {"segments": segments, "walls": walls}


def curves_chart(curves: ViewCurves, report: Report) -> Chart | None:
    """Every view of a report has the same scale of strain. None if the view has no curve."""
    if not (own := _all_of(curves)):
        return None
    strains = [value or 0 for view in report.curves for curve in _all_of(view) for value in curve.strain]
    x = Axis(min(curve.times[0] for curve in own), max(curve.times[-1] for curve in own))
    y = Axis(max(*strains, 2), min(*strains, -20))

    def points(curve: Curve) -> list[Point]:
        return [
            (x(time), y(value))
            for time, value in zip(curve.times, curve.strain, strict=True)
            if value is not None
        ]

    lines = [
        Line(curve.name, points(curve), CURVE_COLOURS[index % 6], index % 6)
        for index, curve in enumerate(curves.segments)
    ]
    if curves.whole:
        lines.append(Line(curves.whole.name, points(curves.whole), width=1.5))
    lines.append(Line("", [(x(curves.end_systole), 0), (x(curves.end_systole), 1)], width=0.4))
    title = f"Strain (%) by time ({curves.time_unit}); the upright is ES"
    return Chart(title, x.ticks(5), y.ticks(5), [line for line in lines if line.points])


def trend_chart(key: str, points: Sequence[TrendPoint]) -> Chart:
    """Weaker is lower, for GLS as for EF."""
    measure, limits = MEASURES[key], thresholds(key, points)
    values, days = [*limits.values(), *(p.value for p in points)], [p.day.toordinal() for p in points]
    room, spare_days = max(0.2 * (max(values) - min(values)), 1), max(0.06 * (days[-1] - days[0]), 1)
    low, high = min(values) - room, max(values) + room
    x, y = (
        Axis(days[0] - spare_days, days[-1] + spare_days),
        Axis(low, high) if key == "gls" else Axis(high, low),
    )
    marks, taken = [], [x(p.day.toordinal()) for p in points if p.baseline or p is points[-1]]
    for across, point in zip(map(x, days), points, strict=True):
        has_room = all(abs(across - other) >= LABEL_WIDTH for other in taken)
        taken += [across] * has_room
        label = number(point.value, measure.digits) + "*" * point.baseline
        shown = has_room or point.baseline or point is points[-1]
        marks.append(Mark((across, y(point.value)), label if shown else "", point.alike))
    lines = [
        Line(name, [(0, y(value)), (1, y(value))], theme.MUTED, dash)
        for dash, (name, value) in enumerate(limits.items(), start=1)
    ]
    lines.append(Line("", [mark.at for mark in marks if mark.solid], theme.ACCENT, width=1.2))
    ticks = [(x(each), day(date.fromordinal(each))) for each in sorted({days[0], days[-1]})]
    return Chart(
        f"{measure.heading} at every visit; * is the baseline",
        ticks,
        y.ticks(4),
        [line for line in lines if line.points],
        marks,
    )


def _all_of(curves: ViewCurves) -> list[Curve]:
    return [*curves.segments, *filter(None, [curves.whole])]
