"""The smoothed Monge map in the plane, from one source to many targets: what tracing runs on each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from echofuse.base.arrays import Floats, Ints
from echofuse.base.distances import squared_distances
from echofuse.transport.points import as_points
from echofuse.transport.splines import Smoother, Spline, WeightedPoints, sampled_basis

_FEW_POINTS = 256


@dataclass(frozen=True)
class PlanarFit:
    """One fitted map. `distance` is W2 along the smoothed map, and `fitted` is where it sends the source."""

    matching: Ints
    fitted: Floats
    distance: float
    _spline: Spline
    _centre: Floats
    _scale: float

    def transform(self, points: ArrayLike) -> Floats:
        """Carry points [k, 2] from the source's plane to the target's."""
        return self._spline((as_points(points, "The points", columns=2) - self._centre) / self._scale)


class PlanarMonge:
    """Exact matching and a thin-plate spline (Zhang 2020, algorithm 3), with the spline factorised once."""

    def __init__(self, source: ArrayLike, n_basis: int = 40) -> None:
        self.source = as_points(source, "The source", columns=2)
        self._centre = self.source.mean(axis=0)
        self._scale = float((self.source - self._centre).std()) or 1.0
        standard = (self.source - self._centre) / self._scale
        self._smoother = Smoother(WeightedPoints(standard), sampled_basis(standard, n_basis))

    def fit(self, target: ArrayLike, smoothing: float | None = None) -> PlanarFit:
        """Map the source onto as many target points. `smoothing` is degrees of freedom, or GCV's pick."""
        target = as_points(target, "The target", columns=2)
        matching = self._match(target)
        spline = self._smoother.fit(target[matching], smoothing)
        distance = self._distances(spline).item()
        return PlanarFit(matching, spline.fitted, distance, spline, self._centre, self._scale)

    def carry(self, points: Floats, targets: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Where the map onto each target takes the same points, [target, k, 2], and its `distance`."""
        spline = self._smoother.fit(np.hstack([target[self._match(target)] for target in targets]))
        carried = spline((points - self._centre) / self._scale)
        return carried.reshape(len(points), -1, 2).swapaxes(0, 1), self._distances(spline)

    def _distances(self, spline: Spline) -> Floats:
        moves = spline.fitted.reshape(len(self.source), -1, 2) - self.source[:, None]
        return np.sqrt((moves**2).sum(axis=2).mean(axis=0))

    def _match(self, target: Floats) -> Ints:
        """On a frame's few points SciPy is as quick as our solver, and tracing need not wait for Numba."""
        if len(target) == len(self.source) <= _FEW_POINTS:
            costs = squared_distances(self.source - self._centre, target - target.mean(axis=0))
            return linear_sum_assignment(costs)[1]
        from echofuse.transport.matching import optimal_matching

        return optimal_matching(self.source, target)
