"""An outline of the cavity on every frame, with how far it can be trusted."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from echofuse.base.arrays import Bools, Floats, Ints, Pixels
from echofuse.base.threads import thread_map
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import CONTOUR_POINTS
from echofuse.echo.network.labels import CAVITY
from echofuse.echo.network.maps import TissueMap
from echofuse.echo.network.reference import Reference
from echofuse.echo.network.tissue import TissueModel
from echofuse.echo.network.window import HEIGHT, MIDDLE, Window
from echofuse.echo.outline.carry import Cloud, ContourTransport
from echofuse.echo.outline.epicardium import epicardium
from echofuse.echo.recognise.recognition import Framing
from echofuse.echo.recognise.sector import Sector, lit_frames
from echofuse.echo.shape.contour import evened
from echofuse.echo.shape.smoothing import smooth_in_time

_STILL_LOOKS = (
    Window.at(MIDDLE + np.array([-2, 1]), HEIGHT * 1.12, angle=-0.1),
    Window.at(MIDDLE + np.array([2, -1]), HEIGHT * 0.88, angle=0.1),
)
"""A still has no neighbours in time to steady it, so it is read through both of these, and in a mirror."""
STILL_FRAMES = 3
READ_TOGETHER = 12
LEAST_READ_RATE = 22
"""Frames a second. From twice that, every other frame is read, and the rest are interpolated."""
_NO_LINE = np.full((CONTOUR_POINTS, 2), np.nan)
_GOLDEN = (np.sqrt(5) - 1) / 2

_Row = tuple[Floats, Floats, float, float]


@dataclass(frozen=True)
class Outlines:
    """One row a frame, NaN where no cavity was found."""

    points: Floats
    """[t, 65, 2], in the uploaded image's pixels."""
    epicardium: Floats
    """The wall's outer edge, each point outward of the same one in `points`."""
    edge_doubt: Floats
    """The Dice loss that the network expects of itself: the share of the cavity that it is unsure of."""
    distance: Floats
    """The Wasserstein distance from the reference's shape, over the cavity's radius."""


def find_outlines(
    loop: Loop,
    sector: Sector,
    framing: Framing,
    model: TissueModel,
    reference: Reference,
    progress: Callable[[float], None] | None = None,
) -> Outlines:
    whole, close = framing.whole, framing.close
    transport = ContourTransport.of(reference)
    still = len(loop) <= STILL_FRAMES
    windows = [close.then(look) for look in _STILL_LOOKS] if still else [close]

    def look(frames: Pixels, window: Window) -> list[TissueMap]:
        if not still:
            return model.outliner.read(frames, window)
        plain, mirror = model.outliner.read_both_ways(frames, window)
        return [*map(TissueMap.blended, plain, mirror, strict=True)]

    def by_tissue(frames: Pixels) -> list[_Row]:
        def through(window: Window) -> list[_Row | None]:
            return _outlines(transport, window, look(frames, window))

        return [*map(_averaged, *thread_map(through, windows), strict=True)]

    def by_grey(frames: Pixels) -> list[_Row]:
        lines, distances = transport.carry([Cloud.of_grey(whole.view(frame)) for frame in frames])
        return [*zip(whole.to_image(evened(lines)), repeat(_NO_LINE), repeat(np.nan), distances)]

    outline = by_tissue if reference.mass == "tissue" else by_grey
    lit = lit_frames(loop)
    skipped = _skipped(lit, loop.fps)
    # Black frames would mislead the rest, and are read alone.
    groups = [*_groups(np.flatnonzero(lit & ~skipped)), *np.argwhere(~lit)]
    found = thread_map(lambda group: outline(sector.masked(loop.frames[group])), groups, progress)
    in_order = np.argsort(np.concatenate(groups))
    columns = zip(*chain(*found), strict=True)
    return Outlines(*(_filled(np.array(column)[in_order], skipped) for column in columns))


def _skipped(lit: Bools, fps: float | None) -> Bools:
    """Every other frame of a fast loop, wherever both its neighbours can be read."""
    skipped = np.zeros_like(lit)
    if len(lit) > READ_TOGETHER and (fps or 0) >= 2 * LEAST_READ_RATE:
        skipped[1:-1:2] = (lit[:-2] & lit[1:-1] & lit[2:])[::2]
    return skipped


def _filled(read: Floats, skipped: Bools) -> Floats:
    """With a row for each skipped frame: on a cubic spline through the rest, or NaN beside a NaN."""
    values = np.full((len(skipped), *read.shape[1:]), np.nan)
    values[~skipped] = read
    found = np.isfinite(values).reshape(len(values), -1).all(1)
    between = skipped & np.roll(found, 1) & np.roll(found, -1)
    if between.any():
        values[between] = smooth_in_time(values, found.astype(float), 0)[between]
    return values


def _groups(frames: Ints) -> list[Ints]:
    """Frames to read together. Dealt by the golden ratio, each group holds all phases at any heart rate."""
    dealt = frames[np.argsort(np.arange(len(frames)) * _GOLDEN % 1)]
    # An even number, or one core of two would idle through the last.
    count = 1 if len(dealt) <= READ_TOGETHER * 2 / 3 else 2 * math.ceil(len(dealt) / READ_TOGETHER / 2)
    return np.array_split(dealt, count)


def _outlines(transport: ContourTransport, window: Window, tissues: list[TissueMap]) -> list[_Row | None]:
    """None for a map that holds no cavity."""
    if not (found := [tissue for tissue in tissues if tissue.found]):
        return [None] * len(tissues)
    lines, distances = transport.carry([Cloud.of_cavity(tissue) for tissue in found], found)
    inner = evened(lines)
    outer, doubts = epicardium(inner, found), [tissue.edge_doubt(CAVITY) for tissue in found]
    rows = zip(window.to_image(inner), window.to_image(outer), doubts, distances, strict=True)
    return [next(rows) if tissue.found else None for tissue in tissues]


def _averaged(*rows: _Row | None) -> _Row:
    """One frame's row of `Outlines`, from the windows in which it shows a cavity."""
    found = [row for row in rows if row is not None]
    if not found:
        return _NO_LINE, _NO_LINE, np.nan, np.nan
    inner, outer, doubt, distance = (
        np.add.reduce(column) / len(found) for column in zip(*found, strict=True)
    )
    return inner, outer, doubt, distance
