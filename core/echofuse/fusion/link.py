"""A centre's own link: its outcome as a smooth function of the shared indices."""

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.fusion.smoothing import cross_validate, spread_rows, whitener

MIN_ROWS = 10


class Link:
    """A local regression of y on the indices x @ basis. It holds the centre's rows: guard it as patient data.

    `score` is its leave-one-out mean squared error over the variance of y.
    """

    def __init__(self, x: Floats, y: Floats, basis: Floats) -> None:
        if len(y) < MIN_ROWS:
            raise InputError(
                f"The centre has too few rows: {len(y)}, where a link needs at least {MIN_ROWS}."
            )
        self._origin = x.mean(axis=0)
        indices = (x - self._origin) @ basis
        self._white = whitener(indices)
        self._to_indices = basis @ self._white
        self._z, self._y = indices @ self._white, y
        self._smoother, error = cross_validate(self._z, y)
        self.score = error / y.var() if np.ptp(y) else 0.0

    def predict(self, x: Floats) -> Floats:
        """The expected outcome of each row."""
        return self._smoother.predict(self._z, self._y, (x - self._origin) @ self._to_indices)

    def gradient_products(self) -> Floats:
        """Σ ∇η∇ηᵀ / var(y) over the rows [q, q]: how much the outcome moves along each index."""
        at = self._z[spread_rows(len(self._z), 300)]
        coefficients = self._smoother.coefficients(self._z, self._y, at)
        shape = self._smoother.shape(at)
        slopes = np.einsum("atn,tn->an", shape.gradients(shape.terms(at), self._white), coefficients)
        return slopes @ slopes.T * len(self._z) / (len(at) * self._y.var())
