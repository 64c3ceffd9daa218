"""The regions of an ultrasound screen: its mode, its panes and their scale (PS3.3, C.8.5.5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from echofuse.base.arrays import Bools, Pixels
from echofuse.domain.loop import Box, Loop, Mode
from echofuse.readers.loop_header import NO_SUCH_SCALE, dropped_scale, is_possible_spacing
from echofuse.readers.loops.dicom import groups
from echofuse.readers.loops.dicom.values import items_of, number_of, numbers_of, text_of
from echofuse.readers.loops.frames import sampled

TWO_D, M_MODE, SPECTRAL = 1, 2, 3  # RegionSpatialFormat
TISSUE, COLOUR_FLOW = 1, 2  # RegionDataType
CENTIMETRES = 3  # PhysicalUnits
RESIZED = "its image region does not fit the frames, which were resized after the scan"

_DEPTH_RANGE_MM = (10, 400)
_SLACK = 2  # scanners disagree on whether a box includes its last pixel
_MOST_REGIONS = 64
_INSET = 0.4
"""A picture smaller than this share of the largest is an inset, and no pane."""
_SPILL = 0.01
_SIZE_ERROR = 0.02
_CAPTURES = ("US", "OT", "SC", "XC")  # frame grabbers and converters do not say what they captured


@dataclass(frozen=True)
class Scale:
    spacing_mm: tuple[float, float] | None = None
    pixel_aspect: float = 1.0
    region: Box | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pane:
    """One 2D picture of the screen."""

    region: Dataset
    has_flow: bool


def panes(tags: Dataset) -> list[Pane]:
    """The screen's B-mode pictures in reading order or, if it has none, its colour ones."""
    planes = [region for region in _regions(tags) if number_of(region, "RegionSpatialFormat") == TWO_D]
    planes.sort(key=lambda region: (not _in_centimetres(region), -_area(_box(region))))
    pictures: list[Dataset] = []
    for plane in planes:
        large = _area(_box(plane)) >= _INSET * _area(_box(planes[0]))
        if not pictures or (large and not any(_lies_on(plane, picture) for picture in pictures)):
            pictures.append(plane)
    flows = [plane for plane in planes if number_of(plane, "RegionDataType") == COLOUR_FLOW]
    found = [Pane(picture, any(_lies_on(flow, picture) for flow in flows)) for picture in pictures]
    return sorted([pane for pane in found if not pane.has_flow] or found[:1], key=_reading_order)


def mode(tags: Dataset, pane: Pane | None) -> Mode | None:
    if (text_of(tags, "Modality") or "US").upper() not in _CAPTURES:
        return "not ultrasound"
    formats = {number_of(region, "RegionSpatialFormat") for region in _regions(tags)}
    if SPECTRAL in formats:
        return "spectral Doppler"
    if M_MODE in formats:
        return "M-mode"
    if groups.shows_flow(tags) or (pane and pane.has_flow):
        return "colour Doppler"
    return "b-mode" if pane else None


def scale(tags: Dataset, pane: Pane | None, height: int, width: int) -> Scale:
    ratio = numbers_of(tags, "PixelAspectRatio")
    aspect = ratio[0] / ratio[1] if len(ratio) == 2 and 0 < ratio[1] / 4 <= ratio[0] <= 4 * ratio[1] else 1.0
    box = None
    if pane:
        left, top, right, bottom = _box(pane.region)
        if not (left < right <= width + _SLACK and top < bottom <= height + _SLACK):
            return dropped(RESIZED, aspect)
        box = (left, top, min(right, width), min(bottom, height))
    spacing = numbers_of(tags, "PixelSpacing") or groups.pixel_spacing(tags)
    if pane and _in_centimetres(pane.region):
        # The sign only says which way the scanner's own axis runs.
        x, y = (10 * abs(number_of(pane.region, f"PhysicalDelta{axis}")) for axis in "XY")
    elif len(spacing) == 2 and spacing != [1, 1]:
        y, x = spacing
    else:
        return Scale(None, aspect, box)

    depth_mm = y * (box[3] - box[1] if box else height)
    if not (is_possible_spacing(x, y) and _DEPTH_RANGE_MM[0] <= depth_mm <= _DEPTH_RANGE_MM[1]):
        return dropped(NO_SUCH_SCALE, aspect, box)
    return Scale((x, y), y / x, box)


