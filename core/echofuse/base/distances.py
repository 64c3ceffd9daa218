"""Distances between all pairs of points, by one matrix product."""

import numpy as np

from echofuse.base.arrays import Floats


def squared_distances(a: Floats, b: Floats) -> Floats:
    """[row of a, row of b]. Quicker than SciPy's `cdist` on wide rows, but precise only near the origin."""
    own, other = (np.einsum("ij,ij->i", each, each)[:, None] for each in (a, b))
    squares = np.hstack([-2 * a, own, np.ones_like(own)]) @ np.hstack([b, np.ones_like(other), other]).T
    return np.maximum(squares, 0, out=squares)
