import numpy as np
import pytest

from echofuse.domain.loop import Loop
from echofuse.echo.corrections import Corrections
from echofuse.echo.network.maps import TissueMap
from echofuse.echo.network.window import HEIGHT, WIDTH
from echofuse.echo.outline.epicardium import epicardium
from echofuse.echo.pipeline import correct, trace


def test_the_epicardium_of_a_ring_lies_on_its_outer_circle():
    y, x = 2 * np.indices((HEIGHT // 2, WIDTH // 2)) + 0.5
    inner, outer = (np.clip((radius - np.hypot(x - 56, y - 64)) / 3 + 0.5, 0, 1) for radius in (25, 34))
    shares = np.stack([1 - outer, inner, outer - inner, 0 * inner]).astype(np.float32)
    angles = np.linspace(2.3, 7.1, 65)
    line = [56, 64] + 25 * np.column_stack([np.cos(angles), np.sin(angles)])
    [found] = epicardium(line[None], [TissueMap(shares, line[[0, -1]])])
    np.testing.assert_allclose(np.linalg.norm(found - [56, 64], axis=1), 34, atol=0.2)


def test_the_phantoms_wall_is_about_as_thick_as_it_was_drawn(traced):
    thickness_mm = np.linalg.norm(traced.wall_outlines - traced.outlines, axis=2) * traced.spacing_mm[0]
    assert np.median(thickness_mm[0]) == pytest.approx(9.5, abs=2)


def test_the_atrium_hangs_from_the_hinges_and_fills_in_systole(traced):
    atrium = traced.atrium_outlines
    np.testing.assert_allclose(atrium[:, [0, -1]], traced.outlines[:, [0, -1]], atol=1e-6)
    depth_mm = (atrium[:, 32, 1] - atrium[:, [0, -1], 1].mean(1)) * traced.spacing_mm[1]
    assert depth_mm[traced.ed_frame] == pytest.approx(39, abs=6)
    assert depth_mm[traced.es_frame] > depth_mm[traced.ed_frame] + 3
    assert not traced.atrium_cut_off


def test_an_atrium_that_leaves_the_picture_is_cut_off(phantom):
    assert trace(Loop(phantom.loop.frames[:1, :315]), "a4c").atrium_cut_off


def test_every_line_changes_sides_together(phantom, traced):
    turned = correct(phantom.loop, traced, Corrections(mirrored=True))
    for name in ("outlines", "wall_outlines", "atrium_outlines"):
        np.testing.assert_array_equal(getattr(turned, name), getattr(traced, name)[:, ::-1])