def dropped(cause: str, aspect: float, box: Box | None = None) -> Scale:
    return Scale(None, aspect, box, (dropped_scale(cause),))


def with_checked_scale(loop: Loop, tags: Dataset) -> Loop:
    """The loop, without its scale if the frames were enlarged or shrunk under an unchanged header."""
    if not (box := loop.acquisition.region):
        return loop
    tissue = _moving_tissue(loop.frames, box)
    planes = [_box(region) for region in _regions(tags) if number_of(region, "RegionSpatialFormat") == TWO_D]
    if _is_enlarged(tissue, planes) or _is_shrunk(tissue, planes, box):
        return without_scale(loop, loop.acquisition.pixel_aspect)
    return loop


def without_scale(loop: Loop, aspect: float) -> Loop:
    """Of frames that were resized."""
    notes = dropped(RESIZED, aspect).notes if loop.spacing_mm else loop.acquisition.notes
    acquisition = replace(loop.acquisition, region=None, pixel_aspect=aspect, notes=notes)
    return Loop(loop.frames, frame_times_ms=loop.frame_times_ms, acquisition=acquisition)


def _moving_tissue(frames: Pixels, box: Box) -> Bools:
    """Whatever moves in the box, and all that it is joined to."""
    import cv2  # not at the top: probing a header must not load OpenCV

    sample = frames[sampled(len(frames))]
    changing = (np.ptp(sample, axis=0) > 8).view(np.uint8)
    # Opening removes an ECG and a running clock, and closing first keeps dim tissue whole.
    solid = cv2.morphologyEx(changing, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((max(solid.shape) // 50 | 1,) * 2, np.uint8))
    count, labels = cv2.connectedComponents(solid)
    parts = np.asarray(labels, np.int32)
    left, top, right, bottom = box
    in_box = np.bincount(parts[top:bottom, left:right].ravel(), minlength=count) > 0
    return in_box[parts] & solid.view(bool)


def _is_enlarged(tissue: Bools, planes: Sequence[Box]) -> bool:
    """Whether tissue runs on past the regions."""
    beyond = tissue.copy()
    for _, _, right, bottom in planes:
        beyond[: bottom + 2 * _SLACK, : right + 2 * _SLACK] = False
    return bool(beyond.sum() > _SPILL * tissue.sum())


def _is_shrunk(tissue: Bools, planes: Sequence[Box], box: Box) -> bool:
    """Scanners centre their regions on the screen, and scan down to the end of each.

    Either may fail by itself, but hardly both by the same factor.
    """
    rows = np.flatnonzero(tissue.any(1))
    across = tissue.shape[1] / (min(plane[0] for plane in planes) + max(plane[2] for plane in planes))
    down = (rows.max(initial=0) + 1) / box[3]
    return bool(across < 1 - _SIZE_ERROR and abs(across - down) < _SIZE_ERROR)


def _regions(tags: Dataset) -> Sequence[Dataset]:
    return items_of(tags, "SequenceOfUltrasoundRegions")[:_MOST_REGIONS]


def _in_centimetres(region: Dataset) -> bool:
    return all(number_of(region, f"PhysicalUnits{axis}Direction") == CENTIMETRES for axis in "XY")


def _box(region: Dataset) -> Box:
    left, top, right, bottom = (
        int(number_of(region, f"RegionLocation{corner}")) for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")
    )
    return max(left, 0), max(top, 0), right + 1, bottom + 1


def _area(box: Box) -> int:
    left, top, right, bottom = box
    return max(right - left, 0) * max(bottom - top, 0)


def _lies_on(region: Dataset, other: Dataset) -> bool:
    a, b = _box(region), _box(other)
    shared = (max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))
    return 2 * _area(shared) > _area(a)


def _reading_order(pane: Pane) -> tuple[int, int]:
    left, top, _, bottom = _box(pane.region)
    return top // max(bottom - top, 1), left
