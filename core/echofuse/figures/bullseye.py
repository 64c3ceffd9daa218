"""The 17-segment polar map of the left ventricle (Cerqueira et al. 2002).

The ventricle is seen from its apex: the base is the outer ring, the anterior wall is at the top and the
septum on the left.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from echofuse.base.arrays import Floats
from echofuse.domain.segments import NAMES
from echofuse.figures import theme

WALLS = {
    "Anterior": 90,
    "Anteroseptal": 150,
    "Inferoseptal": 210,
    "Inferior": 270,
    "Inferolateral": 330,
    "Anterolateral": 30,
}
"""The direction of each wall, in degrees anticlockwise from the right."""

_NOT_MEASURED = theme.translucent(theme.MUTED, 0.16)


@dataclass(frozen=True)
class Scale:
    """How values become colours and printed numbers. Values past either end take that end's colour."""

    title: str
    low: float
    high: float
    colours: tuple[str, ...] = theme.DIVERGING
    format: str = ".0f"

    def colour(self, value: float) -> str:
        return "#{:02x}{:02x}{:02x}".format(*self._channels(value))

    def ink(self, value: float) -> str:
        """Return the text colour that reads best on `colour(value)`."""
        brightness = np.dot(self._channels(value), (0.299, 0.587, 0.114))
        return theme.INK if brightness > 135 else "#ffffff"

    def write(self, value: float) -> str:
        """Print a value with a true minus sign, and with none if it rounds to zero."""
        written = format(value, self.format)
        return written.replace("-", "−" if written.strip("-0.") else "")

    def _channels(self, value: float) -> list[int]:
        stops = np.linspace(self.low, self.high, len(self.colours))
        channels = np.transpose([hex_to_rgb(colour) for colour in self.colours])
        return [round(float(np.interp(value, stops, channel))) for channel in channels]


# Red for shortening and blue for stretching, as on the scanners' own maps.
STRAIN = Scale("Strain (%)", -25, 25, theme.DIVERGING[::-1])


def symmetric(title: str, values: Iterable[float | None], *, format: str = ".2f") -> Scale:
    """Return a scale that is white at zero and just holds `values`."""
    reach = max((abs(value) for value in values if value is not None and np.isfinite(value)), default=0) or 1
    return Scale(title, -reach, reach, format=format)


def outline(number: int) -> Floats:
    """Return a segment's closed border within the unit disc, as rows of x and y with y pointing up."""
    inner, outer, middle, width = _sector(number)
    arc = _directions(np.linspace(middle - width / 2, middle + width / 2, round(width / 4) + 1))
    return np.vstack([outer * arc, inner * arc[::-1], outer * arc[:1]]) if inner else outer * arc


def centre(number: int) -> Floats:
    """Return the point at which a segment's value is printed."""
    inner, outer, middle, _ = _sector(number)
    return (inner + outer) / 2 * _directions(middle) if inner else np.zeros(2)


def bullseye(
    values: Mapping[int, float | None],
    *,
    scale: Scale = STRAIN,
    labels: Mapping[int, str] | None = None,
    marked: Collection[int] = (),
    uncertainties: Mapping[int, float | None] | None = None,
    height: int = 380,
) -> go.Figure:
    """Draw one value for each AHA segment. A segment without a value is grey and shows a dash.

    `labels` replaces printed values, `uncertainties` are printed beneath them, and `marked` segments get a
    bold border and an asterisk. So that a page can link the map to other views, each border's `meta` and each
    label's `customdata` is its AHA number.
    """
    measured = {number: value for number, value in values.items() if value is not None and np.isfinite(value)}
    printed = {number: scale.write(value) for number, value in measured.items()}
    printed |= {number: theme.text(label) for number, label in (labels or {}).items()}
    numbers = range(1, 18)
    halves = {
        n: f"±{scale.write(half)}" for n, half in (uncertainties or {}).items() if half and n in measured
    }
    texts = [
        printed.get(number, "–")
        + ("*" if number in marked else "")
        + (f"<br><sup>{halves[number]}</sup>" if number in halves else "")
        for number in numbers
    ]
    x, y = np.transpose([centre(number) for number in numbers]).round(3).tolist()

    hidden = {"visible": False, "fixedrange": True, "range": (-1.14, 1.14), "constrain": "domain"}
    plot = theme.figure(
        height=height,
        xaxis=hidden,
        yaxis=hidden | {"scaleanchor": "x"},
        margin={"l": 4, "r": 4, "t": 4, "b": 4},
        showlegend=False,
        hoverdistance=40,
        annotations=[_wall_label(name, angle) for name, angle in WALLS.items()],
    )
    # Marked segments come last, so that no neighbour paints over their border.
    patches = [
        _patch(n, scale.colour(measured[n]) if n in measured else _NOT_MEASURED, bold=n in marked)
        for n in sorted(numbers, key=lambda n: n in marked)
    ]
    return plot.add_traces(patches).add_scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=texts,
        textfont={
            "size": 13,
            "color": [scale.ink(measured[n]) if n in measured else theme.MUTED for n in numbers],
        },
        customdata=list(numbers),
        hovertext=[
            f"{n}. {NAMES[n]}: {printed.get(n, 'not measured')} {halves.get(n, '')}".strip() for n in numbers
        ],
        hoverinfo="text",
        marker=_colour_bar(scale),
    )


def _sector(number: int) -> tuple[float, float, float, float]:
    """Return a segment's inner radius, outer radius, direction and angular width."""
    if number <= 6:
        return 0.73, 1.0, 90 + 60 * (number - 1), 60
    if number <= 12:
        return 0.46, 0.73, 90 + 60 * (number - 7), 60
    if number <= 16:
        return 0.19, 0.46, 90 + 90 * (number - 13), 90
    return 0, 0.19, 0, 360


def _directions(degrees: float | Floats) -> Floats:
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


def _patch(number: int, fill: str, *, bold: bool) -> dict[str, object]:
    x, y = outline(number).T.round(3).tolist()
    border = {"color": theme.INK, "width": 2.5} if bold else {"color": "#b4bec7", "width": 1}
    look = {"mode": "lines", "fill": "toself", "fillcolor": fill, "line": border}
    return {"x": x, "y": y, "meta": number, "hoverinfo": "skip", **look}


def _wall_label(name: str, angle: int) -> dict[str, object]:
    x, y = 1.075 * _directions(angle)
    upright_tangent = 90 - angle % 180
    return {"x": x, "y": y, "text": name, "textangle": upright_tangent, "showarrow": False, "font_size": 11}


def _colour_bar(scale: Scale) -> dict[str, object]:
    """Return invisible markers that carry the legend of the colours."""
    return {
        "opacity": 0,
        "color": [scale.low] * 17,
        "colorscale": list(scale.colours),
        "cmin": scale.low,
        "cmax": scale.high,
        "colorbar": theme.colour_bar(scale.title) | {"y": 0, "yanchor": "top"},
    }
