"""Building a reference from a site's own frames, to be drawn on once (Zhang 2020, figure 3.7)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from echofuse.base.arrays import Floats, Pixels
from echofuse.base.errors import InputError
from echofuse.domain.loop import Loop
from echofuse.domain.views import View
from echofuse.echo.network.reference import Mass, Reference
from echofuse.echo.network.tissue import TissueModel, load_model
from echofuse.echo.network.window import Window, equalise_gain
from echofuse.echo.outline.carry import PICTURE_SHAPE, Cloud, ContourTransport
from echofuse.echo.recognise.recognition import recognise
from echofuse.echo.recognise.sector import spread_frames
from echofuse.echo.shape.contour import resample
from echofuse.transport.barycenter import barycenter
from echofuse.transport.planar import PlanarMonge

FRAMES_A_LOOP = 6
_KEPT_ZOOM = 3
_GRID_STEP = 16


@dataclass(frozen=True)
class ReferenceFrame:
    """One frame's part in a reference. Its outline is in the picture's pixels, as its cloud is."""

    cloud: Cloud
    outline: Floats
    pixels: Pixels

    @classmethod
    def of(cls, frame: Pixels, window: Window, cloud: Cloud, outline: Floats) -> ReferenceFrame:
        """From a frame, the window in which its cloud was found, and its outline in the frame's pixels."""
        return cls(cloud, window.then(cloud.pose).from_image(outline), window.sample(frame, _KEPT_ZOOM))


def build_reference(
    loops: Iterable[Loop],
    view: View,
    *,
    mass: Mass = "tissue",
    model: Path | None = None,
    progress: Callable[[float], None] | None = None,
) -> Reference:
    """The barycenter of a few frames from each loop, with the automatic outline as its starting contour.

    Loops that show no apical view are left out.
    """
    network = load_model(model)
    transport = ContourTransport.of(network.reference(view, "tissue"))
    members = [member for loop in loops for member in _reference_frames(loop, view, mass, network, transport)]
    if not members:
        raise InputError("None of the loops shows a left ventricle in an apical B-mode view.")
    return fuse(members, view, mass, progress)


def _reference_frames(
    loop: Loop, view: View, mass: Mass, model: TissueModel, transport: ContourTransport
) -> Iterator[ReferenceFrame]:
    recognition = recognise(loop, model, view)
    if recognition.view is None or recognition.framing is None:
        return
    whole, close = recognition.framing.whole, recognition.framing.close
    frames = recognition.sector.masked(loop.frames[spread_frames(len(loop), FRAMES_A_LOOP)])
    for frame, tissue in zip(frames, model.outliner.read(frames, close), strict=True):
        if tissue.found:
            cloud = Cloud.of_cavity(tissue)
            [line], _ = transport.carry([cloud], [tissue])
            outline = close.to_image(resample(line))
            if mass == "tissue":
                yield ReferenceFrame.of(frame, close, cloud, outline)
            else:
                yield ReferenceFrame.of(frame, whole, Cloud.of_grey(whole.view(frame)), outline)


def fuse(
    members: Sequence[ReferenceFrame], view: View, mass: Mass, progress: Callable[[float], None] | None = None
) -> Reference:
    """Find the clouds' barycenter, then bring every picture and outline onto it and average them."""
    points = barycenter([member.cloud.points for member in members], progress=progress).points
    monge = PlanarMonge(points)
    # The map is smooth, so it is evaluated on a coarse grid and interpolated.
    rows, columns = (np.arange(_GRID_STEP / 2 - 0.5, size, _GRID_STEP) for size in PICTURE_SHAPE)
    grid = np.stack(np.meshgrid(columns, rows), -1)
    total, outlines = np.zeros(PICTURE_SHAPE), []
    for member in members:
        cloud = member.cloud
        in_view = cloud.pose.to_image(monge.fit(cloud.points).transform(grid.reshape(-1, 2)))
        source = ((in_view + 0.5) * _KEPT_ZOOM - 0.5).reshape(grid.shape).astype(np.float32)
        x, y = cv2.split(cv2.resize(source, PICTURE_SHAPE[::-1], interpolation=cv2.INTER_CUBIC))
        total += equalise_gain(cv2.remap(member.pixels, x, y, cv2.INTER_LINEAR))
        outlines.append(PlanarMonge(cloud.points).fit(points).transform(member.outline))
    picture = np.round(total * (255 / max(total.max(), 1e-9))).astype(np.uint8)
    boundary = resample(np.mean(outlines, axis=0))
    return Reference(view, mass, picture, points, boundary, boundary, frames=len(members))
