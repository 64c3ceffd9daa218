"""Two measurements of the same thing."""

import plotly.graph_objects as go

from echofuse.agreement.results import Limits
from echofuse.base.arrays import Floats
from echofuse.figures import theme


def bland_altman(values: Floats, limits: Limits, names: tuple[str, str]) -> go.Figure:
    """Each pair's difference against its mean, with the bias and the limits inside their intervals."""
    first, second = map(theme.text, names)
    band = {
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "fillcolor": theme.GRID,
        "line": {"width": 0},
        "layer": "below",
    }
    shapes = []
    for name, line in {"Lower limit": limits.lower, "Bias": limits.bias, "Upper limit": limits.upper}.items():
        label = f"{name} {line.value:.3g}".replace("-", "−")
        shapes += [band | {"type": "rect", "y0": line.low, "y1": line.high}, theme.level(line.value, label)]
    plot = theme.figure(x="Mean of the two", y=f"{first} − {second}", showlegend=False, shapes=shapes)
    _add_points(plot, values.mean(1), values[:, 0] - values[:, 1])
    return plot


def one_against_other(values: Floats, names: tuple[str, str]) -> go.Figure:
    """With the line on which they would be equal."""
    first, second = map(theme.text, names)
    plot = theme.figure(x=second, y=first, showlegend=False)
    ends = [float(values.min()), float(values.max())]
    plot.add_scatter(x=ends, y=ends, mode="lines", line=theme.REFERENCE_LINE, hoverinfo="skip")
    _add_points(plot, values[:, 1], values[:, 0])
    return plot


def _add_points(plot: go.Figure, x: Floats, y: Floats) -> None:
    plot.add_scatter(x=x.tolist(), y=y.tolist(), mode="markers", marker=theme.marker(0), opacity=0.7, name="")
