"""Running the two networks: the scout says what a picture shows, and the outliner where its edges lie."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from echofuse.base.arrays import Floats, Pixels
from echofuse.base.errors import InputError
from echofuse.base.threads import thread_map
from echofuse.echo.network.maps import TissueMap
from echofuse.echo.network.scenes import SCENES_IN_A_MIRROR
from echofuse.echo.network.session import open_session
from echofuse.echo.network.window import WIDTH, Window, equalise_contrast

NETWORK_FORMAT = "2"
_SHARE_OF_TRAINED_CONTRAST = 0.65
"""Of the contrast between frames that training used. On patients held out, all of it overstates strain."""


@dataclass(frozen=True)
class Glimpse:
    """What the scout makes of one frame."""

    tissue: TissueMap
    scene: Floats
    """The probability of each of `SCENES`."""
    flaws: Floats
    """The probability of each of `FLAWS`."""
    aorta: Floats
    """Where the aortic valve hinges on the septum, if this is an A3C with its septum on the right."""

    def mirrored(self) -> Glimpse:
        aorta = self.aorta * [-1, 1] + [WIDTH - 1, 0]
        return Glimpse(self.tissue.mirrored(), self.scene[SCENES_IN_A_MIRROR], self.flaws, aorta)


class _Reader[Reading: (TissueMap, Glimpse)](ABC):
    def __init__(self, path: Path) -> None:
        try:
            self._session = open_session(path)
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise InputError(f"The model's {path.name} is damaged, or is no ONNX file.") from error
        if self._session.get_modelmeta().custom_metadata_map.get("echofuse_format") != NETWORK_FORMAT:
            raise InputError("This network was not written by this version's `echofuse retrain`.")

    @abstractmethod
    def read(self, frames: Pixels, window: Window) -> list[Reading]: ...

    def read_both_ways(self, frames: Pixels, window: Window) -> tuple[list[Reading], list[Reading]]:
        """The frames' readings, and a second opinion from their mirror images."""
        plain, mirror = thread_map(partial(self.read, frames), [window, window.flipped(across=True)])
        return plain, [reading.mirrored() for reading in mirror]


class OutlineReader(_Reader[TissueMap]):
    def read(self, frames: Pixels, window: Window) -> list[TissueMap]:
        """Frames of one loop, which inform each other."""
        contrast = _SHARE_OF_TRAINED_CONTRAST * (1 / len(frames) - np.eye(len(frames), dtype=np.float32))
        views = _views(frames, window)
        order = views.sum(axis=(1, 2, 3)).argsort()  # summed in another, they could round to other bytes
        shares, hinges = self._session.run(
            ["tissue", "hinges"], {"views": views[order], "contrast": contrast}
        )
        return [TissueMap(shares[place], hinges[place]) for place in order.argsort()]


class ScoutReader(_Reader[Glimpse]):
    def read(self, frames: Pixels, window: Window) -> list[Glimpse]:
        """Each frame by itself."""
        readings = zip(*self._session.run(None, {"views": _views(frames, window)}), strict=True)
        return [Glimpse(TissueMap(shares, hinges), *rest) for shares, hinges, *rest in readings]


def _views(frames: Pixels, window: Window) -> np.ndarray:
    return np.stack([equalise_contrast(window.view(frame)) for frame in frames])[:, None]
