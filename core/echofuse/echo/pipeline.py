"""From a loop to its tracing: recognise the view, outline each frame, track and measure, and judge."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.base.threads import single_threaded_blas
from echofuse.domain.findings import Finding
from echofuse.domain.loop import Loop
from echofuse.domain.measures import measures_of
from echofuse.domain.tracing import LayerStrain, Measurement, Picture, Timing, Tracing, Volumes, on_the_grid
from echofuse.domain.views import VIEW_NAMES, View, checked_view
from echofuse.echo.corrections import NO_CORRECTIONS, Corrections
from echofuse.echo.judge.picture import (
    beyond_outlining,
    frame_confidence,
    is_apical,
    not_apical,
    picture_findings,
)
from echofuse.echo.judge.reference import off_the_endocardium
from echofuse.echo.judge.scale import scale_findings
from echofuse.echo.judge.view import view_findings
from echofuse.echo.measure import measure_motion
from echofuse.echo.measure.motion_checks import file_notes
from echofuse.echo.network.reference import Mass, Reference
from echofuse.echo.network.tissue import load_model
from echofuse.echo.outline.atrium import find_atrium
from echofuse.echo.outline.outflow import ended_at_aorta
from echofuse.echo.outline.outlines import find_outlines
from echofuse.echo.recognise.recognition import MIRRORED_ABOVE, recognise

_OUTLINING_SHARE = 0.7
"""Of the time that tracing takes."""


@single_threaded_blas()
def trace(
    loop: Loop,
    view: View | None = None,
    *,
    reference: Reference | None = None,
    model: Path | None = None,
    mass: Mass = "tissue",
    progress: Callable[[float], None] | None = None,
) -> Tracing:
    """Trace the left ventricle through a loop, and measure its strain and volumes.

    Args:
        loop: from `read_loop`, or `Loop(frames)`. A single frame gives a contour only.
        view: "a4c", "a2c" or "a3c". It is recognised if left out.
        reference: a site's own, from `label_once.build_reference`. It brings its view and mass with it.
        model: a folder that `echofuse retrain` wrote; by default ECHOFUSE_TISSUE_MODEL, or the shipped one.
        mass: what is transported: "tissue", or "grey" for the thesis's baseline, which is never graded good.
        progress: called with the fraction done.

    Returns:
        `contours` [t, 65, 2] in the loop's pixels; `gls`, `segments` and `ef` in percent; volumes in
        millilitres; `layers`; and the left atrium. A picture that cannot be traced is no error: its `verdict`
        is "rejected", and `reasons` says why.

    Raises:
        InputError: the view or mass is unknown, the reference is of another view, or `model` has no network.
    """
    view = checked_view(view)
    if mass not in ("tissue", "grey"):
        raise InputError("The mass must be tissue or grey.")
    if reference and view not in (None, reference.view):
        raise InputError(
            f"The reference is of the {VIEW_NAMES[reference.view]} view, and cannot trace another."
        )
    view = reference.view if reference else view
    network = load_model(model)

    recognition = recognise(loop, network, view)
    sector, framing = recognition.sector, recognition.framing
    unusable = Picture(network=network.name, mode=recognition.mode, sector=sector.polygon)
    if framing is None:
        return _rejected(loop, view, unusable, not_apical(recognition.mode))

    reference = reference or network.reference(framing.view, mass)
    outlining = progress and (lambda done: progress(_OUTLINING_SHARE * done))
    outlines = find_outlines(loop, sector, framing, network, reference, outlining)
    confidence = frame_confidence(outlines) if reference.mass == "tissue" else None
    if not is_apical(recognition, outlines, confidence):
        return _rejected(loop, view, unusable, not_apical(recognition.mode), outlines.points)
    if refusal := off_the_endocardium(reference):
        return _rejected(loop, view, unusable, refusal, outlines.points)

    atrium = find_atrium(loop, sector, framing, network, outlines.points)
    if framing.view == "a3c":
        outlines = ended_at_aorta(loop, sector, framing.close, network.scout, outlines)
    picture = Picture(
        network=network.name,
        recognised_view=recognition.view,
        view_chance=recognition.view_chance,
        named_view=view,
        mirrored=framing.mirrored,
        mirror_chances=framing.mirror_chances,
        apex_down=framing.apex_down,
        sector=sector.polygon,
        outlines=outlines.points,
        wall_outlines=outlines.epicardium if reference.mass == "tissue" else None,
        atrium_outlines=atrium.points if atrium else None,
        atrium_cut_off=bool(atrium and atrium.cut_off),
        atrium_edge_doubt=atrium.edge_doubt if atrium else None,
        frame_confidence=confidence,
        picture_findings=picture_findings(recognition, outlines, confidence),
    )
    tracing = _measured(loop, picture, framing.view, NO_CORRECTIONS)
    if progress:
        progress(1.0)
    return tracing


@single_threaded_blas()
def correct(loop: Loop, tracing: Tracing, corrections: Corrections) -> Tracing:
    """Measure a traced loop again under a user's corrections, without running the network.

    `tracing` may be any version of the loop's tracing, since each keeps the automatic outlines. The result is
    by today's method, whichever made `tracing`. Raises InputError for a loop without outlines, or a
    correction that does not fit it.
    """
    view = checked_view(corrections.view) or tracing.named_view or tracing.recognised_view
    if tracing.outlines is None or view is None:
        raise InputError("This loop shows no apical B-mode view, so there is no tracing to correct.")
    if len(tracing.outlines) != len(loop):
        raise InputError("The tracing is of another loop.")
    mirrored = corrections.mirrored
    if mirrored is None:
        # The sides follow the view: an A3C has its septum where a mirrored A4C has.
        mirrored = tracing.mirror_chances.get(view, 0) > MIRRORED_ABOVE
    return _measured(loop, tracing.sided(mirrored=mirrored), view, corrections)


def _measured(loop: Loop, picture: Picture, view: View, corrections: Corrections) -> Tracing:
    picture = on_the_grid(picture)  # as it will be kept, so that measuring it again gives the same
    measurement = measure_motion(loop, picture, view, corrections)
    if refusal := beyond_outlining(picture, corrections):
        return _rejected(loop, view, picture, refusal, measurement.layers["endo"].contours)
    findings = (
        *view_findings(picture, view, corrections),
        *picture.picture_findings,
        *scale_findings(loop, measurement.volumes),
    )
    return Tracing.of(view, picture, measurement, findings)


def _rejected(
    loop: Loop, view: View | None, picture: Picture, refusal: Finding, contours: Floats | None = None
) -> Tracing:
    """No numbers, but any contours that were found."""
    found = contours is not None and np.isfinite(contours).any()
    nothing = Measurement(
        Timing(frame_times_ms=loop.frame_times_ms),
        {"endo": LayerStrain(contours=contours if found else None)},
        Volumes(spacing_mm=loop.spacing_mm),
        findings=tuple(file_notes(loop)),
        not_measured={measure.key: "The loop was rejected." for measure in measures_of(Tracing)},
        simulated=loop.acquisition.simulated,
    )
    return Tracing.of(view, picture, nothing, [refusal])
