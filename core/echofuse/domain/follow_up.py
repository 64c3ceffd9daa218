"""A patient's GLS and EF from visit to visit, and the falls that call for a clinician's attention.

The criteria are the imaging ones for asymptomatic cardiac dysfunction in table 3 of the 2022 ESC guideline on
cardio-oncology (doi 10.1093/eurheartj/ehac244). Values are judged as they are printed: GLS to a tenth of a
point, its relative change to a tenth of a percent, and EF to a whole point.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from math import sqrt
from statistics import fmean
from typing import Literal

from echofuse.domain.layers import layer_in
from echofuse.domain.measures import MEASURES
from echofuse.domain.normal import Sex, grade
from echofuse.domain.sources import method_in
from echofuse.domain.study import StudyMeasurements
from echofuse.domain.views import View

FLAGS_SOURCE = "the imaging criteria of the 2022 ESC cardio-oncology guideline"
GLS_FALL_PERCENT = 15
EF_FALL_POINTS = 10
EF_REDUCED, EF_SEVERE = 50, 40

SMALLEST_CHANGE = {
    1: {"gls": 7.6, "ef": 22.5},
    2: {"gls": 5.1, "ef": 15.6},
}
"""In points, for one view, by the version of the method. `benchmarks.echo.repeatability` prints it."""

Criterion = Literal["ef_under_40", "ef_fall_to_under_50", "ef_under_50_with_gls_fall", "gls_fall"]
Crossing = Literal["criterion", "grade"]
Obstacle = Literal["source", "method", "views"]


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One stage of one exam."""

    day: date
    source: str
    """The program and the layer of its strain."""
    method: int = 1
    """The version of the method that traced its loops."""
    network: str | None = None
    gls: float | None
    gls_by_view: Mapping[View, float] = field(default_factory=dict)
    ef: float | None = None

    @classmethod
    def of(cls, measured: StudyMeasurements, day: date, source: str) -> Visit:
        names = ("method", "network", "gls", "gls_by_view", "ef")
        return cls(day=day, source=source, **{name: getattr(measured, name) for name in names})


@dataclass(frozen=True)
class Change:
    """From an earlier visit to a later one, in points."""

    earlier: float
    later: float
    within_error: bool
    """Smaller than the smallest detectable change, and across no threshold."""
    smallest_detectable: float | None = None
    """None for imported strain, whose repeatability Echofuse cannot know, and across networks."""
    crossed: Crossing | None = None
    across_networks: bool = False
    """Another network outlined the earlier loops, which may account for some of the change."""

    @property
    def relative(self) -> float | None:
        """In percent of the earlier value. A weaker strain is a negative change."""
        return round(100 * (self.later / self.earlier - 1), 1) if self.earlier else None

    @property
    def stands_out(self) -> bool:
        """Across a threshold, or larger than a known error."""
        return bool(self.crossed or (self.smallest_detectable and not self.within_error))


@dataclass(frozen=True)
class Comparison:
    gls: Change | None
    ef: Change | None
    shared_views: tuple[View, ...]
    """Given where the two measured different views, so that GLS is compared on these alone."""
    obstacles: tuple[Obstacle, ...]
    """What differs, where something that both measured is not compared."""


@dataclass(frozen=True)
class Flag:
    criterion: Criterion
    since: date
    change: Change


@dataclass(frozen=True)
class TrendPoint:
    day: date
    value: float
    alike: bool
    """Whether it can be compared, as it stands, with the latest visit."""
    baseline: bool


def is_resting(stage: str | None, exams_stages: Collection[str | None]) -> bool:
    """Whether a study is a resting exam, or the resting stage of a stress exam.

    A protocol begins at rest and counts from 0 or 1, and some scanners number an ordinary exam's one stage.
    """
    first = "Stage 0" if "Stage 0" in exams_stages else "Stage 1"
    return stage in (None, first) or str(stage).casefold() in ("rest", "resting", "baseline", "base", "pre")


def mean_over_shared_views(
    first: Mapping[View, float], second: Mapping[View, float]
) -> tuple[float, float] | None:
    """Views differ by a point or two in one heart, so a mean over other views would pass for a change."""
    shared = [view for view in second if view in first]
    return (fmean(map(first.__getitem__, shared)), fmean(map(second.__getitem__, shared))) if shared else None


