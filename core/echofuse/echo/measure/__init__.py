"""The fourth stage: from a loop and its outlines to beats, material points, strain and volumes."""

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain.layers import LAYERS, Layer
from echofuse.domain.loop import Loop
from echofuse.domain.segments import APICAL_CAP
from echofuse.domain.tracing import (
    CONTOUR_POINTS,
    Beat,
    LayerStrain,
    Measurement,
    Picture,
    Timing,
    Tracing,
    Volumes,
)
from echofuse.domain.views import VIEWS, View
from echofuse.echo.corrections import NO_CORRECTIONS, Corrections
from echofuse.echo.measure import motion_checks
from echofuse.echo.measure.atrium import with_atrium
from echofuse.echo.measure.cavity import measure_cavity, plausible_spacing
from echofuse.echo.measure.layer import measure_layer
from echofuse.echo.measure.shadow import passing_shadow
from echofuse.echo.measure.steadying import steadied, with_drawings
from echofuse.echo.measure.timing import find_rhythm
from echofuse.echo.shape import beats
from echofuse.echo.shape.beats import Cycle
from echofuse.echo.shape.volumes import discs, ejection_fraction, volume
from echofuse.echo.track.wall import follow_wall, muscle_thickness


def measure(
    loop: Loop,
    outlines: Floats,
    view: View,
    *,
    corrections: Corrections = NO_CORRECTIONS,
    confidence: Floats | None = None,
) -> Tracing:
    """Measure a loop from outlines of any source. The verdict covers beats and tracking, not the outlines.

    Args:
        loop: the frames, with their scale and timing where known.
        outlines: [t, 65, 2], x and y in the loop's pixels from hinge to hinge; NaN for a frame without one.
        view: "a4c", "a2c" or "a3c", which names the segments.
        corrections: drawn contours, moved frames, a chosen beat and excluded segments.
        confidence: [t], from 0 to 1, by which the frames are weighted.

    Raises:
        InputError: the outlines or the corrections do not fit the loop.
    """
    picture = Picture(outlines=outlines, frame_confidence=confidence, named_view=view)
    return Tracing.of(view, picture, measure_motion(loop, picture, view, corrections))


def measure_motion(loop: Loop, picture: Picture, view: View, corrections: Corrections) -> Measurement:
    """The ventricle, and then the atrium that hangs on its hinges."""
    return with_atrium(_measure_ventricle(loop, picture, view, corrections), loop, picture, view, corrections)


def _measure_ventricle(loop: Loop, picture: Picture, view: View, corrections: Corrections) -> Measurement:
    """Find the beats in the outlines, follow the wall through them, and read strain and volumes off it."""
    outlines = _checked(loop, picture.outlines, view, corrections)
    pixel = np.array(loop.pixel_size)
    outlines = with_drawings(outlines, corrections.contours, loop.frames.shape[1:])
    steady = steadied(outlines * pixel, picture.frame_confidence, tuple(corrections.contours))
    outlined_discs = discs(steady.smooth)
    outlined, spacing_mm = volume(outlined_discs), plausible_spacing(loop, outlined_discs)
    rhythm = find_rhythm(loop, outlined, picture.sector)
    loop = rhythm.loop
    cycles, reported = beats.apply_corrections(rhythm.cycles, outlined, corrections)
    if not cycles:
        return _contours_only(loop, steady.smooth / pixel, spacing_mm)

    track = follow_wall(loop, steady, muscle_thickness(loop, picture), cycles)
    tracked_discs = discs(track.lines[:, 0])
    cycles = beats.on_tracked_volumes(cycles, volume(tracked_discs))
    shadow = passing_shadow(loop, track.lines[:, 0], [cycles[index] for index in reported])
    measured = {
        layer: measure_layer(
            layer, loop, track, view, cycles, reported, corrections.excluded_segments, shadow
        )
        for layer in LAYERS
    }
    layers: dict[Layer, LayerStrain] = {layer: strain for layer, (strain, _) in measured.items()}
    endo, gls_by_beat = measured["endo"]

    volumes_ml = volume(tracked_discs) / 1000
    all_beats = tuple(
        _beat(loop, cycle, gls, volumes_ml, calibrated=spacing_mm is not None)
        for cycle, gls in zip(cycles, gls_by_beat, strict=True)
    )
    typical = cycles[_typical(all_beats, reported)]
    timing = Timing(
        ed_frame=typical.ed,
        es_frame=typical.es,
        ed_source=typical.ed_source,
        es_source=typical.es_source,
        beats=all_beats,
        reported_beats=tuple(reported),
        heart_rate_bpm=rhythm.heart_rate_bpm,
        frame_times_ms=loop.frame_times_ms,
    )
    volumes = measure_cavity(
        tracked_discs,
        [all_beats[index] for index in reported],
        typical.ed,
        spacing_mm,
        picture.frame_confidence,
        shadow,
    )
    return Measurement(
        timing,
        layers,
        volumes,
        findings=motion_checks.findings(loop, corrections, timing, endo, volumes, outlined, shadow),
        not_measured=motion_checks.missing(timing, endo, volumes),
        simulated=loop.acquisition.simulated,
    )


