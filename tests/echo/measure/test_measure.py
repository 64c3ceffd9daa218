import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import echofuse as ef
from echofuse.base.records import from_record, to_record
from echofuse.domain.loop import Acquisition
from echofuse.domain.tracing import Tracing
from echofuse.echo.corrections import Corrections
from echofuse.echo.measure import measure
from echofuse.echo.measure.strain import segment_lengths
from echofuse.echo.shape.contour import along, length
from echofuse.echo.shape.volumes import discs, volume
from echofuse.figures.strain import strain_curves


@pytest.fixture
def part(phantom, outlines):
    """Measure some of the phantom's frames: by default, the first systole and a little more."""

    def measure_part(frames=slice(20), *, pixels=None, lines=None, spacing_mm=0.4, fps=40, **corrections):
        loop = ef.Loop(phantom.loop.frames[frames] if pixels is None else pixels, spacing_mm, fps)
        return measure(
            loop, outlines[frames] if lines is None else lines, "a4c", corrections=Corrections(**corrections)
        )

    return measure_part


def end_systolic(tracing):
    return np.array([segment.end_systolic for segment in tracing.segments.values()])


def test_speckle_finds_the_weak_segment_that_outlines_hide(phantom, outlines, tracing):
    ed, es = tracing.ed_frame, tracing.es_frame
    truth, by_outlines = (
        100 * (segment_lengths(c[es]) / segment_lengths(c[ed]) - 1)[:6] for c in (phantom.contours, outlines)
    )
    assert np.abs(end_systolic(tracing) - truth).mean() < 1.8
    assert tracing.segments[9].end_systolic > -8
    assert by_outlines[1] < -13
    assert (tracing.verdict, tracing.simulated) == ("good", True)


def test_beats_volumes_and_gls_match_the_phantom(phantom, tracing):
    np.testing.assert_allclose([beat.ed_frame for beat in tracing.beats], phantom.ed_frames[:2], atol=1)
    np.testing.assert_allclose([beat.es_frame for beat in tracing.beats], phantom.es_frames, atol=1)
    edv, esv = volume(discs(phantom.contours[[0, phantom.es_frames[0]]] * 0.4)) / 1000
    assert (tracing.edv_ml, tracing.esv_ml) == pytest.approx((edv, esv), rel=0.04)
    assert tracing.gls == pytest.approx(phantom.gls, abs=1)
    assert tracing.gls == np.median([beat.gls for beat in tracing.beats])
    assert tracing.heart_rate_bpm == pytest.approx(75, abs=3)
    assert tracing.seven_values[3] == tracing.apical_cap.end_systolic


def test_a_late_segment_peaks_after_end_systole(tracing):
    late, prompt = tracing.segments[12], tracing.segments[3]
    assert late.time_to_peak_ms - prompt.time_to_peak_ms == pytest.approx(0.12 * 800, abs=30)
    assert late.post_systolic < -1.5 < prompt.post_systolic
    # The steepest slope of a half cosine of depth 0.2 over 296 ms.
    assert prompt.strain_rate == pytest.approx(-0.2 * np.pi / 2 / 0.296, abs=0.2)


