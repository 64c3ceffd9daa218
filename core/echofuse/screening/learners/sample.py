"""The rows that learners fit on, with the work that several of them share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from echofuse.base.arrays import Bools, Floats, Ints
from echofuse.screening.learners.growing import MAX_BINS
from echofuse.screening.learners.newton import Fit, Start, information_in, with_intercept
from echofuse.screening.model.predictors import Kernel, kernel_matrix

MAX_LANDMARKS = 320
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class KernelFeatures:
    """Features Φ with ΦΦᵀ = K, which turn a kernel machine into a ridge-penalised linear one.

    Exact up to MAX_LANDMARKS rows; beyond, Nyström's approximation, whose cost is linear in the rows.
    """

    features: NDArray[np.float32]
    landmarks: Floats
    whitener: Floats
    gram: Floats
    gamma: float
    degree: int

    @classmethod
    def of(cls, x: Floats, candidates: Floats, gamma: float, degree: int) -> KernelFeatures:
        # Pivoting drops landmarks that the others already span, as most do in a narrow table.
        factor, pivots, rank, _ = lapack.dpstrf(
            kernel_matrix(candidates, candidates, gamma, degree), tol=1e-5, lower=True
        )
        landmarks = candidates[pivots[:rank] - 1]
        whitener = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0]).T
        # Single precision halves the memory and the time.
        features = np.ones((len(x), rank + 1), np.float32)
        near, turn = landmarks.astype(np.float32), whitener.astype(np.float32)
        for start in range(0, len(x), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            features[rows, :-1] = kernel_matrix(x[rows].astype(np.float32), near, gamma, degree) @ turn
        return cls(features, landmarks, whitener, information_in(features, np.ones(len(x))), gamma, degree)

    def start(self, curvature: float) -> Start:
        """At zero, for a loss of about that curvature in every row. It spares each fit a Hessian or two."""
        return Start(np.zeros(len(self.gram)), curvature * self.gram)

    def predictor(self, fit: Fit) -> Kernel:
        return Kernel(self.landmarks, self.whitener @ fit.weights, fit.bias, self.gamma, self.degree)


@dataclass(frozen=True)
class Sample:
    """Standardised rows `x`, and outcomes `y` as 0 or 1."""

    x: Floats
    y: Floats
    rng: np.random.Generator

    def some_rows(self, most: int) -> Ints:
        return self.rng.permutation(len(self.y))[:most]

    @cached_property
    def with_intercept(self) -> Floats:
        return with_intercept(self.x)

    @cached_property
    def is_binary(self) -> Bools:
        return ((self.x == self.x.min(axis=0)) | (self.x == self.x.max(axis=0))).all(axis=0)

    @cached_property
    def total_variance(self) -> float:
        return max(float(self.x.var(axis=0).sum()), 1e-6)

    @cached_property
    def landmarks(self) -> Floats:
        return self.x[self.some_rows(MAX_LANDMARKS)]

    @cached_property
    def radial(self) -> KernelFeatures:
        """γ is one over the mean squared distance between rows."""
        return KernelFeatures.of(self.x, self.landmarks, 0.5 / self.total_variance, degree=0)

    @cached_property
    def polynomial(self) -> KernelFeatures:
        return KernelFeatures.of(self.x, self.landmarks, 0.5 / self.total_variance, degree=2)

    @cached_property
    def binned(self) -> tuple[Ints, Floats]:
        """Each cell's quantile bin as [row, column], and the thresholds above the bins as [column, bin]."""
        bins = np.empty(self.x.shape, np.uint8)
        thresholds = np.full((self.x.shape[1], MAX_BINS), np.inf)
        for index, column in enumerate(self.x.T):
            order = column.argsort()
            ordered = column[order]
            gaps = np.flatnonzero(np.diff(ordered) > 1e-9)
            if len(gaps) >= MAX_BINS:
                wanted = np.arange(1, MAX_BINS) * len(ordered) / MAX_BINS
                gaps = np.unique(gaps[np.searchsorted(gaps, wanted).clip(max=len(gaps) - 1)])
            thresholds[index, : len(gaps)] = (ordered[gaps] + ordered[gaps + 1]) / 2
            bins[order, index] = np.searchsorted(thresholds[index], ordered)  # quickest in order
        return bins, thresholds
