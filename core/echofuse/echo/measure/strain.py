"""Strain curves, and the values read from them (Voigt et al., EACVI/ASE consensus, 2015).

Strain is Lagrangian: 100 · (L − L₀) / L₀, with L₀ the length at the beat's end-diastole.
"""

import statistics
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.curves import CurveReading, read_curve
from echofuse.domain.segments import PEAK_WINDOW_MS
from echofuse.domain.tracing import APEX, CONTOUR_POINTS, SEGMENT_BORDERS
from echofuse.echo.shape.beats import Cycle
from echofuse.echo.shape.contour import piece_lengths
from echofuse.echo.shape.smoothing import slopes

_UNTIMED_SYSTOLE_MS = 350
"""Sets the window for late peaks in a loop without timing."""
_RATE_WIDTH_MS = 25.0


def _membership() -> Floats:
    """The share of each of the 64 pieces that lies in each of the six segments, and in the apical cap."""
    starts, ends = (
        np.array([*SEGMENT_BORDERS[:-1], APEX * 5 / 6]),
        np.array([*SEGMENT_BORDERS[1:], APEX * 7 / 6]),
    )
    pieces = np.arange(CONTOUR_POINTS - 1)[:, None]
    return np.clip(np.minimum(pieces + 1, ends) - np.maximum(pieces, starts), 0, 1)


MEMBERSHIP = _membership()


def segment_lengths(contours: Floats) -> Floats:
    """[..., 7]: the segments in the contour's order, then the cap: the nearer half of both apical ones."""
    return piece_lengths(contours) @ MEMBERSHIP


def lagrangian(lengths: Floats, cycles: list[Cycle]) -> Floats:
    """Strain on every frame against the latest ED; frames before the first ED are set against it."""
    starts = np.array([cycle.ed for cycle in cycles])
    own = np.maximum(np.searchsorted(starts, np.arange(len(lengths)), side="right") - 1, 0)
    return 100 * (lengths / lengths[starts[own]] - 1)


def read_beat(curve: Floats, cycle: Cycle, times_ms: Floats | None) -> CurveReading:
    """One beat of a curve over the whole loop. Rates and times need a clock, and three steps of systole."""
    at_es, steps = float(curve[cycle.es]), cycle.es - cycle.ed
    if steps < 0:
        return CurveReading(at_es, at_es, at_es)
    beat = curve[cycle.ed : cycle.next_ed]
    if times_ms is None:
        times = np.arange(len(beat), dtype=float) * _UNTIMED_SYSTOLE_MS / steps
    else:
        times = times_ms[cycle.ed : cycle.next_ed] - times_ms[cycle.ed]
    reading = read_curve(times, beat, times[steps])
    if times_ms is None or steps < 3:
        return replace(reading, time_to_peak_ms=None)
    times = times[times <= times[steps] + PEAK_WINDOW_MS]
    window, width = beat[: len(times)], max(_RATE_WIDTH_MS, 0.6 * float(np.diff(times).max()))
    return replace(
        reading,
        strain_rate=10 * float(slopes(window, times, width)[: steps + 1].min()),  # from percent a millisecond
        time_to_peak_ms=reading.time_to_peak_ms if window.min() < -1 else None,
    )


def median(values: Iterable[float | None]) -> float | None:
    """Of those that were measured."""
    measured = [value for value in values if value is not None]
    return float(statistics.median(measured)) if measured else None
