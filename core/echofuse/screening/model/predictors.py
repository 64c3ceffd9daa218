"""The five shapes that a fitted learner takes: plain arrays, evaluated with NumPy alone.

Rows are standardised, so the origin is the cohort's average patient. `score` rises with risk. `slopes` is the
mean gradient of the score between the origin and each row, so `slopes(z) * z` shares the change in score
among the columns (integrated gradients; Sundararajan, Taly and Yan 2017).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from echofuse.base.arrays import Floats, Ints
from echofuse.base.distances import squared_distances

# Three-point Gauss-Legendre rule on [0, 1].
_PATH = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))


def expit(log_odds: Floats | float) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * np.asarray(log_odds))


def logit(probability: Floats | np.floating | float) -> Floats:
    probability = np.clip(probability, 1e-12, 1 - 1e-12)
    return np.log(probability / (1 - probability))


def kernel_matrix(a: Floats, b: Floats, gamma: float, degree: int) -> Floats:
    """(1 + γ a·b)^degree, or exp(−γ |a − b|²) for degree 0."""
    if degree:
        return (1 + gamma * (a @ b.T)) ** degree
    exponent = squared_distances(a, b)
    exponent *= -gamma
    return np.exp(exponent, out=exponent)


def _mean_gradient(gradient: Callable[[Floats], Floats], z: Floats) -> Floats:
    return np.sum([weight * gradient(position * z) for position, weight in _PATH], axis=0)


@dataclass(frozen=True)
class Linear:
    """b + w·z + v·z². Only naive Bayes has squares."""

    weights: Floats
    bias: float
    squares: Floats | None = None
    is_vote_share: ClassVar[bool] = False

    def score(self, z: Floats) -> Floats:
        return self.bias + np.einsum("ij,ij->i", self.slopes(z), z)

    def slopes(self, z: Floats) -> Floats:
        return (
            np.broadcast_to(self.weights, z.shape)
            if self.squares is None
            else self.weights + self.squares * z
        )


@dataclass(frozen=True)
class Kernel:
    """b + Σ αᵢ k(z, landmarkᵢ). The landmarks are patients' rows."""

    landmarks: Floats
    weights: Floats
    bias: float
    gamma: float
    degree: int
    is_vote_share: ClassVar[bool] = False

    def score(self, z: Floats) -> Floats:
        return self.bias + kernel_matrix(z, self.landmarks, self.gamma, self.degree) @ self.weights

    def slopes(self, z: Floats) -> Floats:
        return _mean_gradient(self._gradient, z)

    def _gradient(self, z: Floats) -> Floats:
        weighted = self.weights[:, None] * self.landmarks
        if self.degree:
            inner = (1 + self.gamma * (z @ self.landmarks.T)) ** (self.degree - 1)
            return self.degree * self.gamma * (inner @ weighted)
        kernel = kernel_matrix(z, self.landmarks, self.gamma, 0)
        return 2 * self.gamma * (kernel @ weighted - (kernel @ self.weights)[:, None] * z)


@dataclass(frozen=True)
class Network:
    """b + v·tanh(W z + c)."""

    hidden_weights: Floats
    hidden_bias: Floats
    weights: Floats
    bias: float
    is_vote_share: ClassVar[bool] = False

    def score(self, z: Floats) -> Floats:
        return self.bias + self._hidden(z) @ self.weights

    def slopes(self, z: Floats) -> Floats:
        return _mean_gradient(
            lambda at: ((1 - self._hidden(at) ** 2) * self.weights) @ self.hidden_weights.T, z
        )

    def _hidden(self, z: Floats) -> Floats:
        return np.tanh(z @ self.hidden_weights + self.hidden_bias)


@dataclass(frozen=True)
class Trees:
    """A sum of trees, their nodes laid end to end.

    A row goes to node `left`, or to `left + 1` if its `column` exceeds the `threshold`; a leaf has left = 0.
    `step` is a node's value less its parent's, so a row's score is the bias plus the steps on its paths.
    """

    roots: Ints
    column: Ints
    threshold: Floats
    left: Ints
    step: Floats
    bias: float
    is_vote_share: bool

    def score(self, z: Floats) -> Floats:
        total = np.full(len(z), self.bias)
        for row_starts, _, steps in self._descend(z):
            total += np.bincount(row_starts, steps, z.size)[:: z.shape[1]]
        return total

    def slopes(self, z: Floats) -> Floats:
        """Credit each step to the column that was split (Saabas), as a slope that stays finite at z = 0."""
        credit = np.zeros(z.size)
        for _, cells, steps in self._descend(z):
            credit += np.bincount(cells, steps, z.size)
        return credit.reshape(z.shape) * z / (z**2 + 0.01)

    def _descend(self, z: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Walk all trees a level at a time; yield where in z each row starts and was read, and its step."""
        values = z.ravel()
        roots = self.roots[self.left[self.roots] > 0]
        nodes = np.repeat(roots, len(z))
        row_starts = np.tile(np.arange(len(z)) * z.shape[1], len(roots))
        left = self.left.take(nodes)
        while len(nodes):
            cells = row_starts + self.column.take(nodes)
            nodes = left + (values.take(cells) > self.threshold.take(nodes))
            yield row_starts, cells, self.step.take(nodes)
            left = self.left.take(nodes)
            if not left.all():
                inner = np.flatnonzero(left > 0)
                nodes, row_starts, left = nodes.take(inner), row_starts.take(inner), left.take(inner)


@dataclass(frozen=True)
class Neighbours:
    """The diseased share of the k nearest training rows, which it stores."""

    rows: Floats
    diseased: Floats
    k: int
    is_vote_share: ClassVar[bool] = True

    def score(self, z: Floats) -> Floats:
        # Rounding makes ties break alike whether a patient comes alone or in a table.
        distances = squared_distances(100 * z, 100 * self.rows).astype(np.float32)
        np.rint(distances, out=distances)
        furthest = np.partition(distances, self.k - 1, axis=1)[:, self.k - 1, None]
        within = np.less_equal(distances, furthest, out=distances)
        diseased, count = np.array([self.diseased, np.ones(len(self.rows))], np.float32) @ within.T
        return diseased / count.astype(float)

    def slopes(self, z: Floats) -> Floats:
        """A count has no gradient. The explanation shares its effect out in proportion to the others'."""
        return np.zeros_like(z)


Predictor = Linear | Kernel | Network | Trees | Neighbours
