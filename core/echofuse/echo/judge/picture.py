"""What in a loop's pictures stands against measuring it, or against a good verdict."""

from collections.abc import Iterator

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.findings import Finding, doubt, refusal
from echofuse.domain.loop import Mode
from echofuse.domain.tracing import APEX, Picture
from echofuse.echo.corrections import Corrections
from echofuse.echo.judge.long_axis import long_axis_motion
from echofuse.echo.outline.outlines import Outlines
from echofuse.echo.recognise.recognition import Recognition
from echofuse.echo.recognise.sector import Sector
from echofuse.echo.shape.contour import length

CLEAR_EDGE, HOPELESS_EDGE = 0.055, 0.16
USUAL_DISTANCE, HOPELESS_DISTANCE = 0.2, 0.5
GOOD_CONFIDENCE, LEAST_CONFIDENCE = 0.6, 0.1
TELLING_CONFIDENCE = 0.25
"""Outlines less sure than this move by chance, so their motion does not speak for a view."""
LIKELY_APICAL, SURELY_APICAL = 0.75, 0.9
LIKELY_FLAW = 0.3
MOST_TILT = np.radians(50)
DEEPEST_APEX = 1.25
"""How far below the top of the sector the apex may lie, in lengths of the ventricle."""
LEAST_ABOVE_APEX = 0.04
"""How much of the picture must lie straight above the apex, likewise."""
MOST_APEX_TRAVEL, MOST_TIP_TRAVEL = 0.08, 0.13
"""Likewise. Together they flag about one in twenty of CAMUS's held-out loops."""


def not_apical(mode: Mode) -> Finding:
    """The refusal of a loop that shows no apical view in B-mode."""
    need = "Strain needs an apical B-mode loop."
    if mode == "b-mode":
        return refusal("not_apical", f"No left ventricle in an apical view was found. {need}")
    if mode == "not ultrasound":
        return refusal("not_ultrasound", f"This is not an ultrasound image. {need}")
    return refusal("not_b_mode", f"This is a recording in {mode}. {need}")


def frame_confidence(outlines: Outlines) -> Floats:
    """From 0 to 1: low where the network is unsure of the edge, or the shape is unlike a ventricle's."""
    clear = np.interp(outlines.edge_doubt, [CLEAR_EDGE, HOPELESS_EDGE], [1, 0])
    usual = np.interp(outlines.distance, [USUAL_DISTANCE, HOPELESS_DISTANCE], [1, 0])
    return np.nan_to_num(np.minimum(clear, usual))


def is_apical(recognition: Recognition, outlines: Outlines, confidence: Floats | None) -> bool:
    """The ventricle must point at the probe from near it.

    Where the scout doubts the view, a loop must also move as an apical one does, and a still must be clear.
    The opposite motion overrules the scout.
    """
    if recognition.view is None or recognition.framing is None or not np.isfinite(outlines.points).any():
        return False
    whole = recognition.framing.whole
    outline = whole.from_image(np.nanmedian(outlines.points, axis=0))
    across, down = outline[[0, -1]].mean(0) - outline[APEX]
    depth = outline[APEX, 1] - whole.from_image(recognition.sector.polygon)[:, 1].min()
    if np.arctan2(abs(across), down) > MOST_TILT or depth > DEEPEST_APEX * np.hypot(across, down):
        return False
    if confidence is None:
        return True
    sure, motion = recognition.apical > SURELY_APICAL, long_axis_motion(outlines)
    border = float(np.median(confidence))
    if motion is None:
        return sure or (recognition.apical > LIKELY_APICAL and border > GOOD_CONFIDENCE)
    return (motion.looks_apical and border > TELLING_CONFIDENCE) or (sure and not motion.belies_apical)


