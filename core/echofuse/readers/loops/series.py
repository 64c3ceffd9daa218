"""A loop that comes as one file a frame: numbered images, or single-frame DICOM files of one series."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain.loop import Acquisition, Loop, possible_steps
from echofuse.readers.loop_header import LoopHeader, Moment, check_shape
from echofuse.readers.loops.dicom import file as dicom
from echofuse.readers.loops.frames import collect
from echofuse.readers.loops.members import Opener

AS_AN_EXAM = "Drop them as an exam, or give each on its own."
SEVERAL_LOOPS = f"There are several loops inside, or loops and images. {AS_AN_EXAM}"

_LONGEST_PAUSE_MS = 1000  # many clocks count whole seconds


def header(reader: ModuleType, parts: Sequence[Opener]) -> LoopHeader:
    return _open(reader, parts)[0]


def read(reader: ModuleType, parts: Sequence[Opener]) -> tuple[LoopHeader, Loop]:
    found, ordered, times_ms = _open(reader, parts)

    def frames() -> Iterator[NDArray[Any]]:
        for opener in ordered:
            with opener() as stream:
                yield from reader.decode(stream)

    grey, colour = collect(frames, len(ordered))
    if reader is not dicom:
        return found, Loop(grey, acquisition=Acquisition(found.format, colour_samples=colour))
    with ordered[0]() as stream:
        acquisition = replace(dicom.read(stream)[1].acquisition, colour_samples=colour)
    loop = Loop(grey, found.spacing_mm, frame_times_ms=times_ms, acquisition=acquisition)
    with ordered[0]() as stream:
        return found, dicom.with_checked_scale(loop, stream)


def recordings(headers: Sequence[LoopHeader]) -> list[list[int]]:
    """Sort single-frame DICOM files into recordings, each as its frames' positions in order.

    A scanner puts all of a visit's stills in one series, so a pause by its clock starts a new recording.
    """
    series: defaultdict[LoopHeader, list[int]] = defaultdict(list)
    for position, each in sorted(enumerate(headers), key=lambda pair: pair[1].moment.number):
        series[_shared(each)].append(position)
    found = []
    for positions in series.values():
        pauses = np.abs(np.diff([headers[position].moment.clock_ms for position in positions]))
        found += np.split(positions, 1 + np.flatnonzero(pauses > _LONGEST_PAUSE_MS))
    return [positions.tolist() for positions in found]


def _shared(frame: LoopHeader) -> LoopHeader:
    """What all frames of one loop have in common: patient, series, size and scale."""
    return replace(frame, moment=Moment(), sop_instance_uid=None, heart_rate_bpm=None)


def _open(reader: ModuleType, parts: Sequence[Opener]) -> tuple[LoopHeader, list[Opener], Floats | None]:
    """The loop's header, its files in order, and their times."""
    headers: list[LoopHeader] = []
    for opener in parts:
        with opener() as stream:
            headers.append(reader.header(stream))
        if headers[-1].frames != 1:
            raise InputError(SEVERAL_LOOPS)
    first = headers[0]
    if any((each.height, each.width) != (first.height, first.width) for each in headers):
        raise InputError("All frames of a loop must have the same size.")
    check_shape(len(parts), first.height or 0, first.width or 0)
    if reader is not dicom:
        return LoopHeader("frames", len(parts), first.width, first.height), list(parts), None
    order, *others = recordings(headers)
    if others:
        raise InputError(
            "The DICOM images are not one recording: they differ in patient, series or scale, or were taken "
            "seconds apart. Upload each recording on its own."
        )
    times_ms = _times([headers[position].moment for position in order])
    fps = None if times_ms is None else round(1000 * (len(order) - 1) / float(times_ms[-1]), 6)
    found = replace(headers[order[0]], frames=len(order), fps=fps)
    return found, [parts[index] for index in order], times_ms


def _times(moments: Sequence[Moment]) -> Floats | None:
    """The first usable of the times after the R wave, the frame time and the clock."""
    counted = np.diff([moment.number for moment in moments])
    if np.ptp(counted):
        raise InputError("The DICOM images' numbers skip or repeat: a frame is missing, or is there twice.")
    for steps in (
        np.diff([moment.trigger_ms for moment in moments]),
        np.array([moment.duration_ms for moment in moments[:-1]]) * max(counted[0], 1),
        np.diff([moment.clock_ms for moment in moments]),
    ):
        if possible_steps(steps):
            return np.append(0.0, steps.cumsum())
    return None
