"""The scanned sector, and the text and graphics that scanners burn in around it and over it."""

from dataclasses import dataclass

import cv2
import numpy as np

from echofuse.base.arrays import Bools, Floats, Pixels
from echofuse.domain.loop import Loop

SAMPLED_FRAMES = 12
WORKING_SIDE = 640
FLOW_SHARE = 0.005
"""More of the sector than this in colour is a Doppler overlay."""


@dataclass(frozen=True)
class Sector:
    polygon: Floats
    """The sector's convex outline, [n, 2], as x and y."""
    mask: Bools
    """True on scanned tissue: false outside the sector, and on text and graphics over it."""

    def masked(self, frames: Pixels) -> Pixels:
        return frames * self.mask

    def depth_of(self, points: Floats) -> Floats:
        """How many pixels inside the sector's outline each point lies; negative outside it."""
        polygon = self.polygon.astype(np.float32)
        return np.array([cv2.pointPolygonTest(polygon, point, True) for point in points.tolist()])

    def longest_mark_within(self, outline: Floats) -> int:
        """How many pixels the longest burnt-in mark spans inside a closed line."""
        scanned, enclosed = (
            cv2.fillPoly(np.zeros(self.mask.shape, np.uint8), [line.round().astype(np.int32)], 1)
            for line in (self.polygon, outline)
        )
        marks = (cv2.erode(scanned, _disc(5)) * enclosed > 0) & ~self.mask
        # A faint line is found in pieces.
        statistics = cv2.connectedComponentsWithStats(cv2.dilate(marks.view(np.uint8), _disc(7)))[2]
        return int(statistics[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(initial=0))


def spread_frames(count: int, most: int) -> list[int]:
    """The indices of at most `most` frames, evenly spread over a loop."""
    return sorted(set(np.linspace(0, count - 1, most).round().astype(int).tolist()))


def lit_frames(loop: Loop) -> Bools:
    """Which frames show the scan, unlike the black ones that a video may start with."""
    brightness = loop.frames[:, ::8, ::8].mean((1, 2))
    return brightness >= 0.5 * np.quantile(brightness, 0.75)


def find_sector(loop: Loop) -> Sector:
    """The convex hull of what is textured like tissue and, in a moving loop, changes between frames.

    A picture without tissue gives an empty mask.
    """
    sample = loop.frames[spread_frames(len(loop), SAMPLED_FRAMES)]
    rows, columns = _within_margins(sample.max(0))
    corner, sample = np.array([columns.start, rows.start]), sample[:, rows, columns]
    height, width = sample.shape[1:]
    scale = min(1.0, WORKING_SIDE / max(height, width))
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    frames = np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in sample])
    darkest, brightest = frames.min(0), frames.max(0)
    white = max(float(np.percentile(brightest[::2, ::2], 99.8)), 1.0)

    allowed = np.ones(darkest.shape, bool)
    if loop.acquisition.region:
        edges = np.maximum(loop.acquisition.region - np.tile(corner, 2), 0)
        left, top, right, bottom = (round(edge * scale) for edge in edges)
        allowed[:] = False
        allowed[top:bottom, left:right] = True

    # Tissue changes within both halves of the sample, and a sweeping ECG cursor within only one.
    halves = (frames[::2], frames[1::2]) if len(frames) > 5 else (frames,)
    change = np.min([np.ptp(half, axis=0) for half in halves], axis=0)
    moving = (change > max(0.012 * white, 1)) & allowed
    hull = _hull_of_large_parts(moving)
    in_motion = cv2.contourArea(hull) > 0.03 * allowed.sum()
    if not in_motion:
        hull = _hull_of_large_parts(_textured(brightest, white) & allowed)

    polygon = (hull[:, 0] + 0.5) * [width / size[0], height / size[1]] - 0.5 + corner
    mask = np.zeros(loop.frames.shape[1:], np.uint8)
    if cv2.contourArea(hull) > 0:
        cv2.fillConvexPoly(mask, polygon.round().astype(np.int32), 1)
        writing = _strokes(darkest, brightest, white, in_motion=in_motion)
        mask[rows, columns][cv2.resize(writing, (width, height), interpolation=cv2.INTER_NEAREST) > 0] = 0
    return Sector(polygon, mask.view(bool))


