"""What other scanners, settings and poor acoustic windows would make of a view.

Frames of one loop are given the same `rng`, which settles the scanner, and their own `noise`.
"""

from functools import cache

import cv2
import numpy as np

from echofuse.echo.network.window import HEIGHT, WIDTH, equalise_gain


@cache
def grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The x and the y of each pixel."""
    y, x = np.indices(shape, np.float32)
    return x, y


def noise_field(rng: np.random.Generator, shape: tuple[int, ...], rows: float, columns: float) -> np.ndarray:
    """Smooth noise over a picture, with about `rows` by `columns` independent values."""
    noise = rng.standard_normal((int(rows), int(columns)), dtype=np.float32)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def respeckled(pixels: np.ndarray, rng: np.random.Generator, noise: np.random.Generator) -> np.ndarray:
    """The same anatomy under coarse new speckle, so that texture alone tells the network nothing."""
    grain = rng.uniform(1, 1.8)
    size = (pixels.shape, HEIGHT / grain, WIDTH / grain / rng.uniform(1, 2.2))
    speckle = cv2.magnitude(noise_field(noise, *size), noise_field(noise, *size)) ** rng.uniform(0.15, 0.5)
    return _blurred(pixels, rng.uniform(0.8, 1.8)) * speckle


def obscured(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A patch lost to a rib's shadow or filled with clutter, so that the wall must be inferred there."""
    down, across = (
        np.exp(-(((np.linspace(0, 1, size, dtype=np.float32) - rng.uniform(0.15, 0.85)) / reach) ** 2))
        for size, reach in zip(pixels.shape, (rng.uniform(0.08, 0.27), rng.uniform(0.07, 0.2)), strict=True)
    )
    patch = np.outer(down, across)
    if rng.random() < 0.6:
        return pixels * (1 - rng.uniform(0.4, 0.95) * patch)
    clutter = rng.uniform(0.12, 0.43) * patch * (1 + 0.2 * noise_field(rng, pixels.shape, 70, 25))
    return cv2.magnitude(pixels, clutter)


def shadowed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Beams dimmed from the probe down, as by a rib that breathing moves over them."""
    off_middle = np.abs(_bearings(pixels.shape, rng) - rng.normal(0, 0.28)) / rng.uniform(0.04, 0.22)
    return pixels * (1 - rng.uniform(0.3, 0.85) * np.exp(-(off_middle ** rng.uniform(1.5, 4))))


def with_spokes(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Single beams lit up by electrical noise."""
    glow = (rng.random(400) < rng.uniform(0.02, 0.15)) * rng.uniform(0.5, 1, 400) * rng.uniform(0.05, 0.3)
    bearings = (np.arange(400) - 200) * rng.uniform(0.008, 0.025)
    return pixels + np.interp(_bearings(pixels.shape, rng), bearings, glow).astype(np.float32)


def _bearings(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Of each pixel, in radians, from a probe near the top of the view."""
    x, y = grid(shape)
    return np.arctan2(x - WIDTH * rng.uniform(0.35, 0.65), y - HEIGHT * rng.uniform(-0.15, 0.1))


def restyled(
    pixels: np.ndarray, sector: np.ndarray, rng: np.random.Generator, noise: np.random.Generator
) -> np.ndarray:
    """Another scanner's look. Most compress grey levels far harder than the training set's does."""
    shape = pixels.shape
    if rng.random() < 0.6:
        pixels = pixels * np.exp(noise_field(rng, shape, 4, 4) * rng.uniform(0, 0.2))
    if rng.random() < 0.3:  # a gain that is wrong for the depth, most often too low near the probe
        pixels = (
            pixels
            * np.linspace(rng.uniform(0.5, 1.2), rng.uniform(0.9, 1.3), len(pixels), dtype="f")[:, None]
        )
    if rng.random() < 0.45:
        grain = rng.uniform(1, 2.5)
        speckle = noise_field(noise, shape, HEIGHT / grain, WIDTH / grain / rng.uniform(1, 2))
        pixels = pixels * (1 + speckle * rng.uniform(0, 0.16))
    if rng.random() < 0.25:  # speckle reduction, which flattens tissue and sharpens its edges
        pixels = cv2.medianBlur(pixels, 3)
        pixels = pixels + rng.uniform(0, 1) * (pixels - _blurred(pixels, 2))
    middle = pixels[len(pixels) // 4 : -len(pixels) // 4 : 3, shape[1] // 4 : -shape[1] // 4 : 3]
    black = (
        float(np.sort(middle, axis=None)[int(middle.size * rng.uniform(0.05, 0.55))]) * rng.random() ** 0.7
    )
    pixels = equalise_gain(np.maximum(pixels - black, 0) * sector) ** float(np.exp(rng.uniform(-0.3, 0.75)))
    if rng.random() < 0.25:
        pixels = _blurred(pixels, rng.uniform(0.4, 1.1))
    if rng.random() < 0.3:
        floor = np.abs(noise_field(noise, shape, HEIGHT, WIDTH // 2)) * rng.uniform(0, 0.08)
        pixels += (floor + rng.uniform(0, 0.06)) * sector
    coded = np.clip(pixels * rng.uniform(130, 330), 0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _overlay(coded, rng)
    if rng.random() < 0.15:
        _, jpeg = cv2.imencode(".jpg", coded, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])
        coded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return coded.astype(np.float32)


def _blurred(pixels: np.ndarray, width: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), width)


def _overlay(pixels: np.ndarray, rng: np.random.Generator) -> None:
    """Burn in a word and a trace, bright as scanners draw them or black as masking leaves them."""
    height, width = pixels.shape
    shade = int(rng.integers(2) * rng.integers(90, 256))
    x, y = rng.integers(0, [width, height])
    cv2.putText(pixels, str(rng.integers(10**5)), (int(x), int(y)), cv2.FONT_HERSHEY_PLAIN, 0.5, shade)
    across = np.arange(0, width, 4)
    level = rng.uniform(0.7, 1) * height + rng.laplace(0, rng.uniform(0, 2), len(across))
    cv2.polylines(pixels, [np.column_stack([across, level]).astype(np.int32)], False, shade, 1, cv2.LINE_AA)
