import cv2
import numpy as np
import pytest

from echofuse.base.errors import InputError
from echofuse.echo.network.labels import dice, label_outline
from echofuse.echo.network.maps import TissueMap
from echofuse.echo.network.tissue import load_model
from echofuse.echo.network.window import HEIGHT, MIDDLE, WIDTH, Window
from echofuse.echo.outline.carry import Cloud, ContourTransport
from echofuse.echo.shape.contour import length


def half_ellipse(width, height, tilt=0.0):
    turn = np.linspace(np.pi, 0, 400)
    upright = np.column_stack([width * np.cos(turn), height * (0.5 - np.sin(turn))])
    return Window.at(MIDDLE, HEIGHT, angle=tilt).to_image(upright + MIDDLE)


def perfect_map(line):
    fine = np.zeros((HEIGHT * 8, WIDTH * 8), np.float32)
    cv2.fillPoly(fine, [np.round((line + 0.5) * 8 - 0.5).astype(np.int32)], 1)
    cavity = cv2.resize(
        cv2.GaussianBlur(fine, (0, 0), 7), (WIDTH // 2, HEIGHT // 2), interpolation=cv2.INTER_AREA
    )
    return TissueMap(np.stack([1 - cavity, cavity, 0 * cavity, 0 * cavity]), line[[0, -1]])


def gaps(points, line):
    return np.linalg.norm(points[:, None] - line, axis=2).min(1)


@pytest.fixture(scope="module")
def carrier():
    return ContourTransport(load_model().reference("a4c", "tissue"))


@pytest.mark.parametrize("shape", [(24, 84, 0.0), (17, 70, 0.3), (30, 76, -0.25)])
def test_the_contour_lands_on_a_known_edge_and_refinement_brings_it_closer(carrier, shape):
    line = half_ellipse(*shape)
    tissue = perfect_map(line)
    [carried], _ = carrier.carry([Cloud.of_cavity(tissue)])
    [refined], _ = carrier.carry([Cloud.of_cavity(tissue)], [tissue])
    assert gaps(refined, line).mean() < 0.3 < gaps(carried, line).mean() < 2
    np.testing.assert_allclose(refined[[0, -1]], line[[0, -1]], atol=0.2)
    assert length(refined) == pytest.approx(length(line), rel=0.01)


def test_a_frame_is_carried_the_same_alone_and_in_company(carrier):
    tissues = [perfect_map(half_ellipse(*shape)) for shape in [(24, 84), (17, 70, 0.3), (48, 36)]]
    clouds = [Cloud.of_cavity(tissue) for tissue in tissues]
    for cloud, tissue, line, distance in zip(clouds, tissues, *carrier.carry(clouds, tissues), strict=True):
        [alone], [own_distance] = carrier.carry([cloud], [tissue])
        np.testing.assert_allclose(line, alone, atol=1e-4)
        assert distance == pytest.approx(own_distance)


def test_distance_ignores_size_and_tilt_but_not_shape(carrier):
    shapes = [(24, 84), (16, 56, 0.4), (48, 36)]
    clouds = [Cloud.of_cavity(perfect_map(half_ellipse(*shape))) for shape in shapes]
    _, (usual, small_and_tilted, squat) = carrier.carry(clouds)
    assert small_and_tilted == pytest.approx(usual, abs=0.03)
    assert squat > 3 * usual


def test_an_outline_survives_being_painted_as_labels(labels_of):
    line = half_ellipse(24, 84) * 4
    labels = labels_of(line, (512, 448))
    outline = label_outline(labels)
    assert gaps(outline, line).max() < 1.5
    assert np.abs(outline[[0, -1]] - line[[0, -1]]).max() < 3
    assert length(outline) == pytest.approx(length(line), rel=0.01)
    assert dice(line, labels) > 0.99
    assert dice(line + np.array([200, 0]), labels) == 0


def test_labels_without_a_wall_are_refused(labels_of):
    labels = labels_of(half_ellipse(24, 84) * 4, (512, 448))
    with pytest.raises(InputError, match="myocardium"):
        label_outline(labels % 2)
