"""Outlines made ready for tracking: with a user's drawings in place, without gaps, and smooth in time."""

from collections.abc import Mapping, Sequence

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain.tracing import APEX
from echofuse.echo.shape import beats
from echofuse.echo.shape.contour import evened, length
from echofuse.echo.shape.drawing import carry_drawn, checked_outline
from echofuse.echo.shape.smoothing import smooth_in_time
from echofuse.echo.shape.volumes import discs, volume
from echofuse.echo.track.wall import SteadyOutlines

_OUTLINE_WIDTH = 1 / 14
"""In systoles."""
_DRAWN_WEIGHT = 1e4


def with_drawings(outlines: Floats, drawings: Mapping[int, Floats], shape: Sequence[int]) -> Floats:
    """Outlines that pass through the drawings on their frames, in a picture of the given shape."""
    if not drawings:
        return outlines
    if any(not 0 <= frame < len(outlines) for frame in drawings):
        raise InputError(f"A contour's frame must lie between 0 and {len(outlines) - 1}.")
    typical = np.nanmean(outlines, axis=0)
    drawn = {frame: checked_outline(points, typical, shape) for frame, points in sorted(drawings.items())}
    return carry_drawn(outlines, drawn)


def steadied(outlines: Floats, confidence: Floats | None, drawn_frames: tuple[int, ...]) -> SteadyOutlines:
    """Fill gaps, discount outlines that jump away from their neighbours, and smooth lightly."""
    found = np.isfinite(outlines).all(axis=(1, 2)) & (
        length(outlines[:, : APEX + 1]) * length(outlines[:, APEX:]) > 0
    )
    if not found.any():
        raise InputError("No frame has an outline to measure.")
    even = np.zeros_like(outlines)
    even[found] = evened(outlines[found])
    drawn = np.isin(np.arange(len(even)), drawn_frames) & found
    trust = found * (1.0 if confidence is None else np.clip(np.nan_to_num(confidence), 0.05, 1))
    trust = np.where(drawn, _DRAWN_WEIGHT, trust / np.median(trust[found]))

    # A running median keeps one wild outline from passing for a beat.
    volumes = np.interp(np.arange(len(even)), np.flatnonzero(found), volume(discs(even[found])))
    if len(volumes) > 6:
        volumes[1:-1] = np.median([volumes[:-2], volumes[1:-1], volumes[2:]], axis=0)
    systole = beats.systole_frames(volumes)

    weights = trust
    for _ in range(4 if systole >= 5 else 0):
        misfit = np.linalg.norm(even - smooth_in_time(even, weights, systole / 8), axis=-1).mean(axis=1)
        allowed = max(3 * float(np.median(misfit[found])), 0.01 * float(np.median(length(even[found]))))
        weights = np.where(drawn, trust, trust / (1 + (misfit / allowed) ** 4))
    smooth = evened(smooth_in_time(even, weights, _OUTLINE_WIDTH * systole))
    smooth[drawn] = even[drawn]
    return SteadyOutlines(smooth, weights, drawn, systole)
