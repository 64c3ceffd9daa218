"""Real loops, and changes to them whose effect on strain is known though their strain is not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydicom.data import get_testdata_file

from benchmarks.echo.texture import SPECKLE_BLUR, Texture, blurred, sector_of
from benchmarks.harness import real_data
from echofuse.base.arrays import Floats, Pixels
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import APEX, CONTOUR_POINTS, SEGMENT_BORDERS, Tracing
from echofuse.domain.views import View
from echofuse.echo.measure.strain import segment_lengths
from echofuse.echo.shape.contour import along, arc_lengths, length
from echofuse.readers.loops import read_loop
from echofuse.simulate.deformation import backward_map

TEACHING_PATIENTS = ("patient0001", "patient0002", "patient0003", "patient0004")
"""Their loops, without labels, taught the tracker and guided its settings."""
_CAMUS_LENGTH = 560
"""An adult's endocardium in CAMUS's pixels, to which sizes here are scaled."""


@dataclass(frozen=True)
class RealLoop:
    name: str
    loop: Loop
    view: View


def sequence_facts(path: Path) -> dict[str, str]:
    return dict(line.split(": ") for line in path.read_text().splitlines())


def sequences(*, teaching: bool) -> Iterator[RealLoop]:
    for path in sorted((real_data() / "camus/sequences").glob("*.cfg")):
        if path.stem.startswith(TEACHING_PATIENTS) == teaching:
            loop = read_loop(path.with_suffix(".nii.gz"), fps=float(sequence_facts(path)["FrameRate"]))
            yield RealLoop(path.stem, loop, path.stem[-3:])


def other_scanners() -> Iterator[RealLoop]:
    paths = [real_data() / "dicom/DIRW0007", Path(get_testdata_file("examples_ybr_color.dcm"))]
    for path in [*paths, *sorted((real_data() / "video/teaching").glob("*_a4c*"))]:
        yield RealLoop(path.stem, read_loop(path), "a4c")
    yield RealLoop("a3c", read_loop(real_data() / "video/a3c.mp4"), "a3c")


def like(loop: Loop, frames: Floats | Pixels, step: int = 1) -> Loop:
    """Other frames at the loop's scale and speed. Its header is left out, so every copy is timed alike."""
    return Loop(
        np.clip(frames, 0, 255).round().astype(np.uint8), loop.spacing_mm, loop.fps and loop.fps / step
    )


def planted(loop: Loop, tracing: Tracing, border: int) -> tuple[Loop, float]:
    """Slide one of the five inner borders along the wall, by a tenth of a segment at end-systole.

    Returns the loop, and the points by which the segment before the border gains on the one after it.
    """
    ed, es, contours = tracing.ed_frame, tracing.es_frame, tracing.contours
    lengths, at_ed = length(contours), segment_lengths(contours[ed])
    phases = (lengths[ed] - lengths) / (lengths[ed] - lengths[es])
    hat = np.interp(np.arange(CONTOUR_POINTS), SEGMENT_BORDERS, np.eye(7)[border])
    slides = (-1) ** border * 0.1 * at_ed[border - 1 : border + 1].mean() * phases[:, None] * hat
    moved = along(contours, arc_lengths(contours) + slides)
    frames = [
        cv2.remap(frame, backward_map(contour, slid, frame.shape), None, cv2.INTER_CUBIC)
        for frame, contour, slid in zip(loop.frames, contours, moved, strict=True)
    ]
    change = 100 * (segment_lengths(moved[es]) - segment_lengths(contours[es])) / at_ed
    return like(loop, np.stack(frames)), float(change[border - 1] - change[border])