def picture_findings(
    recognition: Recognition, outlines: Outlines, confidence: Floats | None
) -> tuple[Finding, ...]:
    """Doubts about an apical loop's pictures. Outlines from grey-level mass have no confidence."""
    if confidence is None:
        text = "Grey-level mass is a research baseline, and its outlines are not fit to measure from."
        return (doubt("grey_mass", text),)
    return (
        *_on_the_view(recognition, outlines),
        *_on_the_border(outlines, confidence),
        *_on_the_sector(recognition, outlines),
    )


def _on_the_view(recognition: Recognition, outlines: Outlines) -> Iterator[Finding]:
    if recognition.apical < SURELY_APICAL:
        yield doubt("maybe_not_apical", "The view may not be apical.")
    if recognition.five_chamber > LIKELY_FLAW:
        text = (
            "This looks like a five-chamber view, whose walls are not an A4C's. Choose one without the aorta."
        )
        yield doubt("five_chamber", text)
    if recognition.contrast > LIKELY_FLAW:
        yield doubt("contrast", "This looks like a contrast study. Strain needs a loop without contrast.")
    motion = long_axis_motion(outlines)
    if motion and motion.apex > MOST_APEX_TRAVEL:
        text = (
            "The apex moves toward the base in systole. The view may be foreshortened, which inflates strain."
        )
        yield doubt("foreshortened", text)
    elif motion and motion.tip > MOST_TIP_TRAVEL:
        yield doubt("apex_closes", "The cavity's tip closes up in systole, which inflates apical strain.")


def _on_the_border(outlines: Outlines, confidence: Floats) -> Iterator[Finding]:
    found = np.isfinite(outlines.distance)
    if found.mean() < 0.95:
        yield doubt("frames_without_ventricle", "No ventricle was found on some frames.")
    if np.median(outlines.distance[found]) > USUAL_DISTANCE:
        yield doubt("unusual_shape", "The outline's shape is unusual for a left ventricle.")
    if np.quantile(confidence[found], 0.25) < GOOD_CONFIDENCE:
        yield doubt("unclear_border", "The endocardial border is unclear.")


def _on_the_sector(recognition: Recognition, outlines: Outlines) -> Iterator[Finding]:
    # The longest outlines reach farthest, and strain is measured from them.
    lengths = length(outlines.points)
    longest = lengths >= np.nanquantile(lengths, 0.75)
    inner, outer = (np.median(lines[longest], axis=0) for lines in (outlines.points, outlines.epicardium))
    sector, size = recognition.sector, np.ptp(inner, axis=0).max()
    depth = sector.depth_of(inner) / size
    if recognition.apex_cut_off > LIKELY_FLAW or _above_apex(sector, inner) < LEAST_ABOVE_APEX * size:
        yield doubt(
            "apex_cut_off", "The apex lies outside the picture, so volumes and strain would be wrong."
        )
    elif (depth < -0.02).mean() > 0.15:
        yield doubt("outside_sector", "Part of the ventricle lies outside the sector.")
    if depth[[0, -1]].mean() < 0.1:
        yield doubt("base_at_edge", "The mitral plane lies at the edge of the picture.")
    if sector.longest_mark_within(outer) > 0.3 * size:
        text = "A colour box or other graphics lie over the ventricle. Strain needs a plain B-mode loop."
        yield doubt("graphics_over_ventricle", text)


def _above_apex(sector: Sector, outline: Floats) -> float:
    """How many rows of the sector lie beyond the apex, whichever way up the picture is."""
    apex = outline[APEX, 1]
    return float(((sector.polygon[:, 1] - apex) * np.sign(apex - outline[0, 1])).max())


def beyond_outlining(picture: Picture, corrections: Corrections) -> Finding | None:
    """The refusal of a ventricle whose border cannot be made out, which stands until someone draws it."""
    confidence = picture.frame_confidence
    if confidence is None or np.median(confidence) >= LEAST_CONFIDENCE or corrections.contours:
        return None
    return refusal(
        "cannot_outline",
        "The ventricle cannot be outlined reliably. Draw its contour on a frame, or record it again.",
    )
