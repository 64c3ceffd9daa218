"""Strain curves of one traced loop."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from echofuse.base.arrays import Floats
from echofuse.domain.layers import Layer
from echofuse.domain.tracing import Tracing
from echofuse.figures import theme

SEGMENT_COLOURS = ("#e6b422", "#56a4e0", "#009e73", "#cc79a7", "#7f83e6", "#e2691b")
"""In the contour's order; each shows on a white page and on a black sector."""

_Part = dict[str, Any]


def strain_curves(tracing: Tracing, layer: Layer = "endo") -> go.Figure:
    """One curve a segment, and the whole line's. A failed or excluded segment is named but not drawn.

    Bars at end-systole show the 90% intervals.
    """
    strain = tracing.layers[layer]
    curves, bars = [], []
    for place, segment in enumerate(strain.segments.values()):
        colour = SEGMENT_COLOURS[place]
        values = segment.curve if segment.end_systolic is not None else np.full_like(segment.curve, np.nan)
        name = f"{segment.number} {segment.name}" + ("" if segment.grade == "good" else f" ({segment.grade})")
        line = {"color": colour, "width": 2, "dash": "dash" if segment.grade == "fair" else "solid"}
        curves += _curve(tracing, values, name, line)
        bars += _interval(tracing, segment.end_systolic, segment.uncertainty, colour, aside=3 * place - 9)
    curves += _curve(
        tracing, strain.global_curve, "global", {"color": theme.MUTED, "width": 3.5, "dash": "dot"}
    )
    bars += _interval(tracing, strain.gls, strain.gls_uncertainty, theme.MUTED, aside=9)
    title = f"{strain.layer.capitalize()} strain (%)"
    return _timed_figure(tracing, title, curves, bars)


def _clock(tracing: Tracing) -> Floats:
    if tracing.frame_times_ms is not None:
        return tracing.frame_times_ms
    return np.arange(0 if tracing.contours is None else len(tracing.contours), dtype=float)


def _curve(tracing: Tracing, values: Floats | None, name: str, line: _Part) -> list[_Part]:
    if values is None:
        return []
    x, y = _clock(tracing).round(1).tolist(), values.round(2).tolist()
    return [{"x": x, "y": y, "name": name, "line": line, "mode": "lines", "hovertemplate": "%{y:.1f}"}]


def _interval(
    tracing: Tracing, value: float | None, half: float | None, colour: str, aside: int = 0
) -> list[_Part]:
    """A bar at end-systole, some pixels `aside` so that none hides another."""
    if value is None or half is None or tracing.es_frame is None:
        return []
    at = float(_clock(tracing)[tracing.es_frame])
    across = {"xsizemode": "pixel", "xanchor": at, "x0": aside, "x1": aside}
    look = {"type": "line", "line": {"color": colour, "width": 2}, "opacity": 0.8}
    return [{"y0": value - half, "y1": value + half, **across, **look}]


def _timed_figure(tracing: Tracing, y: str, curves: list[_Part], bars: list[_Part]) -> go.Figure:
    """With a line at every end-diastole and end-systole."""
    clock = _clock(tracing)
    marks = [
        (name, float(clock[f])) for b in tracing.beats for name, f in (("ED", b.ed_frame), ("ES", b.es_frame))
    ]
    x = "Frame" if tracing.frame_times_ms is None else "Time (ms)"
    return theme.figure(
        x=x + (", simulated loop" if tracing.simulated else ""),
        y=y,
        hovermode="x unified",
        shapes=[*(theme.upright(at) for _, at in marks), *bars],
        annotations=[
            {"text": name, "x": at, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
            for name, at in marks
        ],
        legend={"y": -0.22, "yanchor": "top"},
    ).add_traces(curves)