def with_clutter(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """Still grain like the loop's speckle, with half its power at the apex and a tenth at the base."""
    image, contour = loop.frames[tracing.ed_frame], tracing.contours[tracing.ed_frame]
    sector = sector_of(image) * (np.ptp(loop.frames, axis=0) > 0)
    speckle = image - blurred(image, sector, SPECKLE_BLUR * length(contour) / _CAMUS_LENGTH)
    return like(loop, loop.frames + Texture(speckle, sector).clutter(0.5, contour, rng) * sector)


def half_the_frames(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    return like(loop, loop.frames[tracing.ed_frame % 2 :: 2], step=2)


def compressed(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    files = (cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 40])[1] for frame in loop.frames)
    return like(loop, np.stack([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files]))


def flickering(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    return like(loop, loop.frames * rng.uniform(0.85, 1.15, (len(loop), 1, 1)))


def with_cursor(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """A dotted white line from the apex down one wall, as a Doppler cursor is burnt in."""
    contour, marks = tracing.contours[tracing.ed_frame], np.zeros_like(loop.frames[0])
    for point in np.linspace(contour[32], contour[rng.choice([0, -1])], 25):
        cv2.circle(marks, point.round().astype(int).tolist(), round(length(contour) / 400), 255, -1)
    return like(loop, np.maximum(loop.frames, marks))


def with_interference(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """Bright bands that roll down the picture, as from electrical noise."""
    period = length(tracing.contours[tracing.ed_frame]) / 40
    frame, row = np.ogrid[: len(loop), : loop.frames.shape[1]]
    bands = 5 * np.sin(2 * np.pi * (row / period - 0.13 * frame))
    return like(loop, loop.frames + bands[..., None] * (loop.frames > 0))


def _bearings(loop: Loop, tracing: Tracing) -> Floats:
    """Each pixel's angle off the long axis, seen from a probe just beyond the apex."""
    contour = tracing.contours[tracing.ed_frame] @ [1, 1j]
    axis = contour[[0, -1]].mean() - contour[APEX]
    row, column = np.indices(loop.frames.shape[1:])
    return np.angle((column + 1j * row - contour[APEX]) / axis + 0.2)


def with_spokes(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """One beam in twenty is bright, another on every frame, as under electrocautery."""
    beams = ((_bearings(loop, tracing) + np.pi) / 0.012).astype(int)
    struck = rng.random((len(loop), beams.max() + 1)) < 0.05
    return like(loop, loop.frames + 30.0 * struck[:, beams] * (loop.frames > 0))


def with_shadow(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """A rib's shadow, which takes up to 60% of the brightness, passes over one wall."""
    places = rng.choice([-1, 1]) * np.linspace(0.45, 0.15, len(loop))[:, None, None]
    return like(loop, loop.frames * (1 - 0.6 * np.exp(-(((_bearings(loop, tracing) - places) / 0.1) ** 2))))


def with_gain_step(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """Halfway through systole, the gain at one depth is turned down by a third."""
    contour = tracing.contours[tracing.ed_frame]
    frame, row = np.ogrid[: len(loop), : loop.frames.shape[1]]
    band = np.exp(-(((row - rng.choice(contour[:, 1])) / (0.1 * length(contour))) ** 2))
    return like(
        loop, loop.frames * (1 - band * (2 * frame > tracing.ed_frame + tracing.es_frame) / 3)[..., None]
    )


def breathing(loop: Loop, tracing: Tracing, rng: np.random.Generator) -> Loop:
    """The whole picture sways by about 4 mm, as far as it goes within a systole."""
    reach = 0.02 * length(tracing.contours[tracing.ed_frame]) * np.exp(2j * np.pi * rng.random())
    systoles = (np.arange(len(loop)) - tracing.ed_frame) / (tracing.es_frame - tracing.ed_frame)
    frames = [
        cv2.warpAffine(frame, np.array([[1, 0, shift.real], [0, 1, shift.imag]]), frame.shape[::-1])
        for frame, shift in zip(loop.frames, reach * np.sin(systoles * np.pi / 2), strict=True)
    ]
    return like(loop, np.stack(frames))


HARMLESS: dict[str, Callable[[Loop, Tracing, np.random.Generator], Loop]] = {
    "Still clutter": with_clutter,
    "Half the frames": half_the_frames,
    "Rolling interference": with_interference,
    "Bright spokes": with_spokes,
    "A passing shadow": with_shadow,
    "JPEG at quality 40, not in training": compressed,
    "Flickering gain, not in training": flickering,
    "A burnt-in cursor, not in training": with_cursor,
    "A step in gain at one depth, not in training": with_gain_step,
    "Breathing": breathing,
}
"""Changes that should move no segment."""
