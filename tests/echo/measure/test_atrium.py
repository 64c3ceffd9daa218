from dataclasses import replace

import numpy as np
import pytest

import echofuse as ef
from echofuse.domain.tracing import Picture, Tracing
from echofuse.echo.corrections import Corrections
from echofuse.echo.measure import measure_motion
from echofuse.echo.study import combine_views

FRAMES, SPACING_MM = 20, 0.4


def half_circles(ventricle, depth):
    """Half an ellipse below each contour's hinges, `depth` times as deep as half their distance."""
    first, last = (ventricle[:, [end]] @ [1, 1j] for end in (0, -1))
    angles = np.linspace(0, np.pi, 65)
    line = (first + last) / 2 + (first - last) / 2 * (np.cos(angles) - 1j * depth * np.sin(angles))
    return np.stack([line.real, line.imag], axis=-1)


@pytest.fixture(scope="module")
def measured(phantom):
    """An atrium that deepens from 1.2 to 2 radii as the ventricle empties."""
    ventricle = phantom.contours[:FRAMES]
    atrium = half_circles(ventricle, np.interp(range(FRAMES), [0, 12, 19], [1.2, 2, 1.6])[:, None])

    def measure(view="a4c", spacing_mm=SPACING_MM, drawn=None, **seen):
        picture = Picture(**{"outlines": ventricle, "atrium_outlines": atrium} | seen)
        loop = ef.Loop(phantom.loop.frames[:FRAMES], spacing_mm, 40)
        corrections = Corrections(ed_frame=0, es_frame=12, atrium_contours=drawn or {})
        return Tracing.of(view, picture, measure_motion(loop, picture, view, corrections))

    return measure


def test_volume_and_strain_are_those_of_half_a_spheroid(measured):
    tracing = measured()
    radii = np.linalg.norm(np.subtract(*tracing.la_contours[[0, 12]][:, [0, -1]].swapaxes(0, 1)), axis=1) / 2
    assert tracing.la_volume_ml == pytest.approx(
        4 / 3 * np.pi * (radii[1] * SPACING_MM) ** 3 / 1000, rel=0.08
    )
    # Ramanujan's perimeter of an ellipse.
    ed, es = (
        r * (3 * (1 + d) - np.sqrt((3 + d) * (1 + 3 * d))) for r, d in zip(radii, (1.2, 2), strict=True)
    )
    assert tracing.la_reservoir_strain == pytest.approx(100 * (es / ed - 1), abs=4)
    np.testing.assert_allclose(tracing.la_contours[:, [0, -1]], tracing.contours[:, [0, -1]])


def test_a_study_takes_the_volume_from_both_planes_and_strain_from_either(measured):
    four = measured()
    two = replace(four, view="a2c", la_discs=four.la_discs * np.r_[[0.5] * 20, 1], la_reservoir_strain=10.0)
    study = combine_views([four, two])
    assert study.la_volume_ml == pytest.approx(four.la_volume_ml / 2)
    assert study.la_reservoir_strain == pytest.approx((four.la_reservoir_strain + 10) / 2)
    alone = combine_views([four, replace(measured(atrium_cut_off=True), view="a2c")])
    assert (alone.la_volume_ml, alone.la_reservoir_strain) == (None, four.la_reservoir_strain)
    assert "A2C: The sector cuts off" in alone.not_measured["la_volume_ml"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"atrium_cut_off": True}, "cuts off"),
        ({"atrium_edge_doubt": 0.5}, "unclear"),
        ({"atrium_outlines": None}, "No atrium"),
        ({"view": "a3c"}, "A4C and A2C"),
    ],
)
def test_an_atrium_that_cannot_be_seen_gives_no_numbers_and_spares_the_verdict(measured, change, cause):
    tracing = measured(**change)
    assert (tracing.la_volume_ml, tracing.la_reservoir_strain, tracing.verdict) == (None, None, "good")
    assert cause in tracing.not_measured["la_volume_ml"]


def test_an_outline_that_shrinks_while_the_atrium_fills_gives_no_numbers(measured, phantom):
    depths = np.interp(range(FRAMES), [0, 12, 19], [2, 1.2, 1.6])[:, None]
    tracing = measured(atrium_outlines=half_circles(phantom.contours[:FRAMES], depths))
    assert (tracing.la_volume_ml, tracing.la_reservoir_strain) == (None, None)
    assert "does not grow" in tracing.not_measured["la_reservoir_strain"]


def test_no_millilitres_without_a_scale(measured):
    tracing = measured(spacing_mm=None)
    assert (tracing.la_volume_ml, tracing.la_volume_uncertainty) == (None, None)
    assert tracing.la_reservoir_strain == pytest.approx(measured().la_reservoir_strain, abs=0.5)


def test_a_drawn_atrium_is_measured_as_drawn_and_leaves_the_ventricle_alone(measured):
    plain = measured()
    drawn = {12: half_circles(plain.contours[[12]], 3)[0, ::-1]}
    tracing = measured(atrium_cut_off=True, drawn=drawn)
    assert tracing.la_volume_ml == pytest.approx(1.5 * plain.la_volume_ml, rel=0.08)
    assert tracing.gls == plain.gls
    with pytest.raises(ef.InputError, match="No atrium was found"):
        measured(atrium_outlines=None, drawn=drawn)
