import numpy as np
import pytest

import echofuse as ef
from echofuse.echo.measure import measure
from echofuse.echo.measure.shadow import passing_shadow
from echofuse.echo.shape.beats import Cycle

FRAMES = 20


def shadowed(phantom, depth, start, end):
    """From the top of the picture, over bearings in radians."""
    frames = phantom.loop.frames[:FRAMES]
    row, column = np.indices(frames.shape[1:])
    off_middle = (
        np.arctan2(column - frames.shape[2] / 2, row) - np.linspace(start, end, FRAMES)[:, None, None]
    )
    return ef.Loop((frames * (1 - depth * np.exp(-((off_middle / 0.1) ** 2)))).astype(np.uint8), 0.4, 40)


def found(phantom, loop):
    return passing_shadow(loop, phantom.contours * 0.4, [Cycle(0, phantom.es_frames[0])])


@pytest.mark.parametrize("side", [-1, 1])
def test_a_deeper_shadow_counts_for_more(phantom, side):
    none, faint, deep = (found(phantom, shadowed(phantom, depth, 0.4 * side, 0)) for depth in (0, 0.6, 0.85))
    assert none == 0 < faint < deep


def test_neither_a_shadow_that_stays_nor_a_flickering_gain_counts(phantom):
    flicker = np.random.default_rng(0).uniform(0.6, 1, (FRAMES, 1, 1))
    flickering = ef.Loop((phantom.loop.frames[:FRAMES] * flicker).astype(np.uint8), 0.4, 40)
    assert found(phantom, flickering) == found(phantom, shadowed(phantom, 0.6, 0.2, 0.2)) == 0


def test_a_passing_shadow_widens_every_interval_and_calls_for_review(phantom, outlines):
    clear, dimmed = (
        measure(shadowed(phantom, depth, 0.4, 0), outlines[:FRAMES], "a4c") for depth in (0, 0.75)
    )
    assert (clear.verdict, dimmed.verdict) == ("good", "review")
    assert "A shadow moves over the heart" in dimmed.reasons[0]
    assert dimmed.ef_uncertainty > clear.ef_uncertainty + 1
    for number, segment in dimmed.segments.items():
        assert segment.grade == "failed" or segment.uncertainty > clear.segments[number].uncertainty + 1
