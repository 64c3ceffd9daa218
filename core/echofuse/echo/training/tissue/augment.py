"""Random training views of a frame, with their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from echofuse.base.arrays import Floats
from echofuse.echo.network.scenes import APEX_DOWN, NOT_APICAL, SCENES
from echofuse.echo.network.window import HEIGHT, MAP_STRIDE, MIDDLE, Window, equalise_contrast, equalise_gain
from echofuse.echo.training.tissue.appearance import (
    grid,
    noise_field,
    obscured,
    respeckled,
    restyled,
    shadowed,
    with_spokes,
)
from echofuse.echo.training.tissue.example import Example


@dataclass(frozen=True)
class Sample:
    """An input of the outliner and its targets. `marks` are the hinges and the apex, in window pixels."""

    pixels: np.ndarray
    tissue: np.ndarray
    marks: Floats


@dataclass(frozen=True)
class Sighting:
    """An input of the scout, with its place in `SCENES` and whether each of `FLAWS` holds."""

    pixels: np.ndarray
    scene: int
    flaws: tuple[bool, bool]


def outliner_pair(loop: Sequence[Example], rng: np.random.Generator) -> list[Sample]:
    """The same close-up of two of a loop's frames, to be read together."""
    first, *others = (loop[index] for index in rng.permutation(len(loop)))
    # A frame paired with itself differs by a known motion alone, and by none of the labeller's doubt.
    second = others[0] if others and rng.random() < 0.8 else first
    sector = _other_sector(first, rng) if rng.random() < 0.2 else first.sector
    if rng.random() < 0.03:
        sector = _cut_below(sector, first, rng.uniform(-0.1, 0.15))
    window = _nudged(Window.on_ventricle(*first.axis), rng, mirrored=rng.random() < 0.3)
    seed = rng.integers(2**63)
    pair = [
        _viewed(frame, sector, window, 0.6, np.random.default_rng(seed), rng) for frame in (first, second)
    ]
    bend = _bend(pair[0], rng, rng.uniform(4, 11) * (rng.random() < 0.65))
    moved = int(rng.integers(2)) if second is first or rng.random() < 0.6 else None
    return [_warped(one, bend + _motion(one, rng) if i == moved else bend) for i, one in enumerate(pair)]


def sighting(example: Example, rng: np.random.Generator) -> Sighting:
    """A frame's whole sector or its ventricle, at times with the apex cut off or upside down."""
    sector = _other_sector(example, rng) if rng.random() < 0.6 else example.sector
    scene, cut = example.scene, False
    if example.marks is not None and rng.random() < 0.2:
        # A cut above the wall is no flaw, and a picture zoomed on the mitral valve is no apical view.
        depth = rng.uniform(*[(-0.25, -0.1), (0.02, 0.25), (0.5, 0.75)][rng.choice(3, p=[0.3, 0.5, 0.2])])
        sector, cut = _cut_below(sector, example, depth), depth > 0
        scene = NOT_APICAL if depth >= 0.5 else scene
    mirrored = rng.random() < 0.45
    window = _close_up(example, sector, rng) if rng.random() < 0.45 else Window.on_sector(sector)
    sample = _viewed(example, sector, _nudged(window, rng, mirrored=mirrored), 0.75, rng, rng)
    pixels = (
        _warped(sample, _bend(sample, rng, rng.uniform(3, 10))) if rng.random() < 0.6 else sample
    ).pixels
    if rng.random() < 0.05:
        pixels, scene = pixels[::-1], scene if scene == NOT_APICAL else APEX_DOWN
    elif scene != NOT_APICAL and mirrored:
        scene += " mirrored"
    return Sighting(pixels, SCENES.index(scene), (example.contrast, cut))


def long_axis_close_up(example: Example, rng: np.random.Generator) -> Sample:
    """Of an A3C as it is usually shown, so that the aortic hinge is the right one of its `marks`."""
    sector = _other_sector(example, rng) if rng.random() < 0.6 else example.sector
    window = _nudged(Window.on_ventricle(*example.axis), rng, mirrored=False)
    sample = _viewed(example, sector, window, 0.75, rng, rng)
    return _warped(sample, _bend(sample, rng, rng.uniform(3, 10)))


def _close_up(example: Example, sector: Floats, rng: np.random.Generator) -> Window:
    """On the ventricle or, in another view, wherever something might be taken for one."""
    if example.marks is not None:
        return Window.on_ventricle(*example.axis)
    anywhere = Window.at(rng.normal(MIDDLE, 11), HEIGHT * rng.uniform(0.4, 1), angle=rng.normal(0, 0.3))
    return (
        Window.on_sector(sector).then(anywhere) if example.scene == NOT_APICAL else Window.on_sector(sector)
    )


def _nudged(window: Window, rng: np.random.Generator, *, mirrored: bool) -> Window:
    stretch = (np.exp(rng.normal(0, 0.07)) * (-1 if mirrored else 1), 1.0)
    height = HEIGHT * rng.uniform(0.82, 1.16)
    return window.then(Window.at(rng.normal(MIDDLE, 3.7), height, angle=rng.normal(0, 0.12), stretch=stretch))


