"""A patient's measures from visit to visit."""

from collections.abc import Sequence

import plotly.graph_objects as go

from echofuse.domain.follow_up import TrendPoint, thresholds
from echofuse.domain.measures import MEASURES
from echofuse.figures import theme


def trend(key: str, points: Sequence[TrendPoint]) -> go.Figure:
    """Weaker is lower, for GLS as for EF. An unlike visit is hollow and unjoined."""
    measure, limits = MEASURES[key], thresholds(key, points)
    values = [*limits.values(), *(point.value for point in points)]
    ends = [min(values) - 2, max(values) + 2]
    axis = {"range": ends[::-1] if key == "gls" else ends}
    lines = [theme.level(value, name, side="left") for name, value in limits.items()]
    plot = theme.figure(y=measure.heading, height=240, yaxis=axis, showlegend=False, shapes=lines)
    for alike in (True, False):
        own = [point for point in points if point.alike == alike]
        plot.add_scatter(
            x=[point.day.isoformat() for point in own],
            y=[round(point.value, measure.digits) for point in own],
            text=["baseline" if point.baseline else "" for point in own],
            textposition="top right",
            cliponaxis=False,
            mode="lines+markers+text" if alike else "markers+text",
            name=measure.short if alike else "not like this study",
            line=theme.line(0),
            marker=theme.marker(0, size=9) | {"symbol": "circle" if alike else "circle-open"},
        )
    return plot
