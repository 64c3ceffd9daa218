"""What a DICOM header means for a loop: its size, timing and trim (PS3.3, C.7.6.5)."""

from datetime import time

import numpy as np
from pydicom import Dataset

from echofuse.base.arrays import Floats
from echofuse.domain.loop import Acquisition, possible_steps
from echofuse.readers.loop_header import LoopHeader, Moment
from echofuse.readers.loops.dicom import groups, regions
from echofuse.readers.loops.dicom.origin import with_origin
from echofuse.readers.loops.dicom.values import number_of, numbers_of, text_of, time_of

SIMULATED_MARK = "SIMULATED BY ECHOFUSE"

PANE_MARK = b"ECHOFUSE PANE "
"""With a number, in the preamble, which the standard leaves to applications: the pane to read."""


def describe(tags: Dataset) -> tuple[LoopHeader, Acquisition, Floats | None]:
    """The header's facts, and the times in milliseconds of the frames as they are stored."""
    count, height, width = shape(tags)
    groups.check_one_plane(tags)
    panes = regions.panes(tags)
    number = _marked_pane(tags, len(panes))
    pane = panes[(number or 1) - 1] if panes else None
    scale = regions.scale(tags, pane, height, width)
    times = groups.frame_times(tags, count)
    times = _frame_times(tags, count) if times is None else times
    header = LoopHeader(
        "DICOM",
        count,
        width,
        height,
        scale.spacing_mm,
        fps=None if times is None else round(1000 * (count - 1) / float(np.ptp(times)), 6),
        mode=regions.mode(tags, pane),
        trim=_trim(tags, count),
        panes=max(len(panes), 1),
        pane=number,
        moment=_moment(tags),
        simulated=text_of(tags, "DerivationDescription") == SIMULATED_MARK,
        notes=scale.notes,
    )
    header = with_origin(header, tags)
    split = (
        f"This is pane {number or 1} of a split screen's {len(panes)}, which may show different stages or "
        "days. Check that it is the one to report."
    )
    acquisition = Acquisition(
        "DICOM",
        mode=header.mode,
        region=scale.region,
        pixel_aspect=scale.pixel_aspect,
        scale_source="region" if scale.region else "bare spacing",
        r_waves_ms=tuple(numbers_of(tags, "RWaveTimeVector")),
        heart_rate_bpm=header.heart_rate_bpm,
        simulated=header.simulated,
        notes=scale.notes,
        doubts=(split,) if len(panes) > 1 else (),
    )
    return header, acquisition, times


def shape(tags: Dataset) -> tuple[int, int, int]:
    return (
        int(number_of(tags, "NumberOfFrames")) or 1,
        int(number_of(tags, "Rows")),
        int(number_of(tags, "Columns")),
    )


def _marked_pane(tags: Dataset, panes: int) -> int | None:
    preamble = getattr(tags, "preamble", None) or b""
    return next((n for n in range(1, panes + 1) if preamble.rstrip(b"\0") == b"%b%d" % (PANE_MARK, n)), None)


def _trim(tags: Dataset, count: int) -> tuple[int, int] | None:
    """The standard counts from 1, and includes both ends."""
    start, stop = (
        max(int(number_of(tags, "StartTrim")) - 1, 0),
        min(int(number_of(tags, "StopTrim")) or count, count),
    )
    return (start, stop) if 1 < stop - start < count else None


def _frame_times(tags: Dataset, count: int) -> Floats | None:
    """The first usable of the time vector, the frame time and the cine rate.

    The recommended display rate is left out: it is how fast to play, not how fast the heart was scanned.
    """
    vector = numbers_of(tags, "FrameTimeVector")
    # The standard puts a 0 first; Acuson lists how long each frame lasts.
    steps = vector[1:] if vector[:1] == [0] else vector[: count - 1]
    for candidate in (steps, *([step] * (count - 1) for step in _stated_steps(tags))):
        if len(candidate) == count - 1 and possible_steps(candidate):
            return np.append(0.0, np.cumsum(candidate))
    return None


def _stated_steps(tags: Dataset) -> list[float]:
    """The time between frames by the frame time and by the cine rate, if a scanner could have it."""
    rate = number_of(tags, "CineRate")
    return list(filter(possible_steps, (number_of(tags, "FrameTime"), 1000 / rate if rate else 0)))


def _moment(tags: Dataset) -> Moment:
    return Moment(
        int(number_of(tags, "InstanceNumber")),
        clock_ms=_clock_ms(tags, "ContentTime") or _clock_ms(tags, "AcquisitionTime"),
        trigger_ms=number_of(tags, "TriggerTime"),
        duration_ms=next(iter(_stated_steps(tags)), 0.0),
    )


def _clock_ms(tags: Dataset, keyword: str) -> float:
    at = time_of(tags, keyword) or time()
    return 1000 * (3600 * at.hour + 60 * at.minute + at.second) + at.microsecond / 1000
