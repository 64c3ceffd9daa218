import cv2
import numpy as np
import pytest

from echofuse.echo.track.interference import without_interference


@pytest.fixture(scope="module")
def speckle():
    noise = np.random.default_rng(0).normal(110, 45, (8, 256, 224))
    return np.stack([cv2.GaussianBlur(frame, (0, 0), 1.2) for frame in noise]).round().astype(np.uint8)


@pytest.mark.parametrize(("period", "tilt"), [(7.3, 0), (12.5, 0.6), (19, 1.5)])
def test_rolling_bands_are_taken_out_and_speckle_is_kept(speckle, period, tilt):
    frame, row, column = np.indices(speckle.shape)
    bands = 8 * np.sin(2 * np.pi * ((row * np.cos(tilt) + column * np.sin(tilt)) / period - 0.13 * frame))
    left = without_interference((speckle + bands).round().astype(np.uint8)) - speckle.astype(float)
    assert abs((left * bands).sum() / (bands**2).sum()) < 0.1
    assert left.std() < 0.2 * speckle.std()


def test_pictures_without_bands_are_left_as_they_are(speckle):
    for pictures in (speckle, speckle[:1], np.zeros_like(speckle)):
        np.testing.assert_array_equal(without_interference(pictures), pictures)
