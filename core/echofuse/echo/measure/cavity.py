"""The ventricle's volumes and ejection fraction in one plane."""

from collections.abc import Sequence

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import Beat, Volumes
from echofuse.echo.measure import intervals
from echofuse.echo.measure.strain import median
from echofuse.echo.shape.volumes import DISCS, volume

LONG_AXIS_RANGE_MM = (15, 160)
_USUAL_CONFIDENCE = 0.75
"""Stands in for that of outlines from another source."""


def plausible_spacing(loop: Loop, discs: Floats) -> tuple[float, float] | None:
    """The loop's scale, unless no ventricle has the size that it gives."""
    shortest, longest = LONG_AXIS_RANGE_MM
    return loop.spacing_mm if shortest <= discs[:, DISCS].max() <= longest else None


def measure_cavity(
    discs: Floats,
    reported: Sequence[Beat],
    ed_frame: int,
    spacing_mm: tuple[float, float] | None,
    confidence: Floats | None,
    shadow: float,
) -> Volumes:
    """Medians over the reported beats, from every frame's discs. Without a scale, `ed_frame` is 100%."""
    at_ed_and_es = np.median([discs[[beat.ed_frame, beat.es_frame]] for beat in reported], axis=0)
    volumes_ml = volume(discs) / 1000
    return Volumes(
        ef=median(beat.ef for beat in reported),
        ef_uncertainty=intervals.of_ef(np.array([beat.ef for beat in reported]), _usual(confidence), shadow),
        edv_ml=median(beat.edv_ml for beat in reported),
        esv_ml=median(beat.esv_ml for beat in reported),
        long_axis_mm=float(at_ed_and_es[0, DISCS]) if spacing_mm else None,
        discs=at_ed_and_es,
        volume_curve=volumes_ml if spacing_mm else 100 * volumes_ml / volumes_ml[ed_frame],
        spacing_mm=spacing_mm,
    )


def _usual(confidence: Floats | None) -> float:
    return _USUAL_CONFIDENCE if confidence is None else max(float(np.nan_to_num(confidence).mean()), 0.3)
