"""An echo loop: grey frames, and what the file says about their scale, timing and mode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from echofuse.base.arrays import Floats, Ints, Pixels
from echofuse.base.errors import InputError

Mode = Literal["b-mode", "colour Doppler", "spectral Doppler", "M-mode", "not ultrasound"]
Box = tuple[int, int, int, int]
"""Left, top, right and bottom (exclusive)."""

SPACING_RANGE_MM = (0.01, 5.0)
FPS_RANGE = (1.0, 1000.0)
SMALLEST_SIDE = 16


@dataclass(frozen=True)
class Ecg:
    """One lead, in pixels or raw counts, on the loop's clock. It may start before the first frame."""

    times_ms: Floats
    levels: Floats


@dataclass(frozen=True)
class Acquisition:
    """What a file holds besides grey pixels, scale and timing. Nothing here identifies a patient."""

    format: str = "array"
    mode: Mode | None = None
    """What the header claims. Scanners often call colour Doppler B-mode, so look at `colour_samples` too."""
    region: Box | None = None
    """The 2D image, or the pane of a split screen that is read, where the header's box fits the frame."""
    pixel_aspect: float = 1.0
    """Height over width of a pixel, for files that give their pixels' shape but no usable scale."""
    scale_source: Literal["region", "bare spacing", "NIfTI", "user"] = "user"
    """Where any scale came from. Only a region, by its box, shows whether the frames were resized since."""
    clock: Literal["scanner", "playback", "user"] = "scanner"
    """Who timed the frames. A video says how fast it plays, which may not be how fast it was scanned."""
    ecg: Ecg | None = None
    r_waves_ms: tuple[float, ...] = ()
    """R waves of the ECG, from the first frame."""
    heart_rate_bpm: float | None = None
    colour_samples: Pixels | None = None
    """A few frames spread over the loop as RGB, [k, y, x, 3]. None where the file is grey."""
    simulated: bool = False
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as why the file's calibration was dropped."""
    doubts: tuple[str, ...] = ()
    """Sentences that ask for a person's review, whatever the tracing finds."""


class Loop:
    """An echo loop. Without a scale it gives no millilitres, and without timing no rates or times.

    Args:
        frames: grey levels as uint8 [t, y, x], at least 16 pixels each way. One [y, x] image is one frame.
        spacing_mm: the size of a pixel, from 0.01 to 5: one number, or x and y.
        fps: frames a second, from 1 to 1,000.
        frame_times_ms: [t], increasing, in place of `fps` where frames are unevenly spaced.
        acquisition: what else the file said, such as its mode and R waves.

    Raises:
        InputError: the frames have another type or shape, or no scanner has this scale or timing.
    """

    def __init__(
        self,
        frames: ArrayLike,
        spacing_mm: float | Sequence[float] | None = None,
        fps: float | None = None,
        *,
        frame_times_ms: ArrayLike | None = None,
        acquisition: Acquisition | None = None,
    ) -> None:
        self.frames = _checked_frames(frames)
        self.spacing_mm = None if spacing_mm is None else checked_spacing(spacing_mm)
        self.acquisition = acquisition or Acquisition()
        self.frame_times_ms: Floats | None = None
        if fps is not None:
            self.frame_times_ms = np.arange(len(self)) * 1000 / checked_fps(fps)
        elif frame_times_ms is not None:
            self.frame_times_ms = _checked_times(frame_times_ms, len(self))

    def __len__(self) -> int:
        return len(self.frames)

    def __repr__(self) -> str:
        count, height, width = self.frames.shape
        return f"Loop({count} frames of {width}×{height}, spacing_mm={self.spacing_mm}, fps={self.fps})"

    @property
    def fps(self) -> float | None:
        """Mean frames a second."""
        if self.frame_times_ms is None or len(self) < 2:
            return None
        return round(1000 * (len(self) - 1) / float(self.frame_times_ms[-1]), 6)

    @property
    def pixel_size(self) -> tuple[float, float]:
        """The (x, y) factors that make pixels square: in millimetres if calibrated, else in pixel widths."""
        return self.spacing_mm or (1.0, self.acquisition.pixel_aspect)

    def with_frames(self, kept: Ints | slice, times_ms: Floats | None = None) -> Loop:
        """Some of the frames, at their own times or at others on the same clock."""
        if times_ms is None and self.frame_times_ms is not None:
            times_ms = self.frame_times_ms[kept]
        acquisition = _on_another_clock(self.acquisition, start_ms=0.0 if times_ms is None else times_ms[0])
        return Loop(self.frames[kept], self.spacing_mm, frame_times_ms=times_ms, acquisition=acquisition)

    def sped_up(self, factor: float) -> Loop:
        """The loop with its clock running `factor` times as fast."""
        times_ms = None if self.frame_times_ms is None else self.frame_times_ms / factor
        acquisition = _on_another_clock(self.acquisition, factor=factor)
        return Loop(self.frames, self.spacing_mm, frame_times_ms=times_ms, acquisition=acquisition)

    def described_as(self, acquisition: Acquisition) -> Loop:
        return Loop(self.frames, self.spacing_mm, frame_times_ms=self.frame_times_ms, acquisition=acquisition)

    def noting(self, note: str) -> Loop:
        return self.described_as(replace(self.acquisition, notes=(*self.acquisition.notes, note)))