def shows_flow(loop: Loop, sector: Sector) -> bool:
    """Whether colour inside the sector is Doppler. A tint is not: its hue follows from brightness alone."""
    samples = loop.acquisition.colour_samples
    if samples is None or not sector.mask.any():
        return False
    step = -(-max(sector.mask.shape) // 400)
    inside = sector.mask[::step, ::step]
    small = [cv2.resize(frame, inside.shape[::-1], interpolation=cv2.INTER_NEAREST) for frame in samples]
    grey, *chroma = cv2.split(cv2.cvtColor(np.concatenate(small), cv2.COLOR_RGB2YCrCb))
    level, within = grey // 16, np.tile(inside, (len(samples), 1)).view(np.uint8)
    off_tint = np.zeros_like(grey)
    for channel in chroma:
        counts = np.cumsum(cv2.calcHist([level, channel], [0, 1], within, [16, 256], [0, 16, 0, 256]), axis=1)
        median = (counts < counts[:, -1:] / 2).sum(1).astype(np.uint8)
        off_tint = np.maximum(off_tint, cv2.absdiff(channel, median[level]))
    coloured = np.split((off_tint > 28) * within, len(samples))
    # Opening leaves patches of flow, and removes the lines of an ECG or a caliper.
    patches = max(int(cv2.morphologyEx(frame, cv2.MORPH_OPEN, _disc(4)).sum()) for frame in coloured)
    return bool(patches > FLOW_SHARE * inside.sum())


def _within_margins(image: Pixels) -> tuple[slice, slice]:
    """The rows and columns inside any plain border, so that padding changes no scale and no threshold."""
    rows, columns = (np.flatnonzero(np.ptp(image, axis=axis) > 2) for axis in (1, 0))
    if not len(rows) or not len(columns):
        return slice(0, None), slice(0, None)
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _disc(diameter: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(round(diameter), 3) | 1,) * 2)


def _textured(image: Pixels, white: float) -> Bools:
    """Neither flat, as margins and banners are, nor drawn with the hard edges of text."""
    contrast = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return (contrast > (1 if white > 100 else 0)) & (contrast < 0.6 * white)


def _hull_of_large_parts(tissue: Bools) -> np.ndarray:
    """Walls can lie apart across a black cavity, so every large part counts, and not just the largest."""
    share = cv2.blur(tissue.view(np.uint8) * 255, (5, 5))
    solid = cv2.morphologyEx((share > 165).view(np.uint8), cv2.MORPH_OPEN, _disc(max(tissue.shape) / 60))
    count, parts, statistics, _ = cv2.connectedComponentsWithStats(solid)
    if count == 1:
        return np.zeros((1, 1, 2), np.int32)
    areas = statistics[:, cv2.CC_STAT_AREA].copy()
    areas[0] = 0
    banners = statistics[:, cv2.CC_STAT_WIDTH] > 5 * statistics[:, cv2.CC_STAT_HEIGHT]
    areas[banners & (areas < areas.max())] = 0
    # Parts just beside the main one are tissue at a smaller size than parts that stand alone, as text does.
    near = cv2.dilate((parts == areas.argmax()).view(np.uint8), np.ones((max(tissue.shape) // 16 | 1,) * 2))
    least = np.full(count, 0.15 * areas.max())
    least[np.unique(parts[near > 0])] = 0.03 * areas.max()
    kept = cv2.dilate(np.isin(parts, np.flatnonzero(areas >= least)).view(np.uint8), _disc(3))
    rings, _ = cv2.findContours(kept, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(rings))


def _strokes(darkest: Pixels, brightest: Pixels, white: float, *, in_motion: bool) -> np.ndarray:
    """Thin bright marks that stay put while the tissue moves, or that outshine any speckle in a still."""
    relief = cv2.morphologyEx(darkest, cv2.MORPH_TOPHAT, _disc(max(darkest.shape) / 90))
    if in_motion:
        marks = (relief > 0.3 * white) & (brightest - darkest < 0.3 * relief)
    else:
        edge = cv2.morphologyEx(darkest, cv2.MORPH_GRADIENT, _disc(3))
        marks = (relief > 0.5 * white) & (edge > 0.5 * white) & (darkest > 0.9 * white)
    return cv2.dilate(marks.view(np.uint8), np.ones((3, 3), np.uint8))