def compare(earlier: Visit, later: Visit, *, sex: Sex | None = None, age: float | None = None) -> Comparison:
    """Compare like with like. EF always comes from tracing, whatever the source of strain.

    A switch of network is marked but is no obstacle, so that it hides no fall.
    """
    switched = None not in (earlier.network, later.network) and earlier.network != later.network
    traced = all(method_in(visit.source) for visit in (earlier, later))
    shared = tuple(view for view in later.gls_by_view if view in earlier.gls_by_view)
    other_views = earlier.gls_by_view.keys() != later.gls_by_view.keys()
    obstacles: list[Obstacle] = []
    gls = ef = None
    if earlier.gls is not None and later.gls is not None:
        if earlier.source != later.source:
            obstacles.append("method" if traced and earlier.method != later.method else "source")
        elif other_views and not shared:
            obstacles.append("views")
        else:
            narrowed = other_views and mean_over_shared_views(earlier.gls_by_view, later.gls_by_view)
            values = narrowed or (earlier.gls, later.gls)
            before, after = (round(value, 1) for value in values)
            layer = layer_in(later.source)
            gls = _change(
                before,
                after,
                _smallest_change("gls", method_in(later.source), views=len(shared) or 1),
                across_networks=switched and traced,
                criterion=_gls_fell(Change(before, after, False)),
                regraded=len({grade(MEASURES["gls"], x, sex=sex, age=age, layer=layer) for x in values}) > 1,
            )
    if earlier.ef is not None and later.ef is not None:
        if earlier.method == later.method:
            before, after = round(earlier.ef), round(later.ef)
            ef = _change(
                before,
                after,
                _smallest_change("ef", later.method, views=2),
                across_networks=switched,
                criterion=any(after < threshold <= before for threshold in (EF_REDUCED, EF_SEVERE)),
                regraded=len({grade(MEASURES["ef"], x, sex=sex, age=age) for x in (before, after)}) > 1,
            )
        elif "method" not in obstacles:
            obstacles.append("method")
    return Comparison(gls, ef, shared if gls and other_views else (), tuple(obstacles))


def flags(since_baseline: Sequence[Visit], later: Visit) -> list[Flag]:
    """The criteria that a visit meets, the gravest first. The baseline leads the visits before it.

    A measure that cannot be compared with the baseline's is judged from the first visit with which it can.
    """
    compared = [(visit.day, compare(visit, later)) for visit in since_baseline]
    gls = next(((day, each.gls) for day, each in compared if each.gls), None)
    ef = next(((day, each.ef) for day, each in compared if each.ef), None)
    found = [Flag("gls_fall", *gls)] if gls and _gls_fell(gls[1]) else []
    if ef and (criterion := _ef_criterion(ef[1], gls_fell=bool(found))):
        found.insert(0, Flag(criterion, *ef))
    return found


def thresholds(measure: str, points: Sequence[TrendPoint]) -> dict[str, float]:
    """The criteria's lines on a trend of "gls" or "ef", by their labels."""
    if measure == "ef":
        return {f"{limit}%": limit for limit in (EF_REDUCED, EF_SEVERE)}
    baseline = next((point.value for point in points if point.baseline and point.alike), None)
    return {f"{GLS_FALL_PERCENT}% weaker": baseline * (1 - GLS_FALL_PERCENT / 100)} if baseline else {}


def _smallest_change(measure: str, method: int | None, *, views: int) -> float | None:
    """Each view is a recording of its own, so a mean of n errs √n times less."""
    return round(SMALLEST_CHANGE[method][measure] / sqrt(views), 1) if method in SMALLEST_CHANGE else None


def _gls_fell(change: Change) -> bool:
    return change.earlier < 0 and (change.relative or 0) < -GLS_FALL_PERCENT


def _ef_criterion(ef: Change, *, gls_fell: bool) -> Criterion | None:
    if ef.later < EF_SEVERE <= ef.earlier:
        return "ef_under_40"
    if not ef.later < EF_REDUCED <= ef.earlier:
        return None
    if ef.earlier - ef.later >= EF_FALL_POINTS:
        return "ef_fall_to_under_50"
    return "ef_under_50_with_gls_fall" if gls_fell else None


def _change(
    before: float,
    after: float,
    smallest: float | None,
    *,
    across_networks: bool,
    criterion: bool,
    regraded: bool,
) -> Change:
    smallest = None if across_networks else smallest
    crossed: Crossing | None = "criterion" if criterion else "grade" if regraded else None
    small = smallest is not None and round(abs(after - before), 1) < smallest
    return Change(before, after, small and not crossed, smallest, crossed, across_networks)
