"""Carrying a reference's contour to a frame by the smoothed Monge map (Zhang 2020, section 3.5).

The map T takes the barycenter's points to points sampled from the frame's mass, and a contour c to T(c).
Matching fixes an edge only to within the points' spacing, so the result is refined against the tissue map.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from echofuse.base.arrays import Floats, Pixels
from echofuse.domain.tracing import CONTOUR_POINTS
from echofuse.echo.network.labels import ATRIUM, CAVITY
from echofuse.echo.network.maps import TissueMap, sampled
from echofuse.echo.network.reference import Reference
from echofuse.echo.network.window import HEIGHT, MIDDLE, WIDTH, Window
from echofuse.transport.images import sample_image
from echofuse.transport.planar import PlanarMonge

POINTS = 192
PICTURE_ZOOM = 4
PICTURE_SHAPE = (HEIGHT * PICTURE_ZOOM, WIDTH * PICTURE_ZOOM)
PICTURE_MIDDLE = (np.array(PICTURE_SHAPE[::-1]) - 1) / 2
CAVITY_RADIUS = 95.0
"""The root mean square radius, in the picture's pixels, to which each cavity is scaled before matching."""

_NEAR_HINGES = np.linspace([1, 0], [0, 1], CONTOUR_POINTS) ** 6
_OFFSETS = np.linspace(-6, 6, 25)
_BENDING = np.diff(np.eye(CONTOUR_POINTS), 3, axis=0)
_STIFFNESS = 6 * _BENDING.T @ _BENDING


@dataclass(frozen=True)
class Cloud:
    """A frame's mass as equal points in the picture's pixels, and the map from those to the view's."""

    points: Floats
    pose: Window

    @classmethod
    def of_cavity(cls, tissue: TissueMap) -> Cloud:
        """The cavity, stood upright and scaled, since a Monge map cannot turn and size is no anomaly."""
        points = tissue.from_map(sample_image(tissue.cavity, POINTS))
        centre = points.mean(0)
        radius = np.sqrt(points.var(0).sum())
        tilt = float(np.arctan2(*(tissue.hinges.mean(0) - centre)))
        pose = _pose(centre, radius / CAVITY_RADIUS, tilt)
        return cls(pose.from_image(points), pose)

    @classmethod
    def of_grey(cls, view: Pixels) -> Cloud:
        pose = _pose(MIDDLE, 1 / PICTURE_ZOOM, 0.0)
        return cls(pose.from_image(sample_image(view + 1e-3, POINTS)), pose)


def _pose(centre: Floats, scale: float, tilt: float) -> Window:
    linear = Window.at(centre, HEIGHT * scale, angle=tilt).matrix[:, :2]
    return Window(np.column_stack([linear, centre - linear @ PICTURE_MIDDLE]))


class ContourTransport:
    """Carries one reference to any number of frames."""

    def __init__(self, reference: Reference) -> None:
        self._monge = PlanarMonge(reference.points)
        self._lines = np.concatenate([reference.boundary, reference.contour])
        # A drawn contour may lie off the cavity's edge on purpose. It moves with the edge's nearest part.
        gaps = ((reference.contour[:, None] - reference.boundary) ** 2).sum(2)
        near = np.exp(-(gaps - gaps.min(1, keepdims=True)) / (2 * 8.0**2))
        self._follows = near / near.sum(1, keepdims=True) if reference.drawn else np.eye(CONTOUR_POINTS)

    @classmethod
    @lru_cache(maxsize=8)
    def of(cls, reference: Reference) -> ContourTransport:
        return cls(reference)

    def carry(self, clouds: Sequence[Cloud], tissues: Sequence[TissueMap] = ()) -> tuple[Floats, Floats]:
        """Contours [t, 65, 2] in the view, refined on any `tissues`, and W2 over the cavity's radius.

        Frames go together, since threads gain nothing on many small steps.
        """
        carried, distances = self._monge.carry(self._lines, [cloud.points for cloud in clouds])
        lines = np.stack([cloud.pose.to_image(line) for cloud, line in zip(clouds, carried, strict=True)])
        boundaries, contours = np.split(lines, 2, axis=1)
        if tissues:
            contours = contours + self._follows @ (_refined(boundaries, tissues) - boundaries)
        return contours, distances / CAVITY_RADIUS


def _refined(outlines: Floats, tissues: Sequence[TissueMap]) -> Floats:
    """Pin each outline's ends to its hinges, and move the rest along its normals onto the cavity's edge.

    Each round minimises sum w_i |x_i - edge_i|² + λ |third differences of x|², where w_i is zero for a point
    that finds no edge, which then follows its neighbours.
    """
    hinges = np.stack([tissue.hinges for tissue in tissues])
    outlines = outlines + _NEAR_HINGES @ (hinges - outlines[:, [0, -1]])
    # Atrium counts as inside, so that the mitral plane is not taken for a wall beside the hinges.
    inside = np.clip([tissue.shares[CAVITY] + tissue.shares[ATRIUM] for tissue in tissues], 1e-3, 1 - 1e-3)
    odds = np.log(inside / (1 - inside))
    for _ in range(2):
        tangents = np.gradient(outlines, axis=1)
        outward = tangents[..., ::-1] * [1, -1] / (np.linalg.norm(tangents, axis=2, keepdims=True) + 1e-9)
        rays = outlines[:, :, None] + _OFFSETS[:, None] * outward[:, :, None]
        offsets, weights = _nearest_edges(sampled(odds, rays, cv2.INTER_CUBIC))
        edges = outlines + offsets * outward
        edges[:, [0, -1]], weights[:, [0, -1]], weights[:, [1, -2]] = hinges, 100, 0.01
        outlines = np.linalg.solve(weights * np.eye(CONTOUR_POINTS) + _STIFFNESS, weights * edges)
    return outlines


def _nearest_edges(profiles: np.ndarray) -> tuple[Floats, Floats]:
    """Where each ray's log-odds fall through zero nearest its middle, and a weight for whether they do."""
    earlier, later = profiles[..., :-1], profiles[..., 1:]
    falls = (earlier > 0) & (later <= 0)
    nearest = np.where(falls, np.abs(_OFFSETS[:-1]), np.inf).argmin(-1, keepdims=True)
    before, after, found = (np.take_along_axis(values, nearest, -1) for values in (earlier, later, falls))
    offsets = _OFFSETS[nearest] + (_OFFSETS[1] - _OFFSETS[0]) * before / np.maximum(before - after, 1e-6)
    return np.where(found, offsets, 0.0), np.where(found, 1.0, 0.01)
