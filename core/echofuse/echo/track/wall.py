"""The wall's three layers through a whole loop: each beat tracked, and held to the outlines.

Outlines mark the cavity as experts do, and do not drift, but say nothing of where a piece of wall went. So
the endocardium keeps their shape, the tracker shares its shortening out among the segments, and each wall's
length lies between what the two found.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.base.threads import thread_map
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import APEX, Picture
from echofuse.echo.shape.beats import Cycle
from echofuse.echo.shape.contour import along, arc_lengths, length, piece_lengths, running_total
from echofuse.echo.shape.smoothing import smooth_in_time
from echofuse.echo.track.run import Track, track_run

FEWEST_SYSTOLIC_STEPS = 4

_FAINTEST_SPECKLE = 0.3
"""Of correlation from frame to frame. Nine in ten real segments have more."""
_RESIDUAL_WIDTH = 1 / 6
"""In systoles. The tracker carries the fast motion, so this blunts no peak."""
_EQUAL_DOUBT = 3.0
"""The doubt of the whole line, in strain points, at which tracker and outlines count alike."""
_MUSCLE = 0.7
"""Of the outlined wall, which takes in the pericardium, as the experts' labels do."""


@dataclass(frozen=True)
class SteadyOutlines:
    """Evenly spaced outlines in square units, [t, 65, 2], and how far to trust each frame."""

    smooth: Floats
    weights: Floats
    drawn: Bools
    systole_frames: float


def follow_wall(loop: Loop, outlines: SteadyOutlines, thickness: Floats | None, cycles: list[Cycle]) -> Track:
    """Track each beat from its end-diastole, where the points are evenly spaced along each wall."""
    end_diastoles = sorted({frame for c in cycles for frame in (c.ed, c.next_ed) if frame is not None})
    tracked = _track_beats(loop, outlines, thickness, end_diastoles)
    # An outline that a user drew in mid-beat overrules the tracker on how far the wall shortened.
    overruled = not set(np.flatnonzero(outlines.drawn)) <= set(end_diastoles)
    outlines_say = 1.0 if overruled else 1 - _trust(tracked, cycles)

    def toward_outlines(gaps: Floats) -> Floats:
        pull = outlines_say * smooth_in_time(
            gaps, outlines.weights, _RESIDUAL_WIDTH * outlines.systole_frames
        )
        pull[outlines.drawn] = gaps[outlines.drawn]
        return pull

    inner = tracked.lines[:, 0]
    pieces, arcs = piece_lengths(inner).reshape(-1, 2, APEX), arc_lengths(outlines.smooth)
    apex = _nearest_arc(outlines.smooth, arcs, inner[:, APEX])
    walls = pieces.sum(axis=2)
    # All of a wall's pieces share its change, so a tip that closes up does not pass for apical strain.
    pieces *= (1 + toward_outlines(np.column_stack([apex, arcs[:, -1] - apex]) - walls) / walls)[..., None]
    places = running_total(pieces.reshape(len(inner), -1))
    endocardium = _along_and_beyond(outlines.smooth, places + (apex - places[:, APEX])[:, None])
    outer = tracked.lines[:, 1:] + toward_outlines(endocardium - inner)[:, None]
    return replace(tracked, lines=np.concatenate([endocardium[:, None], outer], axis=1))


def _trust(tracked: Track, cycles: list[Cycle]) -> float:
    """The tracker's say in a wall's length, from 0 to 1. It has none without frames or speckle to follow."""
    if min(abs(cycle.es - cycle.ed) for cycle in cycles) < FEWEST_SYSTOLIC_STEPS:
        return 0.0
    doubt = np.median([tracked.doubts[cycle.es, 0, -1] for cycle in cycles])
    return float(speckle_seen(float(np.median(tracked.correlation))) / (1 + (doubt / _EQUAL_DOUBT) ** 2))


def speckle_seen(correlation: float) -> float:
    """From 0 where frames have nothing in common, to 1 where they have enough to track by."""
    return min(max(correlation / _FAINTEST_SPECKLE, 0), 1)


def muscle_thickness(loop: Loop, picture: Picture) -> Floats | None:
    """The relaxed wall's at each point, in square units, from the frames with the longest outlines."""
    if picture.outlines is None or picture.wall_outlines is None:
        return None
    depths = np.linalg.norm((picture.wall_outlines - picture.outlines) * loop.pixel_size, axis=-1)
    if not (known := np.isfinite(depths).all(axis=1)).any():
        return None
    lengths = length(picture.outlines[known])
    return _MUSCLE * np.median(depths[known][lengths >= np.quantile(lengths, 2 / 3)], axis=0)


def _track_beats(
    loop: Loop, outlines: SteadyOutlines, thickness: Floats | None, end_diastoles: list[int]
) -> Track:
    stops = sorted({0, *end_diastoles, len(loop) - 1})
    # What precedes the first end-diastole is tracked backward from it.
    runs = [
        np.arange(first, last + 1)[:: 1 if first in end_diastoles else -1] for first, last in pairwise(stops)
    ]

    def tracked(frames: Ints) -> Track:
        run = track_run(loop, frames, outlines.smooth[frames], thickness)
        if frames[-1] not in end_diastoles:
            return run
        # Over a whole beat the tissue comes back, so what is left is drift.
        home = run.lines[0] + outlines.smooth[frames[-1]] - outlines.smooth[frames[0]]
        drift = np.linspace(0, 1, len(frames))[:, None, None, None] * (run.lines[-1] - home)
        return Track(run.lines - drift, run.doubts, run.correlation)

    tracks = thread_map(tracked, runs)
    # A frame that two runs share is taken from the later, which starts there.
    _, from_end = np.unique(np.concatenate(runs)[::-1], return_index=True)
    parts = zip(*((track.lines, track.doubts, track.correlation) for track in tracks), strict=True)
    return Track(*(np.concatenate(part)[::-1][from_end] for part in parts))


def _along_and_beyond(lines: Floats, distances: Floats) -> Floats:
    """Like `along`, but a line goes straight on past its hinges."""
    first, last = (
        lines[:, [end]] + 4 * (lines[:, [end]] - lines[:, [near]]) for end, near in ((0, 4), (-1, -5))
    )
    lead = np.linalg.norm(first - lines[:, :1], axis=-1)
    return along(np.concatenate([first, lines, last], axis=1), distances + lead)


def _nearest_arc(lines: Floats, arcs: Floats, points: Floats) -> Floats:
    """How far along each line the foot of its point lies, within the apical third."""
    near = slice(2 * APEX // 3, 4 * APEX // 3)
    starts, steps = lines[:, near], np.diff(lines, axis=1)[:, near]
    offsets, sizes = points[:, None] - starts, np.maximum(np.diff(arcs)[:, near], 1e-9)
    reach = np.clip((offsets * steps).sum(axis=-1) / sizes, 0, sizes)
    nearest = np.linalg.norm(offsets - steps * (reach / sizes)[..., None], axis=-1).argmin(axis=1)
    return (arcs[:, near] + reach)[np.arange(len(lines)), nearest]
