"""Figures of a screener's validation, and of one patient's result."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from echofuse.figures import theme
from echofuse.figures.bullseye import bullseye, symmetric
from echofuse.screening.report import Roc, ValidationReport
from echofuse.screening.results import ModelCard, Screening

_UNIT_AXIS = {"range": (-0.01, 1.01), "constrain": "domain"}
_BARS = 12
_LOWERS = theme.DIVERGING[0]


def roc_figure(report: ValidationReport) -> go.Figure:
    """The stack in bold over its members, as in figure 4.7 of Zhang (2020)."""
    plot = _roc_axes()
    faint = {"color": theme.translucent(theme.MUTED, 0.45), "width": 1}
    for index, member in enumerate(report.members):
        group = {"legendgroup": "members", "showlegend": index == 0}
        hovertext = f"{member.name}: AUC {member.auc:.3f}"
        _add_roc(plot, member.roc, f"{len(report.members)} members", faint, hovertext=hovertext, **group)
    if report.risk_factors:
        name = f"Risk factors alone ({report.risk_factors.auc.value:.2f})"
        _add_roc(plot, report.risk_factors.roc, name, theme.line(1))
    if report.logistic:
        _add_roc(
            plot, report.logistic.roc, f"Logistic regression ({report.logistic.auc.value:.2f})", theme.line(2)
        )
    _add_roc(plot, report.roc, f"Stack ({report.auc.value:.2f})", theme.line(0, width=3))
    return plot.add_scatter(
        x=[1 - report.specificity.value],
        y=[report.sensitivity.value],
        mode="markers",
        name="Threshold",
        marker={"color": theme.INK, "size": 9},
    )


def compared_roc_figure(reports: Mapping[str, ValidationReport]) -> go.Figure:
    plot = _roc_axes()
    for index, (name, report) in enumerate(reports.items()):
        _add_roc(plot, report.roc, f"{theme.text(name)} ({report.auc.value:.2f})", theme.line(index))
    return plot


def calibration_figure(report: ValidationReport) -> go.Figure:
    groups = report.calibration
    plot = _square("Predicted probability", "Observed share with the outcome")
    return plot.add_scatter(
        x=groups.predicted.tolist(),
        y=groups.observed.tolist(),
        error_y={
            "array": (groups.high - groups.observed).tolist(),
            "arrayminus": (groups.observed - groups.low).tolist(),
            "thickness": 1,
        },
        mode="lines+markers",
        line=theme.line(0),
        name="Groups of equal size, with 95% intervals",
        showlegend=True,
    )


def decision_figure(report: ValidationReport) -> go.Figure:
    curve = report.decision_curve
    top = float(curve.refer_all.max())
    plot = theme.figure(
        x="Risk at which one would refer", y="Net benefit", height=400, yaxis_range=(-0.1 * top, 1.1 * top)
    )
    policies = {"Stack": curve.model, "Refer everyone": curve.refer_all, "Refer nobody": 0 * curve.model}
    for index, (name, benefit) in enumerate(policies.items()):
        plot.add_scatter(
            x=curve.thresholds.tolist(),
            y=benefit.round(4).tolist(),
            mode="lines",
            name=name,
            line=theme.line(index),
        )
    return plot


def importance_figure(card: ModelCard) -> go.Figure:
    order = np.argsort(card.importance)[::-1][:_BARS]
    labels, sizes = [card.inputs[index].label for index in order], [card.importance[index] for index in order]
    return _bars(labels, sizes, [theme.ACCENT] * len(order), "Mean effect, log-odds")


def drivers_figure(screening: Screening) -> go.Figure:
    """What moved this patient's log-odds away from the average patient's."""
    shown, rest = screening.drivers[:_BARS], screening.drivers[_BARS:]
    labels = [f"{d.label}: {d.value}{' (imputed)' if d.imputed else ''}" for d in shown]
    effects = [driver.log_odds for driver in shown]
    if rest:
        labels.append(f"{len(rest)} more, together")
        effects.append(sum(driver.log_odds for driver in rest))
    colours = [theme.ALERT if effect > 0 else _LOWERS for effect in effects]
    return _bars(labels, effects, colours, "Effect on the log-odds")


def segments_figure(screening: Screening) -> go.Figure:
    return bullseye(
        screening.segments, scale=symmetric("Effect on the log-odds", screening.segments.values())
    )


def members_figure(screening: Screening, threshold: float) -> go.Figure:
    """Each member's probability, beside the stack's and the threshold."""
    names = sorted(screening.members, key=screening.members.__getitem__)
    labels = list(map(theme.wrapped, names))
    plot = theme.figure(
        x="Probability",
        height=theme.rows_height(labels),
        xaxis=_UNIT_AXIS | {"tickformat": ".0%"},
        yaxis_dtick=1,
    )
    for name, value, line in (
        ("Stack", screening.probability, theme.line(0)),
        ("Threshold", threshold, theme.REFERENCE_LINE),
    ):
        if value is not None:
            plot.add_shape(theme.upright(value) | {"line": line, "name": name, "showlegend": True})
    return plot.add_scatter(
        x=[screening.members[name] for name in names],
        y=labels,
        mode="markers",
        name="Member",
        marker=theme.marker(1),
    )


def _square(x: str, y: str) -> go.Figure:
    plot = theme.figure(x=x, y=y, height=400, xaxis=_UNIT_AXIS, yaxis=_UNIT_AXIS)
    return plot.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=theme.REFERENCE_LINE)


def _roc_axes() -> go.Figure:
    return _square("1 − specificity", "Sensitivity")


def _add_roc(plot: go.Figure, roc: Roc, name: str, line: Mapping[str, object], **more: object) -> None:
    plot.add_scatter(
        x=roc.false_positive_rate.tolist(),
        y=roc.sensitivity.tolist(),
        mode="lines",
        name=name,
        line=line,
        hoverinfo="text+x+y",
        **{"hovertext": name} | more,
    )


def _bars(labels: Sequence[str], sizes: Sequence[float], colours: Sequence[str], title: str) -> go.Figure:
    # Bars are placed by number, since two equal labels would share one place.
    places, texts = list(range(len(labels))), list(map(theme.wrapped, labels))
    axis = {
        "tickvals": places,
        "ticktext": texts,
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    plot = theme.figure(x=title, height=theme.rows_height(texts), yaxis=axis)
    return plot.add_bar(
        x=list(sizes),
        y=places,
        orientation="h",
        marker_color=list(colours),
        hovertext=texts,
        hoverinfo="text+x",
    )
