"""Turning a recording away by its header and a few frames, before the rest is decoded."""

from pathlib import Path

import numpy as np

from echofuse.domain.loop import Loop
from echofuse.domain.tracing import Tracing
from echofuse.echo.network.scenes import NOT_APICAL, SCENES
from echofuse.echo.network.tissue import load_model
from echofuse.echo.network.window import Window
from echofuse.echo.pipeline import trace
from echofuse.echo.recognise.sector import Sector, find_sector, shows_flow
from echofuse.readers.loops import Source, glance

_PLAINLY_NOT_APICAL = 0.9
_SECOND_LOOK = slice(1, None, 3)
"""Other frames than tracing goes by, so that two looks must agree."""


def other_mode_at_a_glance(source: Source) -> Tracing | None:
    """The rejected tracing of a recording that is not B-mode. None where the whole loop must be read."""
    few = glance(source)
    if few is None or (_claims_b_mode(few) and few.acquisition.colour_samples is None):
        return None
    return _other_mode(few, find_sector(few))


def refused_at_a_glance(source: Source, model: Path | None = None) -> Tracing | None:
    """The same, and that of a plainly other view too."""
    few = glance(source)
    if few is None:
        return None
    sector = find_sector(few)
    return _other_mode(few, sector) or _other_view(few, sector, model)


def _claims_b_mode(few: Loop) -> bool:
    return few.acquisition.mode in (None, "b-mode")


def _other_mode(few: Loop, sector: Sector) -> Tracing | None:
    return None if _claims_b_mode(few) and not shows_flow(few, sector) else trace(few)


def _other_view(few: Loop, sector: Sector, model: Path | None) -> Tracing | None:
    if len(few) == 1 or not sector.mask.any():
        return None
    across, down = few.pixel_size
    frames, window = sector.masked(few.frames[_SECOND_LOOK]), Window.on_sector(sector.polygon, down / across)
    scene = np.mean([glimpse.scene for glimpse in load_model(model).scout.read(frames, window)], axis=0)
    if scene[SCENES.index(NOT_APICAL)] < _PLAINLY_NOT_APICAL:
        return None
    tracing = trace(few, model=model)
    return tracing if tracing.verdict == "rejected" and tracing.contours is None else None
