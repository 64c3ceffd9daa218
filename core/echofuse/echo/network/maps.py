"""A network's reading of one view: where cavity, wall, atrium and hinges lie."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from echofuse.base.arrays import Floats
from echofuse.echo.network.labels import CAVITY
from echofuse.echo.network.window import WIDTH


@dataclass(frozen=True)
class TissueMap:
    """Points are in the window's pixels. The maps span the window, at a coarser scale."""

    shares: Floats
    """[4, y, x]: the probabilities of background, cavity, wall and atrium."""
    hinges: Floats
    """[2, 2]: the hinge on the left, then the one on the right."""

    @cached_property
    def cavity(self) -> Floats:
        return self.part(CAVITY)

    def part(self, label: int) -> Floats:
        """A label's probability around its largest part, without strays such as the right ventricle."""
        found = self.shares[label]
        count, parts, statistics, _ = cv2.connectedComponentsWithStats((found > 0.5).view(np.uint8))
        if count == 1:
            return np.zeros_like(found)
        largest = parts == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax()
        return found * cv2.dilate(largest.view(np.uint8), np.ones((5, 5), np.uint8))

    def edge_doubt(self, label: int) -> float:
        """The Dice loss that the network expects of itself: the share of a part that it is unsure of."""
        part = self.cavity if label == CAVITY else self.part(label)
        return float((part * (1 - part)).sum() / part.sum())

    def from_map(self, points: Floats) -> Floats:
        """A map's pixels as the view's pixels."""
        return (points + 0.5) * WIDTH / self.shares.shape[2] - 0.5

    @property
    def found(self) -> bool:
        return bool(self.cavity.sum() > 12)

    def mirrored(self) -> TissueMap:
        return TissueMap(self.shares[..., ::-1].copy(), self.hinges[::-1] * [-1, 1] + [WIDTH - 1, 0])

    def blended(self, other: TissueMap) -> TissueMap:
        return TissueMap((self.shares + other.shares) / 2, (self.hinges + other.hinges) / 2)


def sampled(maps: Floats, points: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    """The values of maps [..., y, x], each at its own points [..., a, b, 2] of the view."""
    places = ((points + 0.5) * maps.shape[-1] / WIDTH - 0.5).astype(np.float32)
    values = np.empty(points.shape[:-1], maps.dtype)
    for each in np.ndindex(maps.shape[:-2]):
        values[each] = cv2.remap(maps[each], places[each], None, interpolation, None, cv2.BORDER_REPLICATE)
    return values
