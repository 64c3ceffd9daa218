"""Whether the line that a site drew on its reference is an endocardium."""

from functools import lru_cache

import numpy as np

from echofuse.domain.findings import Finding, refusal
from echofuse.echo.network.reference import Reference
from echofuse.echo.outline.carry import CAVITY_RADIUS
from echofuse.echo.shape.contour import along, length

_USUAL_WALL = 0.59 * CAVITY_RADIUS
"""In the picture's pixels: the median over 52 of CAMUS's training frames."""
_FARTHEST = _USUAL_WALL / 4
"""Beyond this, a line is nearer the mid-layer than the cavity's edge. It is about 3.5 mm."""


@lru_cache(maxsize=8)
def off_the_endocardium(reference: Reference) -> Finding | None:
    """Strain falls across the wall, and a volume is the cavity's, so no other line may stand in for it."""
    edge = along(reference.boundary, np.linspace(0, float(length(reference.boundary)), 500))
    gaps = np.linalg.norm(reference.contour[:, None] - edge, axis=2).min(1)
    if gaps.mean() <= _FARTHEST:
        return None
    return refusal(
        "not_endocardium",
        "The reference's line lies too far from the cavity's edge to give endocardial strain or volumes. "
        "Draw it on the endocardium: the outer layers are measured from that.",
    )
