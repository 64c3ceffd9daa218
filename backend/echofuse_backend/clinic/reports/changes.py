"""Follow-up in words."""

from typing import TYPE_CHECKING, Literal

from echofuse.domain.follow_up import FLAGS_SOURCE, Change, Criterion, Flag, Obstacle, TrendPoint
from echofuse.domain.tracing import METHOD
from echofuse_backend.clinic.reports.content import EarlierStudy, Report
from echofuse_backend.clinic.reports.wording import day
from echofuse_frontend.filters import number

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Followed = Literal["gls", "ef"]

CRITERIA: dict[Criterion, str] = {
    "ef_under_40": "EF is newly under 40%",
    "ef_fall_to_under_50": "EF has fallen by 10 points or more, to under 50%",
    "ef_under_50_with_gls_fall": "EF is newly under 50%, along with the fall in GLS",
    "gls_fall": "GLS has fallen by more than 15%",
}
ACROSS_NETWORKS = "across a switch of outline network"
_OBSTACLES: dict[Obstacle, str] = {
    "source": "its strain is of another program or layer",
    "method": "it was traced by another version of the method",
    "views": "the two studies share no view",
}
# The limits by which 0.1.0 judged the reports that it signed.
_FORMAT_1 = (
    "Measurement error of GLS: 11.9% of the earlier value, the mean deviation between observers "
    "(Leischik et al. 2014). Of EF: 10 points, a convention that Echofuse assumes."
)


def flag_sentence(flag: Flag) -> str:
    change = _from_to(flag.change, "gls" if flag.criterion == "gls_fall" else "ef")
    doubt = f", {ACROSS_NETWORKS}" if flag.change.across_networks else ""
    return f"{CRITERIA[flag.criterion]}: {change} since {day(flag.since)}{doubt}."


def visit_name(report: Report, earlier: EarlierStudy) -> str:
    marks = {
        "baseline": earlier.baseline,
        "last visit": earlier is report.earlier[0],
        "not signed": earlier.signed is False,
        "measured again": earlier.remeasured,
    }
    return ", ".join([day(earlier.study_date), *(mark for mark, holds in marks.items() if holds)])


def change_text(report: Report, earlier: EarlierStudy, measure: Followed) -> str:
    change = earlier.gls if measure == "gls" else earlier.ef
    if change is None:
        if None in (getattr(earlier, f"own_{measure}"), getattr(report.measurements, measure)):
            return "Not measured in both" if report.format > 1 else "Not comparable"
        return f"Not compared: {_OBSTACLES[earlier.obstacles[0] if measure == 'gls' else 'method']}"
    text = _from_to(change, measure)
    if measure == "gls" and earlier.shared_views:
        text += f", on {' and '.join(view.upper() for view in earlier.shared_views)} only"
    if change.across_networks:
        text += f", {ACROSS_NETWORKS}"
    if report.format == 1:
        return f"{text}: {'within' if change.within_error else 'beyond'} measurement error"
    error = change.smallest_detectable and f"measurement error (±{change.smallest_detectable:g} points)"
    if change.crossed:
        text += ": crosses a guideline threshold" if change.crossed == "criterion" else ": changes grade"
        return f"{text}, whatever the {error}" if error else text
    standing = "not distinguishable from" if change.within_error else "beyond"
    return f"{text}: {standing} {error}" if error else text


def key_visits(report: Report) -> list[EarlierStudy]:
    """The last visit, the baseline, and any visit that stands in for it. Format 1 names no baseline."""
    days = {flag.since for flag in report.flags}
    return [
        earlier
        for earlier in report.earlier
        if report.format == 1
        or earlier is report.earlier[0]
        or earlier.baseline
        or earlier.study_date in days
    ]


def can_be_measured_again(report: Report) -> bool:
    """Whether that would let an earlier study be compared. It would not if this study is the older one."""
    current = report.measurements is not None and report.measurements.method == METHOD
    return current and any(
        "method" in earlier.obstacles or earlier.across_networks for earlier in report.earlier
    )


def caption(report: Report) -> str:
    if report.format == 1:
        return _FORMAT_1
    return (
        f"Flags follow {FLAGS_SOURCE}. They inform, and diagnose nothing. Measurement error is the smallest "
        "detectable change: 2.77 standard deviations of Echofuse’s own results on real loops, from beat to "
        "beat and under altered settings. It leaves out probe placement, and is unknown for imported strain."
    )


def trend(report: Report, measure: Followed) -> list[TrendPoint]:
    """Every visit that has the measure, this one last. Empty if that leaves no earlier one."""
    points = [
        TrendPoint(
            earlier.study_date,
            value,
            alike=bool(getattr(earlier, measure)) and not (measure == "gls" and earlier.shared_views),
            baseline=earlier.baseline,
        )
        for earlier in reversed(report.earlier)
        if (value := getattr(earlier, f"own_{measure}")) is not None
    ]
    if points and (now := getattr(report.measurements, measure)) is not None:
        points.append(TrendPoint(report.study_date, now, alike=True, baseline=report.is_baseline))
    return points


def trend_figures(report: Report) -> dict[str, Figure]:
    from echofuse.figures import follow_up

    series = {"gls": trend(report, "gls"), "ef": trend(report, "ef")}
    return {key: follow_up.trend(key, points) for key, points in series.items() if points}


def _from_to(change: Change, measure: Followed) -> str:
    digits = 1 if measure == "gls" else 0
    values = f"{number(change.earlier, digits)} to {number(change.later, digits)}"
    if measure == "gls" and change.relative is not None and change.earlier < 0:
        way = "weaker" if change.relative < 0 else "stronger"
        return f"{values} ({abs(change.relative):.1f}% {way})" if change.relative else values
    difference = round(change.later, digits) - round(change.earlier, digits)
    return f"{values} ({difference:+z.{digits}f} points)".replace("-", "−")