def _checked(loop: Loop, outlines: Floats | None, view: View, corrections: Corrections) -> Floats:
    if view not in VIEWS:
        raise InputError(f"The view must be one of {', '.join(VIEWS)}.")
    if outlines is None or outlines.shape != (len(loop), CONTOUR_POINTS, 2):
        raise InputError(f"There must be one outline of {CONTOUR_POINTS} points for each frame.")
    frames = (corrections.ed_frame, corrections.es_frame)
    if any(frame is not None and not 0 <= frame < len(loop) for frame in frames):
        raise InputError(f"There is no such frame: the loop has {len(loop)}.")
    if not set(corrections.excluded_segments) <= {*VIEWS[view].segments, APICAL_CAP}:
        raise InputError(f"This view's segments are {', '.join(map(str, VIEWS[view].segments))}.")
    return outlines


def _contours_only(loop: Loop, contours: Floats, spacing_mm: tuple[float, float] | None) -> Measurement:
    finding = motion_checks.no_beat(loop)
    missing = ("ed_frame", "es_frame", "gls", "ef", "segments", *motion_checks.NEED_SCALE)
    return Measurement(
        Timing(frame_times_ms=loop.frame_times_ms),
        {"endo": LayerStrain(contours=contours)},
        Volumes(spacing_mm=spacing_mm),
        findings=(*motion_checks.file_notes(loop), finding),
        not_measured=dict.fromkeys(missing, finding.text),
        simulated=loop.acquisition.simulated,
    )


def _beat(loop: Loop, cycle: Cycle, gls: float | None, volumes_ml: Floats, *, calibrated: bool) -> Beat:
    times, edv_ml, esv_ml = loop.frame_times_ms, float(volumes_ml[cycle.ed]), float(volumes_ml[cycle.es])
    return Beat(
        cycle.ed,
        cycle.es,
        cycle.next_ed,
        None if times is None or cycle.next_ed is None else float(times[cycle.next_ed] - times[cycle.ed]),
        gls=gls,
        ef=ejection_fraction(edv_ml, esv_ml),
        edv_ml=edv_ml if calibrated else None,
        esv_ml=esv_ml if calibrated else None,
        irregular=cycle.irregular,
    )


def _typical(all_beats: tuple[Beat, ...], reported: list[int]) -> int:
    """The reported beat nearest the median GLS, or else EF. Of two, the first: rounding must not decide."""
    chosen = [all_beats[index] for index in reported]
    values = np.array([beat.ef if beat.gls is None else beat.gls for beat in chosen], dtype=float)
    return reported[int(np.abs(values - np.median(values)).round(6).argmin())]
