"""Finding the shadow of a rib or the lung that moves over the heart during systole.

It hides an edge at one end of the beat and not at the other, and its own edge passes for a wall. The heart's
motion brightens a beam at some depths and darkens it at others, where a shadow darkens it all the way down.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import APEX
from echofuse.echo.shape.beats import Cycle

_PROBES = np.array([-0.15 - 0.15j, -0.15, -0.15 + 0.15j])[:, None, None]
"""Where the probe may lie, with the apex at 0 and the middle of the hinges at 1."""
_BEAMS = _PROBES + np.exp(1j * np.linspace(-0.6, 0.6, 49))[:, None] * np.linspace(0.2, 1.45, 48)
_FRAMES = 4
_CLEAR = 0.3
"""Of the change in a beam's log brightness. Nine in ten of CAMUS's training beats stay under it."""


def passing_shadow(loop: Loop, outlines: Floats, beats: Sequence[Cycle]) -> float:
    """From 0 for none, to about 0.5 for one that takes 70% of the brightness. Outlines in square units."""

    def change(beat: Cycle) -> float:
        outline = outlines[beat.ed] @ [1, 1j]
        places = outline[APEX] + (outline[[0, -1]].mean() - outline[APEX]) * np.concatenate(_BEAMS)
        frames = np.linspace(beat.ed, beat.es, _FRAMES).round().astype(int)
        first, *later = (_log_brightness(loop, frame, places) for frame in frames)
        least, most = np.quantile(first - np.stack(later), [0.25, 0.75], axis=2)
        return float(np.maximum(least, -most).max())

    return max(float(np.median([change(beat) for beat in beats])) - _CLEAR, 0)


def _log_brightness(loop: Loop, frame: int, places: np.ndarray) -> Floats:
    """[beams, depths], whatever the overall gain."""
    pixels = (np.dstack([places.real, places.imag]) / loop.pixel_size).astype(np.float32)
    grey = cv2.blur(cv2.remap(loop.frames[frame], pixels, None, cv2.INTER_LINEAR).astype(np.float32), (5, 3))
    return np.log(grey / (grey.mean() + 1) + 0.1)
