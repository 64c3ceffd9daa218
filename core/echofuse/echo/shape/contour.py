"""Geometry of hinge-to-hinge contours. Every function takes one contour [n, 2] or a stack [..., n, 2]."""

import numpy as np
from numpy.typing import ArrayLike

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain.tracing import APEX


def piece_lengths(points: Floats) -> Floats:
    steps = np.diff(points, axis=-2)
    return np.hypot(steps[..., 0], steps[..., 1])


def running_total(pieces: Floats) -> Floats:
    """Sums along the last axis, from 0."""
    return np.concatenate([np.zeros_like(pieces[..., :1]), pieces.cumsum(axis=-1)], axis=-1)


def arc_lengths(points: Floats) -> Floats:
    """The distance along the line from its first point to each point."""
    return running_total(piece_lengths(points))


def length(points: Floats) -> Floats:
    return piece_lengths(points).sum(axis=-1)


def along(points: Floats, distances: Floats) -> Floats:
    """The points at given distances along a line; a stack of lines takes a stack of distances."""
    arcs = arc_lengths(points)
    found = np.empty((*distances.shape, 2))
    for index in np.ndindex(points.shape[:-2]):
        for axis in (0, 1):
            found[*index, :, axis] = np.interp(distances[index], arcs[index], points[*index, :, axis])
    return found


def outward_normals(points: Floats) -> Floats:
    """Unit vectors from the cavity into the wall, whichever way the contour runs."""
    tangents = np.gradient(points, axis=-2)
    normals = np.stack([tangents[..., 1], -tangents[..., 0]], axis=-1)
    normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-9)
    from_centre = points - points.mean(axis=-2, keepdims=True)
    return normals * np.sign((normals * from_centre).sum(axis=(-2, -1), keepdims=True))


def resample(points: ArrayLike, apex: int | None = None) -> Floats:
    """Turn one polyline into 65 points, evenly spaced along each wall, with the apex at index 32.

    Unless given as an index, the apex is the point farthest from the middle of the hinges.
    """
    try:
        line = np.asarray(points, dtype=float)
    except TypeError, ValueError:
        line = np.empty(0)
    if line.ndim != 2 or line.shape[1] != 2 or len(line) < 3 or not np.isfinite(line).all():
        raise InputError("A contour needs at least three points, each an x and a y.")
    if apex is None:
        apex = int(np.linalg.norm(line - (line[0] + line[-1]) / 2, axis=1).argmax())
    arc = arc_lengths(line)
    if not 0 < arc[apex] < arc[-1]:
        raise InputError("A contour must run from one hinge of the mitral valve over the apex to the other.")
    return evened(line, apex)


def evened(points: Floats, apex: int = APEX) -> Floats:
    """Like `resample`, for lines that are known to be sound."""
    arcs, steps = arc_lengths(points), np.arange(2 * APEX + 1) / APEX
    first, whole = arcs[..., [apex]], arcs[..., [-1]]
    return along(points, first * np.minimum(steps, 1) + (whole - first) * np.maximum(steps - 1, 0))
