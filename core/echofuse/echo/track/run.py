"""Tracking one run of frames from its end-diastole, with the network that `echofuse train-tracker` writes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from scipy.interpolate import make_interp_spline

from echofuse.base.arrays import Floats, Ints, Pixels
from echofuse.base.threads import thread_map
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import CONTOUR_POINTS
from echofuse.echo.network.session import open_session
from echofuse.echo.shape.contour import along, piece_lengths, running_total
from echofuse.echo.shape.smoothing import gaussian_weights
from echofuse.echo.track.crop import NODES, THICKEST, THINNEST, Crop, respaced
from echofuse.echo.track.interference import without_interference

NETWORK = Path(__file__).parents[1] / "model" / "tracker.onnx"
MOST_FRAMES = 28
"""The longest clip that the network learnt from. Of a longer run it is shown so many frames."""

_PIECES = CONTOUR_POINTS - 1
_NEIGHBOURS = gaussian_weights(np.arange(_PIECES), np.arange(_PIECES), 7)
_SHARPENING = 0.25
_USUAL_WALL = 21.0
"""In the crop's pixels: about 9 mm of an adult's."""


@dataclass(frozen=True)
class Track:
    """The wall on each frame. Layers run from the endocardium over the middle to the epicardium."""

    lines: Floats
    """Material points, [t, layers, 65, 2], in square units."""
    doubts: Floats
    """[t, layers, 8]: half the 90% interval of the strain since end-diastole, as the network expects it,
    of the six segments, the apical cap and the whole line."""
    correlation: Floats
    """[t, 64]: of each piece's speckle with that of the frame tracked before."""


def track_run(loop: Loop, frames: Ints, outlines: Floats, thickness: Floats | None) -> Track:
    """Follow the wall that lies under the first of `outlines`, one for each of `frames`, in square units.

    `thickness`, [65], is the wall's on the first frame, if it is known.
    """
    crop = Crop.around(outlines[0])
    guide = crop.into(outlines)
    shown = _shown(loop, frames, guide)
    inputs = network_inputs(loop, frames[shown], outlines[shown], thickness)
    nodes, doubts = _session().run(None, inputs)
    lines = respaced(nodes.astype(float), CONTOUR_POINTS)
    lines = _sharpened(lines + guide[0] - lines[0, 0])  # with the detail between nodes

    def on_every_frame(values: Floats) -> Floats:
        return make_interp_spline(shown, values, k=1)(np.arange(len(frames)))

    off_guide = on_every_frame(lines - guide[shown, None])
    correlation = on_every_frame(_correlation(inputs["frames"], lines))
    return Track(crop.out_of(guide[:, None] + off_guide), on_every_frame(doubts), correlation)


def network_inputs(
    loop: Loop, frames: Ints, outlines: Floats, thickness: Floats | None
) -> dict[str, np.ndarray]:
    crop = Crop.around(outlines[0])
    wall = np.full(NODES, _USUAL_WALL) if thickness is None else respaced(thickness, NODES) * crop.zoom
    pictures = np.stack(
        thread_map(lambda frame: crop.picture(loop.frames[frame], loop.pixel_size), frames.tolist())
    )
    return {
        "frames": without_interference(pictures),
        "outlines": respaced(crop.into(outlines), NODES).astype(np.float32),
        "thickness": wall.clip(THINNEST, THICKEST).astype(np.float32),
    }


@cache
def _session() -> onnxruntime.InferenceSession:
    return open_session(NETWORK)


def _shown(loop: Loop, frames: Ints, guide: Floats) -> Ints:
    """Which of a run's frames to track: its ends, no repeats, and most densely where the wall moves."""
    glimpses = loop.frames[frames, ::5, ::5]
    new = (glimpses[1:] != glimpses[:-1]).any(axis=(1, 2))
    shown = np.union1d(1 + np.flatnonzero(new), [0, len(frames) - 1])
    if len(shown) <= MOST_FRAMES:
        return shown
    speeds = np.linalg.norm(np.diff(guide[shown], axis=0), axis=-1).mean(axis=1)
    progress = running_total(np.minimum(speeds, 2 * speeds.mean()) + speeds.mean() + 1e-9)
    places = np.interp(np.linspace(0, progress[-1], MOST_FRAMES), progress, np.arange(len(shown)))
    return shown[np.unique(places.round().astype(int))]


def _sharpened(lines: Floats) -> Floats:
    """Give back the contrast between neighbouring pieces of wall that the network smooths away."""
    pieces = piece_lengths(lines)
    stretch = pieces / pieces[0]
    sharper = pieces[0] * np.maximum(stretch + _SHARPENING * (stretch - stretch @ _NEIGHBOURS.T), stretch / 2)
    return along(lines, running_total(sharper * (pieces.sum(axis=2) / sharper.sum(axis=2))[..., None]))


def _correlation(pictures: Pixels, lines: Floats) -> Floats:
    """Along the tracked wall, with all but speckle taken off. Where there is no texture it is 0."""
    inner, outer = np.moveaxis(respaced(lines[:, ::2], 4 * _PIECES), 1, 0)
    points = inner[:, None] + np.linspace(0, 1, 8)[:, None, None] * (outer - inner)[:, None]
    strips = np.stack(
        [
            cv2.remap(picture, where, None, cv2.INTER_LINEAR).astype(np.float32)
            for picture, where in zip(pictures, points.astype(np.float32), strict=True)
        ]
    )
    speckle = strips - cv2.blur(strips.reshape(-1, 4 * _PIECES), (9, 1)).reshape(strips.shape)
    before, after = speckle[:-1], speckle[1:]
    cross, energy = (
        values.reshape(len(values), -1, _PIECES, 4).mean(axis=(1, 3))
        for values in (2 * before * after, before**2 + after**2)
    )
    steps = cross / (energy + 0.2)
    return np.concatenate([steps[:1], steps])
