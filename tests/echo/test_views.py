from dataclasses import replace

import cv2
import numpy as np
import pytest

from echofuse.domain.loop import Loop
from echofuse.domain.tracing import APEX, Picture
from echofuse.echo.corrections import NO_CORRECTIONS
from echofuse.echo.judge.picture import is_apical, picture_findings
from echofuse.echo.judge.view import view_findings
from echofuse.echo.network.tissue import load_model
from echofuse.echo.outline.outflow import ending_at
from echofuse.echo.outline.outlines import Outlines
from echofuse.echo.pipeline import trace
from echofuse.echo.recognise.recognition import recognise
from echofuse.echo.training.tissue.sketches import apical_sketch
from echofuse.echo.training.tissue.sonogram import sonogram
from echofuse.simulate.phantom import simulate_phantom


def codes(findings):
    return {finding.code for finding in findings}


@pytest.fixture(scope="module")
def recognition(phantom):
    return recognise(phantom.loop, load_model())


def beating(traced, hinges, tip, apex):
    """Outlines whose base rises, and whose inner and outer apex fall, by shares of the ventricle's length."""
    top, base = traced.outlines[0, APEX, 1], traced.outlines[0, [0, -1], 1].mean()
    phases = np.linspace(0, 1, 4).repeat(2)[:, None]

    def squeezed(line, fall):
        down = (line[:, 1] - top) / (base - top)
        y = line[:, 1] + phases * (base - top) * (fall * (1 - down) - hinges * down)
        return np.stack(np.broadcast_arrays(line[:, 0], y), -1)

    lines = squeezed(traced.outlines[0], tip), squeezed(traced.wall_outlines[0], apex)
    return Outlines(*lines, np.zeros(8), np.zeros(8))


@pytest.mark.parametrize(
    ("chance", "hinges", "apex", "apical"),
    [
        (0.7, 0.12, 0.01, True),
        (0.7, 0.1, 0.1, False),
        (0.7, 0.01, 0, False),
        (1, 0.01, 0, True),
        (1, 0, 0.1, False),
    ],
)
def test_motion_settles_whether_a_view_is_apical(recognition, traced, chance, hinges, apex, apical):
    outlines = beating(traced, hinges, apex, apex)
    assert is_apical(replace(recognition, apical=chance), outlines, np.ones(8)) == apical


def test_the_motion_of_outlines_that_are_guesses_settles_nothing(recognition, traced):
    outlines = beating(traced, 0.12, 0.01, 0.01)
    assert not is_apical(replace(recognition, apical=0.8), outlines, np.full(8, 0.2))


@pytest.mark.parametrize(
    ("tip", "apex", "expected"),
    [(0.04, 0.01, set()), (0.12, 0.12, {"foreshortened"}), (0.2, 0, {"apex_closes"})],
)
def test_an_apex_that_travels_is_told_from_a_tip_that_closes(recognition, traced, tip, apex, expected):
    found = picture_findings(recognition, beating(traced, 0.12, tip, apex), np.ones(8))
    assert codes(found) & {"foreshortened", "apex_closes"} == expected


@pytest.mark.parametrize(("chance", "expected"), [(0.9, set()), (0.6, {"which_view"}), (None, {"long_axis"})])
def test_a_long_axis_view_raises_no_doubt_if_it_was_surely_recognised(chance, expected):
    picture = Picture(recognised_view="a3c", view_chance=chance)
    assert codes(view_findings(picture, "a3c", NO_CORRECTIONS)) == expected


def test_lines_are_cut_at_a_hinge_alike_on_every_frame():
    angles = np.linspace(2.3, 7.1, 65)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    lines = np.array([[40 * ring, 32 * ring], [50 * ring, 45 * ring]])
    cut = ending_at(lines[0, :, 58] + [3, 0], np.arange(2), lines)
    np.testing.assert_allclose(cut[:, :, -1], lines[:, :, 58] + [3, 0])
    np.testing.assert_allclose(cut[:, :, : APEX + 1], lines[:, :, : APEX + 1], atol=1e-3)


def simulated(scene, count):
    rng = np.random.default_rng(5)
    for example in (sonogram(apical_sketch(scene, rng), rng) for _ in range(count)):
        sector = cv2.fillPoly(np.zeros_like(example.filled), [example.sector.astype(np.int32)], 1)
        yield example, trace(Loop(example.filled * sector))


def test_simulated_long_axis_views_are_recognised_and_end_at_the_aortic_hinge():
    gaps = [
        np.linalg.norm(tracing.outlines[0, -1] - example.marks[1])
        / np.linalg.norm(np.subtract(*example.axis))
        for example, tracing in simulated("a3c", 5)
        if tracing.recognised_view == "a3c"
    ]
    assert len(gaps) >= 4
    assert np.mean(gaps) < 0.06


def test_the_long_axis_phantom_is_recognised_and_can_be_good():
    phantom = simulate_phantom("a3c", beats=1, fps=25)
    tracing = trace(phantom.loop)
    assert (tracing.view, tracing.verdict) == ("a3c", "good")
    assert np.linalg.norm(tracing.outlines[0, -1] - phantom.contours[0, -1]) * tracing.spacing_mm[0] < 4


def test_simulated_five_chamber_views_are_never_good():
    tracings = [tracing for _, tracing in simulated("a5c", 4)]
    assert all(tracing.verdict != "good" for tracing in tracings)
    assert sum("five_chamber" in codes(tracing.findings) for tracing in tracings) >= 3


def test_an_apex_outside_the_picture_is_named(phantom, traced):
    cut = phantom.loop.frames[:1, round(traced.outlines[0, APEX, 1] + 10 / traced.spacing_mm[1]) :]
    assert "apex_cut_off" in codes(trace(Loop(cut), "a4c").findings)
    assert "apex_cut_off" not in codes(traced.findings)


def test_a_colour_box_saved_as_grey_is_named(phantom, traced):
    corners = np.percentile(traced.outlines[0], [25, 90], axis=0).astype(int).tolist()
    boxed = [cv2.rectangle(frame.copy(), *corners, 230) for frame in phantom.loop.frames[::3]]
    assert "graphics_over_ventricle" in codes(trace(Loop(np.stack(boxed)), "a4c").findings)
    assert "graphics_over_ventricle" not in codes(traced.findings)


def test_a_bright_cavity_is_never_good(phantom, traced):
    frame = phantom.loop.frames[0]
    cavity = cv2.blur(cv2.fillPoly(np.zeros(frame.shape), [traced.outlines[0].astype(np.int32)], 1), (9, 9))
    bubbles = cv2.blur(np.random.default_rng(0).normal(190, 120, frame.shape), (5, 3))
    bright = (0.6 * frame * (1 - cavity) + bubbles * cavity).clip(0, 255).astype(np.uint8)
    assert trace(Loop(bright), "a4c").verdict != "good"
