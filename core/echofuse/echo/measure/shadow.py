"""Finding the shadow of a rib or the lung that moves over the heart during systole.

It hides an edge at one end of the beat and not at the other, and its own edge passes for a wall. A shadow
darkens a beam all the way down. So does a wall that leaves the beam, but not for one who moves with it.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.distances import squared_distances
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import APEX
from echofuse.echo.shape.beats import Cycle

_PROBES = np.array([-0.15 - 0.15j, -0.15, -0.15 + 0.15j])[:, None, None]
"""Where the probe may lie, with the apex at 0 and the middle of the hinges at 1."""
_BEAMS = np.concatenate(
    _PROBES + np.exp(1j * np.linspace(-0.6, 0.6, 49))[:, None] * np.linspace(0.2, 1.45, 48)
)
_OVER_THE_HEART = np.abs(_BEAMS - 0.6) < 0.4
_FRAMES = 4
_CONTRAST = 0.4
"""The SD of log brightness over the heart in the crisper of CAMUS's loops."""
_CLEAR = 0.2
"""Of the change in a beam's log brightness. Nine in ten of CAMUS's training beats stay under it."""


def passing_shadow(loop: Loop, walls: Floats, beats: Sequence[Cycle]) -> float:
    """From 0 for none, to about 0.4 for one that takes 60% of the brightness.

    `walls` are material points on every frame, [t, 65, 2], in square units.
    """
    return max(float(np.median([_darkening(loop, walls, beat) for beat in beats])) - _CLEAR, 0)


def _darkening(loop: Loop, walls: Floats, beat: Cycle) -> float:
    """The most that a beam changes along three quarters of its depth, at rest and following the wall."""
    wall = walls[beat.ed] @ [1, 1j]
    places = wall[APEX] + (wall[[0, -1]].mean() - wall[APEX]) * _BEAMS
    points = np.dstack([places.real, places.imag])
    follows = (squared_distances(points.reshape(-1, 2), walls[beat.ed, ::4]) + 1e-9) ** -2
    follows = (follows / follows.sum(axis=1, keepdims=True)).reshape(*places.shape, -1)
    first, changes = _log_brightness(loop, beat.ed, points), []
    for frame in np.linspace(beat.ed, beat.es, _FRAMES)[1:].round().astype(int):
        moved = points + follows @ (walls[frame, ::4] - walls[beat.ed, ::4])
        later = np.stack([_log_brightness(loop, frame, where) for where in (points, moved)])
        least, most = np.quantile(first - later, [0.25, 0.75], axis=2)
        changes.append(np.maximum(least, -most).max(axis=1).min())
    # Scanners that show more contrast show every change larger.
    return float(max(changes)) * _CONTRAST / max(float(first[_OVER_THE_HEART].std()), _CONTRAST)


def _log_brightness(loop: Loop, frame: int, points: Floats) -> Floats:
    """[beams, depths], whatever the overall gain."""
    pixels = (points / loop.pixel_size).astype(np.float32)
    grey = cv2.blur(cv2.remap(loop.frames[frame], pixels, None, cv2.INTER_LINEAR).astype(np.float32), (5, 3))
    return np.log(grey / (grey.mean() + 1) + 0.1)
