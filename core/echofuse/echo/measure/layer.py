"""One layer's material points as graded segments and a global strain."""

from collections.abc import Collection, Sequence

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.domain.curves import CurveReading
from echofuse.domain.layers import LAYERS, Layer
from echofuse.domain.loop import Loop
from echofuse.domain.measures import measures_of
from echofuse.domain.segments import APICAL_CAP
from echofuse.domain.tracing import Grade, LayerStrain, Segment
from echofuse.domain.views import VIEWS, View
from echofuse.echo.measure import intervals, strain
from echofuse.echo.shape.beats import Cycle
from echofuse.echo.track.run import Track

GOOD_WITHIN, FAILED_BEYOND = 6.5, 9.0
"""Of a segment's uncertainty. Beyond the second, a normal segment cannot be told from a weak one."""
MOST_SEGMENTS_LOST = 2


def measure_layer(
    layer: Layer,
    loop: Loop,
    track: Track,
    view: View,
    cycles: list[Cycle],
    reported: list[int],
    excluded: Collection[int],
    shadow: float,
) -> tuple[LayerStrain, Sequence[float | None]]:
    """The layer's strain over the reported beats, and the GLS of every beat.

    A failed segment stays in the line for GLS, since the outlines have a say in the line's length.
    """
    numbers, names = (*VIEWS[view].segments, APICAL_CAP), (*VIEWS[view].segment_names, "apical cap")
    if set(excluded) & set(numbers[2:4]):
        excluded = {*excluded, APICAL_CAP}
    depth, beats = list(LAYERS).index(layer), [cycles[index] for index in reported]
    points, ends = track.lines[:, depth], [cycle.es for cycle in beats]
    lengths, doubts = strain.segment_lengths(points), track.doubts[ends, depth]
    curves, scores = strain.lagrangian(lengths, cycles), _tracking_scores(track.correlation, beats)
    segments = []
    for index, (number, name) in enumerate(zip(numbers, names, strict=True)):
        curve = curves[:, index]
        uncertainty = intervals.of_segment(
            doubts[:, index], curve[ends], scores[index], shadow, apical=number in (*numbers[2:4], APICAL_CAP)
        )
        grade = "excluded" if number in excluded else _grade(uncertainty)
        values = {}
        if grade in ("good", "fair"):
            readings = [strain.read_beat(curve, cycle, loop.frame_times_ms) for cycle in beats]
            values = _medians(readings) | {"uncertainty": uncertainty}
        segments.append(Segment(number, name, grade, float(scores[index]), curve, **values))
    *six, cap = segments

    withheld = sum(segment.end_systolic is None for segment in six) > MOST_SEGMENTS_LOST
    included = np.array([segment.grade != "excluded" for segment in six])
    whole = None if withheld else strain.lagrangian(lengths[:, :6] @ included, cycles)
    readings = [] if whole is None else [strain.read_beat(whole, cycle, None) for cycle in cycles]
    chosen = [readings[index] for index in reported if readings]
    measured = LayerStrain(
        layer=LAYERS[layer].name,
        contours=points / loop.pixel_size,
        gls=strain.median(beat.peak_shortening for beat in chosen),
        gls_uncertainty=None if whole is None else intervals.of_gls(doubts[:, -1], whole[ends], shadow),
        gls_end_systolic=strain.median(beat.end_systolic for beat in chosen),
        global_curve=whole,
        segments={segment.number: segment for segment in six},
        apical_cap=cap,
    )
    return measured, [beat.peak_shortening for beat in readings] or [None] * len(cycles)


def _tracking_scores(correlation: Floats, cycles: list[Cycle]) -> Floats:
    """Each segment's median correlation from frame to frame between ED and ES."""
    steps = np.concatenate([correlation[min(c.ed, c.es) : max(c.ed, c.es)] for c in cycles])
    return np.median(steps @ (strain.MEMBERSHIP / strain.MEMBERSHIP.sum(axis=0)), axis=0).clip(0, 1)


def _grade(uncertainty: float) -> Grade:
    return "good" if uncertainty <= GOOD_WITHIN else "fair" if uncertainty <= FAILED_BEYOND else "failed"


def _medians(readings: Sequence[CurveReading]) -> dict[str, float | None]:
    return {measure.key: strain.median(map(measure.value, readings)) for measure in measures_of(Segment)}
