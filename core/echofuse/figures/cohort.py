"""Figures of a cohort analysis: Zhang (2020), figures 4.2 to 4.6."""

from collections.abc import Sequence
from math import log10

import plotly.graph_objects as go

from echofuse.figures import theme
from echofuse.figures.bullseye import Scale, bullseye
from echofuse.screening.cohort_results import Components, Correlations, FeatureTest

LEVEL = 0.05

_EVIDENCE = Scale("−log₁₀ adjusted p", 0, 4, theme.SEQUENTIAL)
_LOADING = Scale("Correlation with the component", -1, 1, format=".2f")
_MOST_EFFECTS = 20


def p_value_map(tests: Sequence[FeatureTest], block: str) -> go.Figure:
    """One block's adjusted p-values on the bull's-eye, with those under 0.05 marked."""
    p_values = {test.segment: test.adjusted_p_value for test in tests if test.block == block and test.segment}
    return bullseye(
        {number: -log10(max(p, 1e-300)) for number, p in p_values.items()},
        scale=_EVIDENCE,
        labels={
            n: "<.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}".lstrip("0")
            for n, p in p_values.items()
        },
        marked=[number for number, p in p_values.items() if p < LEVEL],
    )


def effects_figure(tests: Sequence[FeatureTest]) -> go.Figure:
    """The largest standardised differences. Filled markers are significant after correction."""
    largest = sorted((test for test in tests if test.effect), key=lambda test: abs(test.effect or 0))
    largest = largest[-_MOST_EFFECTS:]
    labels = [theme.wrapped(test.label) for test in largest]
    plot = theme.figure(x="Diseased − healthy (SD)", height=max(480, theme.rows_height(labels)))
    plot.add_scatter(
        x=[test.effect for test in largest],
        y=labels,
        mode="markers",
        marker={
            "size": 10,
            "color": theme.ACCENT,
            "symbol": ["circle" if test.adjusted_p_value < LEVEL else "circle-open" for test in largest],
        },
        hovertemplate="%{y}: %{x:.2f}<extra></extra>",
    )
    return plot.update_xaxes(rangemode="tozero").update_yaxes(type="category")


def correlation_figure(correlations: Correlations) -> go.Figure:
    names = [theme.text(name) for name in correlations.names]
    plot = theme.figure(height=720 if len(names) > 20 else 440)
    plot.add_heatmap(
        x=names,
        y=names,
        z=correlations.matrix.tolist(),
        zmin=-1,
        zmax=1,
        colorscale=list(theme.DIVERGING),
        colorbar=theme.colour_bar("Correlation"),
        hovertemplate="%{x} and %{y}: %{z:.2f}<extra></extra>",
    )
    axis = {"type": "category", "showgrid": False, "constrain": "domain"}
    return plot.update_xaxes(**axis).update_yaxes(
        **axis, autorange="reversed", scaleanchor="x", constraintoward="top"
    )


def scree_figure(blocks: Sequence[Components]) -> go.Figure:
    plot = theme.figure(x="Component", y="Share of variance", height=380, yaxis_tickformat=".0%")
    for index, block in enumerate(blocks):
        plot.add_scatter(
            x=list(range(1, len(block.explained) + 1)),
            y=block.explained.tolist(),
            name=block.label,
            mode="lines+markers",
            line=theme.line(index),
            marker=theme.marker(index),
        )
    return plot


def loading_map(block: Components, component: int) -> go.Figure:
    """The loadings of one component, counted from 0, on the bull's-eye."""
    return bullseye(
        dict(zip(block.segments, block.loadings[component].tolist(), strict=True)), scale=_LOADING
    )