def _on_another_clock(acquisition: Acquisition, *, start_ms: float = 0.0, factor: float = 1.0) -> Acquisition:
    ecg = acquisition.ecg
    return replace(
        acquisition,
        r_waves_ms=tuple(float(time - start_ms) / factor for time in acquisition.r_waves_ms),
        ecg=ecg and Ecg((ecg.times_ms - start_ms) / factor, ecg.levels),
    )


def checked_spacing(spacing_mm: float | Sequence[float]) -> tuple[float, float]:
    """Return a pixel's (x, y) size, or refuse one that no scanner has."""
    low, high = SPACING_RANGE_MM
    try:
        x, y = np.broadcast_to(np.asarray(spacing_mm, dtype=float), 2).tolist()
    except TypeError, ValueError:
        raise InputError("The pixel spacing must be one number, or two: x and y, in millimetres.") from None
    if not (low <= x <= high and low <= y <= high):
        raise InputError(f"The pixel spacing must lie between {low:g} and {high:g} mm.")
    return x, y


def checked_fps(fps: float) -> float:
    """Return a frame rate, or refuse one that no scanner has."""
    low, high = FPS_RANGE
    if not low <= fps <= high:
        raise InputError(f"The frame rate must lie between {low:g} and {high:g} frames a second.")
    return float(fps)


def possible_steps(steps_ms: ArrayLike) -> bool:
    """Whether there are times between frames, and a scanner could have had each of them."""
    steps = np.asarray(steps_ms)
    return bool(steps.size and ((steps >= 1000 / FPS_RANGE[1]) & (steps <= 1000 / FPS_RANGE[0])).all())


def _checked_frames(frames: ArrayLike) -> Pixels:
    try:
        array = np.asarray(frames)
    except ValueError:
        raise InputError("All frames of a loop must have the same size.") from None
    if array.dtype != np.uint8:
        raise InputError(f"Frames must be uint8 grey levels, not {array.dtype}.")
    if array.ndim == 2:
        array = array[None]
    if array.ndim != 3 or not len(array):
        raise InputError(f"Frames must be grey and shaped [t, y, x], not {list(array.shape)}.")
    if min(array.shape[1:]) < SMALLEST_SIDE:
        raise InputError(f"Frames must be shaped [t, y, x], and at least {SMALLEST_SIDE} pixels each way.")
    return np.ascontiguousarray(array)


def _checked_times(frame_times_ms: ArrayLike, count: int) -> Floats:
    times = np.asarray(frame_times_ms, dtype=float)
    if times.shape != (count,) or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
        raise InputError("Frame times must be one for each frame, and must increase.")
    return times - times[0]
