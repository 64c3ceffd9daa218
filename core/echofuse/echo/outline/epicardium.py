"""The wall's outer edge, point for point beside the endocardium."""

from collections.abc import Sequence

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.tracing import CONTOUR_POINTS
from echofuse.echo.network.labels import CAVITY, WALL
from echofuse.echo.network.maps import TissueMap, sampled
from echofuse.echo.shape.contour import outward_normals
from echofuse.echo.shape.smoothing import gaussian_weights

_DEPTHS = np.arange(0.25, 24, 0.5)
_POINTS = np.arange(CONTOUR_POINTS)
_ALONG_THE_WALL = gaussian_weights(_POINTS, _POINTS, 2.0)
# The wall ends at the mitral plane, so a ray from beside a hinge may leave it through its end.
_CLEAR_OF_HINGES = slice(3, -3)
_THICKNESS_FROM = gaussian_weights(_POINTS, _POINTS[_CLEAR_OF_HINGES], 2.0)


def epicardium(endocardium: Floats, tissues: Sequence[TissueMap]) -> Floats:
    """Each point of lines [t, 65, 2] moved outward by the wall's thickness there, in the view's pixels."""
    normals = _ALONG_THE_WALL @ outward_normals(endocardium)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    rays = endocardium[:, _CLEAR_OF_HINGES, None] + _DEPTHS[:, None] * normals[:, _CLEAR_OF_HINGES, None]
    inside = sampled(np.stack([each.shares[CAVITY] + each.shares[WALL] for each in tissues]), rays)
    thickness = np.minimum.accumulate(inside, axis=-1).sum(-1, keepdims=True) * (_DEPTHS[1] - _DEPTHS[0])
    return endocardium + _THICKNESS_FROM @ thickness * normals