def _other_sector(example: Example, rng: np.random.Generator) -> Floats:
    """Of another width and depth, or with its tip farther from the heart, or cut off below as a zoom is."""
    top, bottom = example.sector[:, 1].min(), example.sector[:, 1].max()
    height = bottom - top
    least = top + 0.7 * height if example.marks is None else example.marks[:2, 1].max() + 0.04 * height
    bottom = rng.uniform(min(least, bottom), 1.08 * bottom)
    tip = example.sector[example.sector[:, 1] < top + 0.03 * height].mean(0)
    tip = tip + height * np.array([rng.normal(0, 0.025), -rng.exponential(0.05)])
    bearings = np.linspace(-1, 1, 15) * rng.uniform(0.5, 0.85)
    flat = rng.random() < 0.25
    arc = tip + (bottom - tip[1]) * (1.15 if flat else 1) * np.column_stack(
        [np.sin(bearings), np.cos(bearings)]
    )
    return np.minimum(np.vstack([tip, arc]), [np.inf, bottom])


def _cut_below(sector: Floats, example: Example, depth: float) -> Floats:
    """The sector without what lies above a level, which is `depth` of the way from apex to base."""
    apex, base = example.axis
    level = apex[1] + depth * (base - apex)[1]
    box = np.array([(-1e4, level), (1e4, level), (1e4, 1e4), (-1e4, 1e4)], np.float32)
    area, kept = cv2.intersectConvexConvex(cv2.convexHull(sector.astype(np.float32)), box)
    return kept.reshape(-1, 2).astype(float) if area > 100 else sector


def _viewed(
    example: Example,
    sector: Floats,
    window: Window,
    restyling: float,
    rng: np.random.Generator,
    noise: np.random.Generator,
) -> Sample:
    pixels = window.view(example.filled, cv2.BORDER_REFLECT) / np.float32(255)
    corners = (window.from_image(sector) * 16).round().astype(np.int32)
    inside = cv2.fillPoly(np.zeros(pixels.shape, np.uint8), [corners], 255, cv2.LINE_AA, 4) / np.float32(255)
    if rng.random() < (0.1 if example.tissue is not None else 0.25):
        pixels = respeckled(pixels, rng, noise)
    if rng.random() < 0.3:
        pixels = obscured(pixels, rng)
    if noise.random() < 0.12:
        pixels = obscured(pixels, noise)
    if noise.random() < 0.25:
        pixels = shadowed(pixels, noise)
    if rng.random() < 0.12:
        pixels = with_spokes(pixels, noise)
    if rng.random() < restyling:
        pixels = restyled(pixels, inside, rng, noise)
    else:
        pixels = (pixels * inside) ** float(np.exp(rng.normal(0.05, 0.2)))
    # Tracing always undoes gamma. Here it is often left, so that the network tolerates what that misjudges.
    pixels = equalise_contrast(pixels) if rng.random() < 0.5 else equalise_gain(pixels)

    tissue = np.zeros((*(size // MAP_STRIDE for size in pixels.shape), 3), np.uint8)
    marks: Floats = np.zeros((3, 2))
    if example.tissue is not None:
        tissue = window.sample(example.tissue, 1 / MAP_STRIDE)
    if example.marks is not None:
        marks = window.from_image(example.marks)
        marks = marks[[1, 0, 2]] if np.linalg.det(window.matrix[:, :2]) < 0 else marks
    return Sample(pixels, tissue, marks)


def _bend(sample: Sample, rng: np.random.Generator, reach: float) -> np.ndarray:
    """A smooth shift of each pixel, which makes a ventricle of a shape that no patient had."""
    cells, shape = int(rng.integers(3, 6)), sample.tissue.shape[:2]
    return np.dstack([noise_field(rng, shape, cells, cells) for _ in "xy"]) * np.float32(reach / cells)


def _motion(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """More or less contraction about the apex, so that shortening has to be seen and cannot be assumed."""
    squeeze = rng.normal(0, 0.055) + rng.normal(0, [0.05, 0.02])
    breath = rng.normal(0, 0.8 if rng.random() < 0.9 else 4, 2)
    places = (np.dstack(grid(sample.tissue.shape[:2])) + 0.5) * HEIGHT / len(sample.tissue) - 0.5
    shift = (places - sample.marks[2]) * squeeze + breath + _bend(sample, rng, rng.uniform(0, 4))
    return shift.astype(np.float32)


def _warped(sample: Sample, shift: np.ndarray) -> Sample:
    """`shift` says, in the window's pixels, where each pixel of the maps comes from."""

    def warp(image: np.ndarray, interpolation: int) -> np.ndarray:
        shape = image.shape[:2]
        across, down = cv2.split(cv2.resize(shift * np.float32(len(image) / HEIGHT), shape[::-1]))
        x, y = grid(shape)
        return cv2.remap(image, x + across, y + down, interpolation, borderMode=cv2.BORDER_REPLICATE)

    marks = sample.marks
    for _ in range(4):  # where a landmark goes is found by iteration
        x, y = ((marks + 0.5) * len(shift) / HEIGHT - 0.5).astype(np.float32).T[:, None]
        marks = sample.marks - cv2.remap(shift, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
    pixels, tissue = warp(sample.pixels, cv2.INTER_CUBIC).clip(0), warp(sample.tissue, cv2.INTER_LINEAR)
    return replace(sample, pixels=pixels, tissue=tissue, marks=marks)