def test_size_gain_and_mirroring_do_not_move_strain(phantom, outlines, part):
    frames, lines, plain = phantom.loop.frames[:20], outlines[:20], part()
    squeezed = np.stack([cv2.resize(frame, None, fx=0.75, fy=1.5) for frame in frames])
    for other in (
        part(pixels=frames // 3),
        part(pixels=frames[:, :, ::-1], lines=lines * [-1, 1] + [479, 0]),
        part(pixels=squeezed, lines=(lines + 0.5) * [0.75, 1.5] - 0.5, spacing_mm=(0.4 / 0.75, 0.4 / 1.5)),
    ):
        assert other.gls == pytest.approx(plain.gls, abs=0.3)
        np.testing.assert_allclose(end_systolic(other), end_systolic(plain), atol=1)


def test_gaps_and_a_wild_outline_are_bridged(outlines, part):
    lines = outlines[:20].copy()
    lines[[3, 4, 15]] = np.nan
    lines[8] = (lines[8] - lines[8].mean(axis=0)) * 0.5 + lines[8].mean(axis=0)
    tracing = part(lines=lines)
    assert len(tracing.beats) == 1
    assert tracing.gls == pytest.approx(part().gls, abs=0.7)


def test_the_filling_half_gives_strain_but_no_rates(phantom, part):
    tracing = part(slice(11, 34))
    assert tracing.es_frame < tracing.ed_frame
    assert tracing.gls == pytest.approx(phantom.gls, abs=1.5)
    assert tracing.segments[3].strain_rate is None
    assert "too little of systole" in tracing.not_measured["strain_rate"]


def test_a_loop_cut_in_mid_systole_needs_review(part):
    assert "cut off short of end-systole" in part(slice(8)).reasons[0]


def test_a_replayed_clip_needs_review_unless_it_is_cut_between_beats(part, tracing):
    assert "replays the same 24 frames" in part(np.r_[26:50, 26:50]).reasons[0]
    whole = part(np.r_[:32, :20])
    assert (whole.verdict, "copies" in whole.notes[0], "copies" in tracing.notes[0]) == ("good", True, False)


def test_faint_speckle_all_round_needs_review(phantom, part):
    frames = phantom.loop.frames[:20]
    noisy = frames // 3 + np.random.default_rng(1).integers(0, 94, frames.shape, np.uint8)
    tracing = part(pixels=noisy)
    assert "intervals are wide" in tracing.reasons[0]
    assert tracing.gls == pytest.approx(phantom.gls, abs=1.5)


def test_nothing_is_invented_without_scale_or_timing(part):
    tracing = part(spacing_mm=None, fps=None)
    assert (tracing.gls, tracing.ef) == pytest.approx((part().gls, part().ef), abs=0.05)
    assert (tracing.edv_ml, tracing.heart_rate_bpm, tracing.segments[3].time_to_peak_ms) == (None, None, None)
    assert {"edv_ml", "time_to_peak_ms", "strain_rate"} <= set(tracing.not_measured)


def test_doubtful_scale_and_timing_are_pointed_out(part):
    giant = part(spacing_mm=3.0)
    assert giant.edv_ml is None
    assert "calibration was dropped" in giant.reasons[0]
    slowed = part(fps=15)
    assert "true frame rate" in slowed.notes[0]
    assert slowed.segments[3].time_to_peak_ms is None
    assert "At 30 frames a second" in part(fps=30).notes[0]


def test_slow_motion_is_undone_but_a_miscounted_heart_rate_is_not_believed(phantom, outlines):
    for fps, stated_bpm in ((20, 75), (40, 150)):
        loop = ef.Loop(phantom.loop.frames[:34], fps=fps, acquisition=Acquisition(heart_rate_bpm=stated_bpm))
        tracing = measure(loop, outlines[:34], "a4c")
        assert tracing.segments[3].time_to_peak_ms == pytest.approx(296, abs=30)
        assert ("slow motion" in tracing.notes[0]) == (fps == 20)


@pytest.mark.parametrize(
    ("columns", "failed"), [(slice(262, None), [12, 6]), (slice(None), [3, 9, 14, 16, 12, 6])]
)
def test_a_wall_of_noise_fails_and_three_failures_withhold_gls(phantom, part, columns, failed):
    pixels = phantom.loop.frames[:20].copy()
    noisy = pixels[:, 85 if len(failed) == 2 else 0 :, columns]
    noisy[:] = np.random.default_rng(1).integers(60, 200, noisy.shape)
    tracing = part(pixels=pixels)
    assert [n for n, segment in tracing.segments.items() if segment.grade == "failed"] == failed
    assert (tracing.verdict, tracing.segments[12].peak_systolic) == ("review", None)
    assert (tracing.gls is None) == (len(failed) > 2)
    assert tracing.ef == pytest.approx(part().ef, abs=2)


def test_repeated_frames_do_not_flatter_noise(outlines, part):
    noise = np.random.default_rng(1).integers(60, 200, (8, 400, 480), np.uint8)
    assert part(pixels=noise.repeat(3, axis=0), lines=outlines[:16:2].repeat(3, axis=0)).gls is None


def test_one_frame_and_a_still_heart_give_contours_only(outlines, part):
    single, still = part(slice(1)), part([0] * 12)
    np.testing.assert_allclose(single.contours[0], outlines[0], atol=0.1)
    assert (single.verdict, single.gls, still.verdict, still.ef) == ("good", None, "review", None)


def test_two_frames_keep_their_outlines_and_give_an_ef(outlines, part):
    tracing = part([0, 12])
    np.testing.assert_allclose(length(tracing.contours), length(outlines[[0, 12]]), rtol=0.004)
    assert (tracing.verdict, tracing.ef) == ("review", pytest.approx(part().ef, abs=2))


def test_moved_frames_and_a_chosen_beat_are_honoured(part, tracing):
    moved = part(slice(None), ed_frame=34, es_frame=40)
    assert (moved.ed_frame, moved.es_frame, moved.ed_source, moved.es_source) == (34, 40, "user", "user")
    assert moved.global_curve[34] == 0
    assert moved.gls == pytest.approx(moved.global_curve[40])
    assert moved.gls > tracing.gls + 3
    assert part(slice(None), beat=1).gls == pytest.approx(tracing.beats[1].gls)


def test_an_excluded_segment_leaves_the_line(part):
    tracing = part(excluded_segments=(9,))
    assert (tracing.segments[9].grade, tracing.segments[9].end_systolic) == ("excluded", None)
    assert tracing.gls < part().gls - 1.5
    assert part(excluded_segments=(9, 3, 6)).gls is None


def test_the_contour_passes_through_a_drawn_outline(outlines, part):
    lines = outlines[:20].copy()
    lines[12] = (lines[12] - lines[12, 32]) * 0.93 + lines[12, 32]
    contour = part(contours={12: lines[12]}).contours[12]
    dense = along(lines[12], np.linspace(0, length(lines[12]), 4000))
    assert np.linalg.norm(contour[:, None] - dense, axis=-1).min(axis=1).max() < 0.3
    np.testing.assert_allclose(contour[[0, -1]], lines[12, [0, -1]].round(2), atol=1e-6)


@pytest.mark.parametrize(
    ("corrections", "cause"),
    [
        ({"ed_frame": 20}, "no such frame"),
        ({"ed_frame": 4, "es_frame": 4}, "different frames"),
        ({"beat": 1}, "no such beat"),
        ({"excluded_segments": (1,)}, "segments are 3, 9"),
    ],
)
def test_bad_corrections_are_refused(part, corrections, cause):
    with pytest.raises(ef.InputError, match=cause):
        part(**corrections)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 64), min_size=1, max_size=12), st.sampled_from([0, 3, 40]), st.integers(0, 99))
