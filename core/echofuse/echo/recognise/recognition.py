"""What a loop shows: which view, which way up and round, and where in the sector its ventricle lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echofuse.base.arrays import Floats, Pixels
from echofuse.domain.loop import Loop, Mode
from echofuse.domain.views import View
from echofuse.echo.network.maps import TissueMap
from echofuse.echo.network.readers import ScoutReader
from echofuse.echo.network.scenes import APICAL_SCENES
from echofuse.echo.network.tissue import TissueModel
from echofuse.echo.network.window import Window
from echofuse.echo.recognise.sector import Sector, find_sector, lit_frames, shows_flow, spread_frames

MIRRORED_ABOVE = 0.6
_TRACED_AS: tuple[View, ...] = ("a4c", "a2c", "a3c", "a4c")
"""For each of `APICAL_SCENES`."""
_APICAL = slice(0, 2 * len(APICAL_SCENES))
_FRAMES = 3
_SMALLEST_SECTOR = 32
_LEAST_APICAL = 0.5
_VIEW_PRIOR = np.array([1, 1, 2, 1])
"""Training shows few real long-axis views, so the scout is slow to name one."""
_MIRROR_PRIOR = np.array([0.2, 0.2, 0.1, 0.05])
"""Training shows as many mirrored images as plain ones. Laboratories mirror few, and the A4C most often."""
_TRUST_IN_VIEW = 20


@dataclass(frozen=True)
class Framing:
    """Where the ventricle lies. The windows show it as it is usually displayed: apex up, and not mirrored."""

    view: View
    """What to outline it as: the user's word, or else the likeliest apical view."""
    whole: Window
    close: Window
    mirrored: bool
    apex_down: bool
    mirror_chances: dict[View, float]
    """For each view, the probability that the image is mirrored if it shows that view."""


@dataclass(frozen=True)
class Recognition:
    """The numbers are probabilities."""

    sector: Sector
    mode: Mode = "b-mode"
    view: View | None = None
    """What it looks like, or None if that is no apical view. A five-chamber view counts as an A4C."""
    framing: Framing | None = None
    """None where there is nothing to outline."""
    apical: float = 0.0
    view_chance: float = 0.0
    """That it is `view`, if it is apical."""
    five_chamber: float = 0.0
    contrast: float = 0.0
    apex_cut_off: float = 0.0


def recognise(loop: Loop, model: TissueModel, view: View | None = None) -> Recognition:
    """Look at a few frames, first whole and then close up, each also in a mirror."""
    sector = find_sector(loop)
    if loop.acquisition.mode not in (None, "b-mode"):
        return Recognition(sector, loop.acquisition.mode)
    if shows_flow(loop, sector):
        return Recognition(sector, "colour Doppler")
    if np.ptp(sector.polygon, axis=0).min() < _SMALLEST_SECTOR:
        return Recognition(sector)

    frames = sector.masked(_telling_frames(loop))
    across, down = loop.pixel_size
    far = _Look.through(Window.on_sector(sector.polygon, down / across), frames, model.scout)
    apex_down = bool(far.scene[-2] > max(far.apical, 0.2))
    if apex_down:
        far = _Look.through(far.window.flipped(down=True), frames, model.scout)
    if far.ventricle is None or far.apical < 0.02:
        return Recognition(sector, apical=far.apical)
    near = _Look.through(far.ventricle, frames, model.scout)

    scene = np.sqrt(far.scene * near.scene)
    apical = float(scene[_APICAL].sum() / scene.sum())
    if apical < _LEAST_APICAL:
        return Recognition(sector, apical=apical)
    usual, in_mirror = scene[_APICAL].reshape(2, -1)
    likely = _VIEW_PRIOR * (usual + _MIRROR_PRIOR * in_mirror)
    likely /= likely.sum()
    by_view = {taken: float(likely[np.array(_TRACED_AS) == taken].sum()) for taken in _TRACED_AS}
    seen = max(by_view, key=by_view.__getitem__)
    view = view or seen
    chances = {taken: _chance_of_mirror(usual, in_mirror, taken) for taken in by_view}
    mirrored = chances[view] > MIRRORED_ABOVE
    framing = Framing(
        view,
        whole=far.window.flipped(across=mirrored),
        close=(near.ventricle or near.window).flipped(across=mirrored),
        mirrored=mirrored,
        apex_down=apex_down,
        mirror_chances=chances,
    )
    contrast, apex_cut_off = ((far.flaws + near.flaws) / 2).tolist()
    return Recognition(
        sector,
        view=seen,
        framing=framing,
        apical=apical,
        view_chance=by_view[seen],
        five_chamber=float(likely[APICAL_SCENES.index("a5c")]),
        contrast=contrast,
        apex_cut_off=apex_cut_off,
    )


def _telling_frames(loop: Loop) -> Pixels:
    lit = np.flatnonzero(lit_frames(loop))
    # The last frame is left out because it often repeats the first one's phase.
    return loop.frames[lit[spread_frames(len(lit), _FRAMES + 1)[:_FRAMES]]]


def _chance_of_mirror(usual: Floats, in_mirror: Floats, view: View) -> float:
    """Judged mostly as the given view, and by the others in case that is wrong."""
    # A3C shows the septum on the right, so taking it for an A4C, or the reverse, changes sides.
    crossed = [{view, other} == {"a4c", "a3c"} for other in _TRACED_AS]
    weights = np.array([_TRUST_IN_VIEW if other == view else 1 for other in _TRACED_AS])
    return float(weights @ np.where(crossed, usual, in_mirror) / (weights @ (usual + in_mirror)))


@dataclass(frozen=True)
class _Look:
    """What the scout sees through one window, averaged over frames and their mirror images."""

    window: Window
    scene: Floats
    flaws: Floats
    ventricle: Window | None

    @property
    def apical(self) -> float:
        return float(self.scene[_APICAL].sum())

    @classmethod
    def through(cls, window: Window, frames: Pixels, scout: ScoutReader) -> _Look:
        plain, mirror = scout.read_both_ways(frames, window)
        glimpses = plain + mirror
        return cls(
            window,
            scene=np.mean([glimpse.scene for glimpse in glimpses], axis=0, dtype=float) + 1e-6,
            flaws=np.mean([glimpse.flaws for glimpse in glimpses], axis=0, dtype=float),
            ventricle=_ventricle(window, [glimpse.tissue for glimpse in glimpses]),
        )


def _ventricle(window: Window, maps: Sequence[TissueMap]) -> Window | None:
    """The close-up on the median long axis of the maps that hold a cavity."""
    axes = []
    for tissue in filter(lambda tissue: tissue.found, maps):
        base = tissue.hinges.mean(0)
        inside = tissue.from_map(np.argwhere(tissue.cavity > 0.5)[:, ::-1].astype(float))
        reach = np.linalg.norm(inside - base, axis=1)
        direction = inside[reach > 0.8 * reach.max()].mean(0) - base
        axes.append(np.array([base + direction / np.hypot(*direction) * reach.max(), base]))
    if not axes:
        return None
    apex, base = np.median(axes, axis=0)
    return window.then(Window.on_ventricle(apex, base)) if np.linalg.norm(base - apex) >= 4 else None
