"""Figures of feature space fusion: errors, loadings, links and the choice of dimension."""

import plotly.graph_objects as go

from echofuse.figures import theme
from echofuse.fusion.results import FusionComparison

_MOST_COLUMNS = 25


def errors_figure(result: FusionComparison) -> go.Figure:
    """Each centre's held-out error under the three fits. At 1, a fit is no better than the centre's mean."""
    names = [theme.text(centre.name) for centre in result.centres]
    plot = theme.figure(x="Held-out error ÷ variance", height=_height(len(names), 30))
    for index, fit in enumerate(("fused", "pooled", "alone")):
        errors = [getattr(centre.errors, fit) for centre in result.centres]
        marker = theme.marker(index, size=12 if index == 0 else 8)
        plot.add_scatter(x=errors, y=names, name=fit.capitalize(), mode="markers", marker=marker)
    plot.add_shape(theme.upright(1))
    return plot.update_yaxes(type="category", autorange="reversed")


def loadings_figure(result: FusionComparison) -> go.Figure:
    """The fused directions, for the predictors that weigh most in them."""
    shown = (-(result.loadings**2).sum(axis=1)).argsort(kind="stable")[:_MOST_COLUMNS]
    names = [theme.text(result.columns[column]) for column in shown]
    height = _height(len(names), 12 + 8 * result.loadings.shape[1])
    plot = theme.figure(x="Loading, per standard deviation", height=height, showlegend=True)
    for number, loadings in enumerate(result.loadings[shown].T, start=1):
        plot.add_bar(x=loadings.tolist(), y=names, orientation="h", name=f"Index {number}")
    return plot.update_yaxes(type="category", autorange="reversed")


def links_figure(result: FusionComparison, direction: int) -> go.Figure:
    """Each centre's own link along one shared index."""
    plot = theme.figure(x=f"Index {direction + 1}", y=f"Expected {theme.text(result.outcome)}")
    for index, centre in enumerate(result.centres):
        plot.add_scatter(
            x=centre.link_indices[direction].tolist(),
            y=centre.link_outcomes[direction].tolist(),
            name=theme.text(centre.name),
            mode="lines",
            line=theme.line(index),
        )
    return plot


def dimensions_figure(result: FusionComparison) -> go.Figure:
    """The centres' shared cross-validation score for each number of directions."""
    plot = theme.figure(x="Directions", y="Shared score (less is better)", height=280)
    plot.add_scatter(
        x=list(result.dimension_scores), y=list(result.dimension_scores.values()), line=theme.line(0)
    )
    plot.add_shape(theme.upright(result.loadings.shape[1]))
    return plot.update_xaxes(dtick=1).update_yaxes(rangemode="tozero")


def _height(rows: int, each: int) -> int:
    return max(240, 100 + each * rows)
