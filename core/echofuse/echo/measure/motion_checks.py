"""What to tell the user about a measurement: doubts, notes, and why a value is missing."""

from collections.abc import Iterator

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.findings import Finding, doubt, note
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import LayerStrain, Timing, Volumes
from echofuse.echo.corrections import Corrections
from echofuse.echo.measure.timing import replayed_frames
from echofuse.echo.track.wall import FEWEST_SYSTOLIC_STEPS

LOWEST_FPS_FOR_RATES = 40
_HEART_RATE_RANGE = (25, 240)
_LONGEST_SYSTOLE_MS = 650
_GLS_SPREAD = 5.0
_MOST_FAIR = 3
_TELLING_SHADOW = 0.15
"""One in a hundred of CAMUS's training beats has more."""
_CUT_SHORT = 0.8
"""At a true ED or ES the volume is at rest. This share of its fastest change at the edge says it is not."""

NEED_SCALE = ("edv_ml", "esv_ml", "long_axis_mm")
_NEED_CLOCK = ("strain_rate", "time_to_peak_ms")


def file_notes(loop: Loop) -> list[Finding]:
    notes, doubts = loop.acquisition.notes, loop.acquisition.doubts
    return [*(note("file", text) for text in notes), *(doubt("file", text) for text in doubts)]


def no_beat(loop: Loop) -> Finding:
    """Why a loop gives contours and nothing else."""
    if len(loop) == 1:
        return note("single_frame", "A single frame gives a contour only.")
    return doubt(
        "no_beat",
        "No beat was found: the cavity hardly changes. Mark end-diastole and end-systole to measure.",
    )


def findings(
    loop: Loop,
    corrections: Corrections,
    timing: Timing,
    strain: LayerStrain,
    volumes: Volumes,
    outlined: Floats,
    shadow: float,
) -> tuple[Finding, ...]:
    """`outlined` is the curve of volumes in which the beats were found."""
    return (
        *file_notes(loop),
        *_on_tracking(strain, shadow),
        *_on_rhythm(timing, corrections),
        *_on_phases(timing, outlined),
        *_on_replay(loop, timing),
        *_on_scale(loop, volumes),
        *_on_clock(loop, timing),
        *_on_corrections(timing, strain, corrections),
    )


def _on_tracking(strain: LayerStrain, shadow: float) -> Iterator[Finding]:
    if shadow > _TELLING_SHADOW:
        yield doubt(
            "passing_shadow",
            "A shadow moves over the heart in systole, so every interval is wide. Record the view again in a "
            "held breath.",
        )
    if failed := [segment.name for segment in strain.segments.values() if segment.grade == "failed"]:
        yield doubt(
            "segments_failed",
            f"Speckle could not be followed in {len(failed)} of 6 segments: {', '.join(failed)}.",
        )
    elif sum(segment.grade == "fair" for segment in strain.segments.values()) > _MOST_FAIR:
        yield doubt(
            "unsure_segments",
            "Speckle is hard to follow in most of the wall, so the segments' intervals are wide.",
        )
    if strain.gls is None:
        yield doubt("gls_withheld", "GLS is withheld: more than two segments failed or are excluded.")


def _on_rhythm(timing: Timing, corrections: Corrections) -> Iterator[Finding]:
    if corrections.beat is not None or "user" in (timing.ed_source, timing.es_source):
        return
    strains = [beat.gls for beat in timing.beats if beat.gls is not None]
    if any(beat.irregular for beat in timing.beats):
        yield doubt(
            "irregular_rhythm",
            "The rhythm is irregular, so strain and EF vary from beat to beat. Compare the beats.",
        )
    elif strains and (spread := np.subtract(*np.quantile(strains, [0.9, 0.1]))) > _GLS_SPREAD:
        yield doubt(
            "beats_differ", f"GLS differs by {spread:.0f} points or more between beats. Compare the beats."
        )


def _on_phases(timing: Timing, volumes: Floats) -> Iterator[Finding]:
    ed, es = timing.ed_frame, timing.es_frame
    assert ed is not None
    assert es is not None
    if volumes[es] >= volumes[ed]:
        yield doubt(
            "no_ejection",
            "The cavity is no smaller at end-systole than at end-diastole. Check the two frames.",
        )
    if abs(es - ed) < FEWEST_SYSTOLIC_STEPS:
        yield doubt(
            "too_few_frames", "Too few frames lie between end-diastole and end-systole to follow the wall."
        )
    elif len(timing.beats) == 1:
        speeds = np.abs(volumes[2:] - volumes[:-2])
        edges = {0: speeds[0], len(volumes) - 1: speeds[-1]}
        phases = (("end-diastole", ed, timing.ed_source), ("end-systole", es, timing.es_source))
        for name, frame, source in phases:
            if source not in ("user", "R wave", "T wave") and edges.get(frame, 0) > _CUT_SHORT * speeds.max():
                yield doubt(
                    "cut_short",
                    f"The loop seems to be cut off short of {name}, so strain and EF may read too weak.",
                )