def test_any_frames_and_outlines_give_finite_values_or_none(phantom, outlines, frames, wildness, seed):
    rng = np.random.default_rng(seed)
    lines = outlines[frames] + rng.normal(0, wildness, (len(frames), 65, 2)).cumsum(axis=1) / 4
    lines[1:][rng.random(len(frames) - 1) < 0.2] = np.nan
    tracing = measure(ef.Loop(phantom.loop.frames[frames], 0.4, 40), lines, "a4c")
    assert np.isfinite(tracing.contours).all()
    assert (tracing.gls is None) == ("gls" in tracing.not_measured)
    assert (tracing.verdict == "good") == (not tracing.reasons)
    json.dumps(to_record(tracing), allow_nan=False)


def test_a_stored_tracing_draws_its_curves(tracing):
    stored = from_record(Tracing, json.loads(json.dumps(to_record(tracing), allow_nan=False)))
    figure = strain_curves(stored)
    assert [curve.name for curve in figure.data][1::5] == ["9 mid inferoseptal", "global"]
    np.testing.assert_allclose(figure.data[1].y, tracing.segments[9].curve, atol=0.01)
    assert [mark.text for mark in figure.layout.annotations] == ["ED", "ES", "ED", "ES"]
    assert "simulated" in figure.layout.xaxis.title.text
    assert stored.volume_curve.max() == pytest.approx(tracing.edv_ml, rel=0.03)
    assert not strain_curves(Tracing(view="a4c")).data
