import numpy as np
import pytest

import echofuse as ef
from echofuse.echo.measure import intervals, measure
from echofuse.echo.measure.strain import segment_lengths
from echofuse.simulate.deformation import within_wall


def test_each_layer_matches_the_phantoms(phantom, tracing):
    ed, es = phantom.contours[[tracing.ed_frame, tracing.es_frame]]
    for depth, (name, layer) in zip((0, 0.5, 1), tracing.layers.items(), strict=True):
        before, after = (
            segment_lengths(within_wall(phantom.contours[0], line, depth))[:6] for line in (ed, es)
        )
        found = np.array([segment.end_systolic for segment in layer.segments.values()])
        assert np.abs(found - 100 * (after / before - 1)).mean() < 2
        assert layer.gls == pytest.approx(phantom.layer_gls[name], abs=1.2)
    assert tracing.layers["endo"].gls == tracing.gls


def test_the_intervals_hold_the_phantoms_truth(phantom, tracing):
    for number, segment in tracing.segments.items():
        assert abs(segment.end_systolic - phantom.end_systolic[number]) < segment.uncertainty
    assert np.median([segment.uncertainty for segment in tracing.segments.values()]) < 4.5
    assert abs(tracing.gls - phantom.gls) < tracing.gls_uncertainty < 4
    assert 3 < tracing.ef_uncertainty < 15


def test_still_clutter_hardly_moves_a_segment(phantom, outlines):
    frames, other = phantom.loop.frames[:16], phantom.loop.frames[0, :, ::-1].astype(float)
    grain = (other - np.roll(other, (2, 3), axis=(0, 1))) / 2
    cluttered = np.clip(frames + grain * (frames > 0), 0, 255).astype(np.uint8)
    clean, hazy = (measure(ef.Loop(each, 0.4, 40), outlines[:16], "a4c") for each in (frames, cluttered))
    moves = [
        hazy.segments[number].end_systolic - clean.segments[number].end_systolic for number in clean.segments
    ]
    assert np.abs(moves).mean() < 1


def test_beats_that_differ_widen_an_interval_and_more_beats_do_not_narrow_it():
    one = intervals.of_gls(np.array([2.0]), np.array([-20.0]), 0)
    assert intervals.of_gls(np.full(4, 2.0), np.full(4, -20.0), 0) == one
    assert intervals.of_gls(np.full(2, 2.0), np.array([-18.0, -22.0]), 0) == pytest.approx(
        np.hypot(one, 2 * 1.645)
    )