def _on_replay(loop: Loop, timing: Timing) -> Iterator[Finding]:
    """Only a clip that was cut at end-diastole can be replayed without a jump in mid-beat."""
    if not (replayed := replayed_frames(loop)):
        return
    yield note("replayed", f"The same {replayed} frames play more than once, so the later beats are copies.")
    ends = [frame for beat in timing.beats for frame in (beat.ed_frame, beat.next_ed_frame) if frame]
    if all(abs(frame - replayed) > 2 for frame in ends):
        yield doubt(
            "replayed_in_mid_beat",
            f"The video replays the same {replayed} frames, and starts again in mid-beat. Strain and the "
            "heart rate may be wrong. Export the clip played once.",
        )


def _on_scale(loop: Loop, volumes: Volumes) -> Iterator[Finding]:
    if loop.spacing_mm and not volumes.spacing_mm:
        yield doubt(
            "impossible_scale",
            "The calibration was dropped: no ventricle has the size it gives. Enter the pixel spacing.",
        )


def _on_clock(loop: Loop, timing: Timing) -> Iterator[Finding]:
    rate = timing.heart_rate_bpm
    if rate and not _HEART_RATE_RANGE[0] <= rate <= _HEART_RATE_RANGE[1]:
        yield doubt("impossible_rate", f"The timing gives {rate:.0f} beats a minute. Check the frame rate.")
    elif (times := timing.frame_times_ms) is not None and timing.es_source != "user":
        systole = min(times[beat.es_frame] - times[beat.ed_frame] for beat in timing.beats)
        if systole > _LONGEST_SYSTOLE_MS:
            yield doubt(
                "long_systole",
                f"Systole lasts {systole:.0f} ms. If the loop is in slow motion, enter its true frame rate.",
            )
    if loop.fps and loop.acquisition.clock == "playback":
        yield note(
            "playback_clock",
            "Times come from the file's playback speed. If the scanner's frame rate differs, enter it.",
        )
    if loop.fps and loop.fps < LOWEST_FPS_FOR_RATES:
        yield note(
            "low_frame_rate",
            f"At {loop.fps:.0f} frames a second, strain rates read low and times to peak are coarse.",
        )
    if timing.es_source == "smallest cavity":
        yield note(
            "no_valve_closure",
            "End-systole is the smallest cavity, not valve closure: this can hide post-systolic shortening. "
            "Marking closure as end-systole in the long-axis view times the study's other views too.",
        )
    elif timing.es_source == "T wave":
        yield note("closure_by_ecg", "End-systole is valve closure, as the end of the ECG's T wave puts it.")


def _on_corrections(timing: Timing, strain: LayerStrain, corrections: Corrections) -> Iterator[Finding]:
    corrected = corrections.contours or corrections.ed_frame is not None or corrections.es_frame is not None
    if corrected and corrections.beat is None and len(timing.beats) > 1:
        yield note("corrected_beats_only", "Only the corrected beats are reported.")
    if strain.gls is not None and set(corrections.excluded_segments) & set(strain.segments):
        yield note("segments_excluded", "GLS leaves out the excluded segments.")


def missing(timing: Timing, strain: LayerStrain, volumes: Volumes) -> dict[str, str]:
    """The reason for each value that is None, by field name."""
    causes = {}
    if strain.gls is None:
        causes["gls"] = "More than two segments failed or are excluded."
    if volumes.spacing_mm is None:
        causes |= dict.fromkeys(NEED_SCALE, "The loop has no calibration.")
    if timing.heart_rate_bpm is None:
        causes["heart_rate_bpm"] = "The loop has no timing, or holds no whole beat."
    measured = [segment for segment in strain.segments.values() if segment.end_systolic is not None]
    if len(measured) < len(strain.segments):
        causes["segments"] = "A failed or excluded segment has no values."
    if any(segment.post_systolic is None for segment in measured):
        causes["post_systolic"] = "The loop does not run through systole and on past it."
    if timing.frame_times_ms is None:
        causes |= dict.fromkeys(_NEED_CLOCK, "The loop has no timing.")
    elif any(segment.strain_rate is None for segment in measured):
        causes |= dict.fromkeys(_NEED_CLOCK, "The loop holds too little of systole.")
    elif any(segment.time_to_peak_ms is None for segment in measured):
        causes["time_to_peak_ms"] = "A segment that does not shorten has no peak."
    return causes
