"""The left atrium's volume at end-systole and its reservoir strain, from its outlines.

The atrial wall is too thin and deep for speckle, so strain is the change in the outline's length.
"""

from dataclasses import replace

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import CONTOUR_POINTS, AtriumMeasures, Measurement, Picture, Timing
from echofuse.domain.views import VIEWS, View
from echofuse.echo.corrections import Corrections
from echofuse.echo.measure.steadying import with_drawings
from echofuse.echo.measure.strain import lagrangian
from echofuse.echo.shape.beats import Cycle
from echofuse.echo.shape.contour import length
from echofuse.echo.shape.volumes import discs, volume

MOST_EDGE_DOUBT = 0.2
VOLUME_ERROR_SHARE = 0.31
STRAIN_ERROR_POINTS = 16.0
"""Half the 90% intervals in one plane, as `python -m benchmarks.echo.atrium --held-out` fits them."""

_BOTH = ("la_volume_ml", "la_reservoir_strain")
_DOES_NOT_FILL = "The atrium's outline does not grow in systole, so it may be wrong. Draw it to measure it."
_FOLLOWS_HINGE = np.linspace(1, 0, CONTOUR_POINTS)[:, None] ** 6


def with_atrium(
    ventricle: Measurement, loop: Loop, picture: Picture, view: View, corrections: Corrections
) -> Measurement:
    """Add the atrium, in the beat that stands for the ventricle. It never counts against the verdict."""
    atrium, causes = _measure(ventricle, loop, picture, view, corrections)
    return replace(ventricle, atrium=atrium, not_measured=ventricle.not_measured | causes)


def _measure(
    ventricle: Measurement, loop: Loop, picture: Picture, view: View, corrections: Corrections
) -> tuple[AtriumMeasures, dict[str, str]]:
    timing, walls = ventricle.timing, ventricle.layers["endo"].contours
    if not VIEWS[view].biplane:
        return AtriumMeasures(), dict.fromkeys(_BOTH, "The atrium is measured in A4C and A2C.")
    if picture.atrium_outlines is None or walls is None:
        if corrections.atrium_contours:
            raise InputError("No atrium was found in this loop, so there is no contour of it to correct.")
        return AtriumMeasures(), dict.fromkeys(_BOTH, "No atrium was outlined.")
    hinged = _on_hinges(picture.atrium_outlines, walls)
    contours = with_drawings(hinged, corrections.atrium_contours, loop.frames.shape[1:])
    if cause := _refusal(picture, corrections, timing):
        return AtriumMeasures(la_contours=contours), dict.fromkeys(_BOTH, cause)

    square, calibrated = contours * loop.pixel_size, ventricle.volumes.spacing_mm is not None
    curve = lagrangian(length(square), [Cycle(beat.ed_frame, beat.es_frame) for beat in timing.beats])
    if curve[timing.es_frame] <= 0 and not corrections.atrium_contours:
        return AtriumMeasures(la_contours=contours), dict.fromkeys(_BOTH, _DOES_NOT_FILL)
    fullest = discs(square[timing.es_frame])
    volume_ml = float(volume(fullest)) / 1000 if calibrated else None
    measures = AtriumMeasures(
        la_contours=contours,
        la_volume_ml=volume_ml,
        la_volume_uncertainty=volume_ml and VOLUME_ERROR_SHARE * volume_ml,
        la_discs=fullest if calibrated else None,
        la_reservoir_strain=float(curve[timing.es_frame]),
        la_reservoir_uncertainty=STRAIN_ERROR_POINTS,
        la_curve=curve,
    )
    return measures, {} if calibrated else {"la_volume_ml": "The loop has no calibration."}


def _on_hinges(outlines: Floats, ventricle: Floats) -> Floats:
    """Without gaps, and with its ends where tracking and corrections have put the mitral hinges."""
    known = np.flatnonzero(np.isfinite(outlines).all(axis=(1, 2)))
    filled = outlines[known[np.abs(np.arange(len(outlines))[:, None] - known).argmin(axis=1)]]
    first, last = (ventricle[:, [end]] - filled[:, [end]] for end in (0, -1))
    return filled + _FOLLOWS_HINGE * first + _FOLLOWS_HINGE[::-1] * last


def _refusal(picture: Picture, corrections: Corrections, timing: Timing) -> str | None:
    """Whoever draws the atrium vouches for its border, as for the ventricle's."""
    if not timing.beats:
        return "The atrium is measured at end-systole, and the loop holds no beat."
    if corrections.atrium_contours:
        return None
    if picture.atrium_cut_off:
        return "The sector cuts off the atrium. Record it with more depth, or draw it if all of it shows."
    if (picture.atrium_edge_doubt or 0) > MOST_EDGE_DOUBT:
        return "The atrium's border is unclear. Draw it on a frame to measure it."
    return None
