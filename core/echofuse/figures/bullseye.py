"""The 17-segment polar map of the left ventricle (Cerqueira et al. 2002).

The ventricle is seen from its apex: the base is the outer ring, the anterior wall is at the top and the
septum on the left.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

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
        stops, channels = self._ramp
        return [round(np.interp(value, stops, channel)) for channel in channels]

    @cached_property
    def _ramp(self) -> tuple[Floats, Floats]:
        channels = np.array([hex_to_rgb(colour) for colour in self.colours], float).T.copy()
        return np.linspace(self.low, self.high, len(self.colours)), channels


# Red for shortening and blue for stretching, as on the scanners' own maps.
STRAIN = Scale("Strain (%)", -25, 25, theme.DIVERGING[::-1])


@dataclass(frozen=True)
class Reading:
    """What one segment shows."""

    text: str
    interval: str
    fill: str
    ink: str
    title: str


@dataclass(frozen=True)
class WallLabel:
    name: str
    centre: Floats
    degrees: int
    """Clockwise, so that it lies along the rim and reads upright."""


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


def wall_labels() -> list[WallLabel]:
    return [WallLabel(name, 1.08 * _directions(angle), 90 - angle % 180) for name, angle in WALLS.items()]


def readings(
    values: Mapping[int, float | None],
    scale: Scale = STRAIN,
    labels: Mapping[int, str] | None = None,
    uncertainties: Mapping[int, float | None] | None = None,
) -> dict[int, Reading]:
    """All 17 segments. One without a value is grey and shows a dash. `labels` replaces printed values."""

    def reading(number: int) -> Reading:
        name, value, half = (
            f"{number}. {NAMES[number]}",
            values.get(number),
            (uncertainties or {}).get(number),
        )
        if value is None or not np.isfinite(value):
            return Reading("–", "", _NOT_MEASURED, theme.MUTED, f"{name}: not measured")
        text = (labels or {}).get(number) or scale.write(value)
        interval = f"±{scale.write(half)}" if half else ""
        title = f"{name}: {text} {interval}".strip()
        return Reading(text, interval, scale.colour(value), scale.ink(value), title)

    return {number: reading(number) for number in range(1, 18)}


def bullseye(
    values: Mapping[int, float | None],
    *,
    scale: Scale = STRAIN,
    labels: Mapping[int, str] | None = None,
    marked: Collection[int] = (),
    uncertainties: Mapping[int, float | None] | None = None,
    height: int = 380,
) -> go.Figure:
    """Draw one value for each AHA segment, as `readings` says. `marked` ones get a border and an asterisk."""
    shown = readings(values, scale, labels, uncertainties)
    texts = [
        theme.text(each.text)
        + "*" * (number in marked)
        + (each.interval and f"<br><sup>{each.interval}</sup>")
        for number, each in shown.items()
    ]
    x, y = np.transpose([centre(number) for number in shown]).round(3).tolist()

    hidden = {"visible": False, "fixedrange": True, "range": (-1.14, 1.14), "constrain": "domain"}
    plot = theme.figure(
        height=height,
        xaxis=hidden,
        yaxis=hidden | {"scaleanchor": "x"},
        margin={"l": 4, "r": 4, "t": 4, "b": 4},
        showlegend=False,
        hoverdistance=40,
        # Marked segments come last, so that no neighbour paints over their border.
        shapes=[_patch(n, shown[n].fill, bold=n in marked) for n in sorted(shown, key=marked.__contains__)],
        annotations=list(map(_annotation, wall_labels())),
    )
    return plot.add_scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=texts,
        textfont={"size": 13, "color": [each.ink for each in shown.values()]},
        hovertext=[theme.text(each.title) for each in shown.values()],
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
    """A shape, which Plotly makes and draws in a fraction of the time that a filled trace takes."""
    border = {"color": theme.INK, "width": 2.5} if bold else {"color": "#b4bec7", "width": 1}
    return {"name": str(number), "path": _path(number), "fillcolor": fill, "line": border, "layer": "below"}


@cache
def _path(number: int) -> str:
    return "M" + "L".join(f"{x:.3f},{y:.3f}" for x, y in outline(number).tolist()) + "Z"


def _annotation(wall: WallLabel) -> dict[str, object]:
    x, y = wall.centre
    return {
        "x": x,
        "y": y,
        "text": wall.name,
        "textangle": wall.degrees,
        "showarrow": False,
        "font": {"size": 11},
    }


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
