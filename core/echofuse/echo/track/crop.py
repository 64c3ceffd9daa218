"""The pictures that the tracker sees: the ventricle at one size, apex up, with its first hinge on the left.

Training and tracking both crop here, so a file's size, rotation and mirroring make no difference to either.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from echofuse.base.arrays import Floats, Pixels
from echofuse.echo.shape.contour import length

HEIGHT, WIDTH = 256, 224
ENDOCARDIUM = 420
"""Pixels from hinge to hinge at end-diastole, which makes an adult's pixel about 0.45 mm."""
NODES = 37
"""Six pieces to a segment."""
THINNEST, THICKEST = 13.0, 28.0
"""The depths of wall that the tracker can follow, in the crop's pixels."""
_BLUR = 0.7
"""The tracker's samples lie about 1.5 pixels apart, and finer detail would alias."""


@dataclass(frozen=True)
class Crop:
    """A similarity from square units, which are a loop's pixels times its `pixel_size`, to the crop."""

    linear: Floats
    shift: Floats

    @classmethod
    def around(cls, outline: Floats) -> Crop:
        down = (outline[0] + outline[-1]) / 2 - outline[len(outline) // 2]
        down /= np.linalg.norm(down)
        right = down[::-1] * [1, -1]
        right *= np.copysign(1, (outline[-1] - outline[0]) @ right)
        linear = np.stack([right, down]) * ENDOCARDIUM / length(outline)
        turned = outline @ linear.T
        return cls(linear, np.array([WIDTH, HEIGHT + 8]) / 2 - (turned.min(axis=0) + turned.max(axis=0)) / 2)

    @property
    def zoom(self) -> float:
        return float(np.linalg.norm(self.linear[0]))

    def into(self, points: Floats) -> Floats:
        return points @ self.linear.T + self.shift

    def out_of(self, points: Floats) -> Floats:
        return (points - self.shift) @ np.linalg.inv(self.linear).T

    def picture(self, frame: Pixels, pixel_size: tuple[float, float]) -> Pixels:
        matrix = np.column_stack([self.linear * pixel_size, self.shift])
        # A large frame is warped at a multiple of the crop's size and averaged down, or speckle would alias.
        times = int(np.ceil(0.8 / (self.zoom * min(pixel_size))))
        matrix = times * matrix + [0, 0, (times - 1) / 2]
        large = cv2.warpAffine(frame, matrix, (times * WIDTH, times * HEIGHT))
        small = cv2.resize(large, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), _BLUR))


def respaced(values: Floats, count: int) -> Floats:
    """Values [n] or [..., n, 2] at evenly numbered points of a line, at another number of points."""
    return _cubic_weights(values.shape[-2:][0], count) @ values


@cache
def _cubic_weights(given: int, wanted: int) -> Floats:
    return CubicSpline(np.linspace(0, 1, given), np.eye(given))(np.linspace(0, 1, wanted))
