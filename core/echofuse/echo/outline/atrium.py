"""The left atrium's outline, from one mitral hinge over its roof to the other."""

from dataclasses import dataclass

import numpy as np

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.base.threads import thread_map
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import APEX, CONTOUR_POINTS
from echofuse.echo.network.labels import ATRIUM
from echofuse.echo.network.maps import TissueMap, sampled
from echofuse.echo.network.tissue import TissueModel
from echofuse.echo.network.window import Window
from echofuse.echo.recognise.recognition import Framing
from echofuse.echo.recognise.sector import Sector, lit_frames, spread_frames
from echofuse.echo.shape.contour import length, resample
from echofuse.echo.shape.smoothing import gaussian_weights

MOST_FRAMES_READ = 4
LEAST_CLEARANCE = 0.03
"""How far inside the sector the roof must lie for its wall to show, as a share of the ventricle's length."""
_REACHES = np.arange(0.25, 64, 0.5)
_POINTS = np.arange(CONTOUR_POINTS)
_SMOOTH = gaussian_weights(_POINTS, _POINTS, 1.0)


@dataclass(frozen=True)
class Atrium:
    points: Floats
    """[t, 65, 2], in the uploaded image's pixels, with the roof at 32. Its ends are the ventricle's, in the
    same order. NaN on frames where the ventricle has no outline."""
    edge_doubt: float
    """The share of the atrium that the network is unsure of."""
    cut_off: bool
    """Whether the atrium at its largest reaches the sector's edge, so that its size cannot be known."""


def find_atrium(
    loop: Loop, sector: Sector, framing: Framing, model: TissueModel, ventricle: Floats
) -> Atrium | None:
    """The atrium below a ventricle's outlines [t, 65, 2], or None where no atrium shows.

    The network reads a few frames, from the shortest ventricle to the longest. The atrium fills as the
    ventricle shortens, so the other frames are interpolated by the ventricle's length.
    """
    outlined = np.isfinite(ventricle).all((1, 2))
    window = _below(ventricle[outlined], framing.close)
    sizes = length(ventricle)
    read = _from_shortest_to_longest(sizes, outlined & lit_frames(loop))

    def look(frame: int) -> TissueMap:
        frames = sector.masked(loop.frames[[frame]])
        if len(read) == MOST_FRAMES_READ:
            return model.scout.read(frames, window)[0].tissue
        [plain], [mirror] = model.scout.read_both_ways(frames, window)
        return plain.tissue.blended(mirror.tissue)

    maps = dict(zip(read.tolist(), thread_map(look, read.tolist()), strict=True))
    maps = {frame: tissue for frame, tissue in maps.items() if tissue.part(ATRIUM).sum() > 12}
    if not maps:
        return None
    lines = np.stack(
        [_outline(tissue, window.from_image(ventricle[t, [0, -1]])) for t, tissue in maps.items()]
    )
    lines = window.to_image(lines)
    shares = np.column_stack([np.interp(sizes, sizes[[*maps]], unit) for unit in np.eye(len(maps))])
    points = np.tensordot(shares, lines, 1)
    for end, follows in ((0, _POINTS[::-1]), (-1, _POINTS)):
        points += (ventricle[:, end] - points[:, end])[:, None] * ((follows / _POINTS[-1]) ** 6)[:, None]

    clearance = sector.depth_of(lines[length(lines).argmax()])
    axis = np.linalg.norm(
        ventricle[outlined][:, APEX] - ventricle[outlined][:, [0, -1]].mean(1), axis=1
    ).max()
    return Atrium(
        points,
        edge_doubt=float(np.median([tissue.edge_doubt(ATRIUM) for tissue in maps.values()])),
        cut_off=bool((clearance < LEAST_CLEARANCE * axis).mean() > 0.1),
    )


def _below(ventricle: Floats, close: Window) -> Window:
    typical = close.from_image(np.median(ventricle, axis=0))
    return close.then(Window.on_atrium(typical[APEX], typical[[0, -1]].mean(0)))


def _from_shortest_to_longest(sizes: Floats, usable: Bools) -> Ints:
    frames = np.flatnonzero(usable if usable.any() else np.isfinite(sizes))
    return frames[np.argsort(sizes[frames])][spread_frames(len(frames), MOST_FRAMES_READ)]


def _outline(tissue: TissueMap, hinges: Floats) -> Floats:
    """The atrium's edge along rays from its centre, which sweep from the left hinge round to the right."""
    atrium = tissue.part(ATRIUM)
    centre = tissue.from_map(np.average(np.argwhere(atrium)[:, ::-1], axis=0, weights=atrium[atrium > 0]))
    left, right = np.angle((hinges - centre) @ [1, 1j])
    angles = left - np.linspace(0, (left - right) % (2 * np.pi), CONTOUR_POINTS)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    inside = sampled(atrium, centre + _REACHES[:, None] * directions[:, None])
    reach = np.clip(4 * inside - 1.5, 0, 1).sum(1) * (_REACHES[1] - _REACHES[0])
    line = centre + np.maximum(_SMOOTH @ reach, 1)[:, None] * directions
    line += np.outer((1 - _POINTS / _POINTS[-1]) ** 12, hinges[0] - line[0])
    line += np.outer((_POINTS / _POINTS[-1]) ** 12, hinges[1] - line[-1])
    return resample(line, APEX)
