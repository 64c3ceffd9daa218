"""Turning decoded frames of any depth or colour into a loop's grey frames."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echofuse.base.arrays import Pixels
from echofuse.base.errors import InputError
from echofuse.readers.loop_header import check_shape

COLOUR_SAMPLES = 6

Frames = Iterable[NDArray[Any]]


def sampled(count: int) -> list[int]:
    """The few frames, spread over a loop, that stand for it."""
    return np.unique(np.linspace(0, count - 1, COLOUR_SAMPLES).round().astype(int)).tolist()


def colour_samples(samples: Sequence[Pixels]) -> Pixels | None:
    """RGB frames as one array, or None if they are all grey."""
    coloured = any((sample[..., 1] != sample[..., other]).any() for sample in samples for other in (0, 2))
    return np.stack(samples) if coloured else None


def collect(decode: Callable[[], Frames], expected: int) -> tuple[Pixels, Pixels | None]:
    """Return up to `expected` grey frames, and a few of them in colour unless they are all grey.

    Frames are converted as they are decoded, so only the grey loop is ever held. Levels from 0 to 255 are
    kept whatever their type; any other range is stretched to it, which takes a second pass.
    """
    grey, colour, (low, high) = _convert(decode(), expected, 0.0, 255.0)
    if high > low and (low < -1 or high > 256 or high <= 1):
        del grey
        grey, colour, _ = _convert(decode(), expected, min(low, 0.0), high)
    return grey, colour


def _convert(
    frames: Frames, expected: int, black: float, white: float
) -> tuple[Pixels, Pixels | None, tuple[float, float]]:
    """Also returns the range of levels found in frames that are not 8-bit."""
    kept_in_colour = sampled(expected)
    grey = np.empty((0, 0, 0), np.uint8)
    samples = []
    low, high, count = np.inf, -np.inf, 0
    for index, frame in zip(range(expected), frames, strict=False):
        if index == 0:
            check_shape(expected, *frame.shape[:2])
            grey = np.empty((expected, *frame.shape[:2]), np.uint8)
        if frame.shape[:2] != grey.shape[1:]:
            raise InputError("All frames of a loop must have the same size.")
        if frame.dtype != np.uint8:
            frame = np.nan_to_num(frame.astype(np.float32), copy=False, posinf=0, neginf=0)
            low, high = min(low, float(frame.min())), max(high, float(frame.max()))
            frame = ((frame - black) * (255 / (white - black))).round().clip(0, 255).astype(np.uint8)
        if frame.ndim == 3:
            if index in kept_in_colour:
                samples.append(frame.copy())
            frame = _luma(frame)
        grey[index] = frame
        count += 1
    if not count:
        raise InputError("No frame of the file could be decoded.")
    return grey[:count], colour_samples(samples), (low, high)


def _luma(rgb: Pixels) -> Pixels:
    import cv2  # not at the top: probing a header must not load OpenCV

    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
