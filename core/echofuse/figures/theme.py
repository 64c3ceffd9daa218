"""One look for every figure: colours, line styles and a Plotly template.

Backgrounds are transparent and the greys translucent, so a figure sits on a light page or a dark panel.
"""

import html
import textwrap
from typing import Any

import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

INK = "#16232e"
MUTED = "#74828f"
GRID = "rgba(116, 130, 143, 0.18)"
ACCENT = "#0b7a8c"
ALERT = "#c8452d"

# After Okabe and Ito's palette, whose hues stay apart under the common colour-vision deficiencies.
COLOURS = (ACCENT, "#d55e00", "#5b5fc7", "#c99700", "#cc79a7", "#009e73", "#56a4e0", "#7d6b5d")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "triangle-down", "cross")

SEQUENTIAL = ("#f1f8f9", "#b5dde2", "#5fb2bf", ACCENT, "#083f4d")
DIVERGING = ("#1f5c9e", "#8db8dc", "#f6f4f1", "#ee9c85", "#b01f2e")

REFERENCE_LINE = {"color": MUTED, "width": 1, "dash": "dot"}

_CLEAR = "rgba(0, 0, 0, 0)"
_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": GRID,
    "zerolinecolor": "rgba(116, 130, 143, 0.5)",
    "zerolinewidth": 1,
    "ticklabelstandoff": 4,
    "title": {"standoff": 10, "font": {"size": 12}},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": "Roboto, system-ui, sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "colorway": COLOURS,
        "margin": {"l": 16, "r": 16, "t": 28, "b": 16},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": INK, "bordercolor": INK, "font": {"color": "#ffffff"}, "namelength": -1},
    }
}


def figure(*, x: str = "", y: str = "", height: int = 340, **layout: Any) -> go.Figure:
    """Return an empty figure in the house style, with axis titles `x` and `y`."""
    # Plotly takes several times as long to update a layout as to make one.
    for axis, title in (("xaxis", x), ("yaxis", y)):
        layout[axis] = {"title": {"text": title}} | layout.get(axis, {})
    return go.Figure(layout={"template": _TEMPLATE, "height": height, **layout})


def styled(plot: go.Figure, *, height: int = 340) -> go.Figure:
    """Put a figure made elsewhere, such as by `make_subplots`, in the house style."""
    plot.layout.template = _TEMPLATE
    return plot.update_layout(height=height)


def line(index: int, *, width: float = 2) -> dict[str, Any]:
    """Return the line of the `index`-th series, told from the others by its dashes as well as its colour."""
    return {"color": COLOURS[index % len(COLOURS)], "dash": DASHES[index % len(DASHES)], "width": width}


def marker(index: int, *, size: float = 7) -> dict[str, Any]:
    """Return the marker of the `index`-th series, told from the others by its shape as well as its colour."""
    return {"color": COLOURS[index % len(COLOURS)], "symbol": SYMBOLS[index % len(SYMBOLS)], "size": size}


def level(y: float, label: str, side: str = "right") -> dict[str, Any]:
    """A labelled line across a figure, as a shape. Plotly's `add_hline` is far slower."""
    words = {"text": label, "textposition": "start" if side == "left" else "end", "yanchor": "bottom"}
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return across | {"line": REFERENCE_LINE, "label": words | {"xanchor": side}}


def upright(x: float) -> dict[str, Any]:
    return {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "x0": x, "x1": x, "line": REFERENCE_LINE}


def colour_bar(title: str) -> dict[str, Any]:
    """It lies flat, since a phone has no width to spare."""
    heading = {"text": title, "side": "bottom", "font": {"size": 12}}
    return {
        "title": heading,
        "orientation": "h",
        "thickness": 8,
        "len": 220,
        "lenmode": "pixels",
        "outlinewidth": 0,
    }


def translucent(colour: str, alpha: float) -> str:
    """Return a hexadecimal colour with the given opacity."""
    red, green, blue = hex_to_rgb(colour)
    return f"rgba({red}, {green}, {blue}, {alpha})"


def text(value: object) -> str:
    """Make a user's text show as typed: Plotly reads tags, `%{fields}` and `$TeX$` in its labels."""
    return html.escape(str(value), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def wrapped(label: str) -> str:
    """A user's text for an axis, in at most three lines that leave a phone room for the plot."""
    lines = textwrap.wrap(label.replace(" %", "%"), 28, max_lines=3, placeholder=" …")
    return "<br>".join(map(text, lines))


def rows_height(labels: list[str]) -> int:
    """The height of a figure with a row for each of these wrapped labels."""
    return 90 + len(labels) * (26 + 13 * max((label.count("<br>") for label in labels), default=0))
