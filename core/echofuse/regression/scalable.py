"""The scalable solver: match paths to each sample in turn and refit them, to a local optimum.

The cost ties each observation to its path alone, so one distribution's matching can be solved with the
others held. Each step lowers the cost, and none needs more than one two-sample transport.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.regression.distributions import Distribution, PathLaw
from echofuse.regression.gaussian import fit_factor
from echofuse.regression.programme import MAX_TUPLES, Programme

_MAX_SWEEPS = 40
_TOLERANCE = 2e-3
_MAX_MATCHED_PATHS = 4000
_POLISHED_POINTS = 250  # four times as many where tuples are few, since the programme is then easier
_SMALL_WORK = 3e6
_SHARED_PATHS = 600


class Bundle:
    """Paths of equal mass, each with the place [time, path, d] to which each distribution sends it."""

    def __init__(self, data: Sequence[Distribution], places: Floats) -> None:
        self.data, self.places = data, places
        self._potentials: list[Floats | None] = [None] * len(data)
        self.weights = np.full(places.shape[1], 1 / places.shape[1])
        self._unsplit = all(each.is_uniform and len(self.weights) % len(each.weights) == 0 for each in data)
        self._energy = sum(observed.weights @ (observed.points**2).sum(axis=1) for observed in data)

    @classmethod
    def matched_to(cls, data: Sequence[Distribution], guesses: Sequence[Floats]) -> Bundle:
        """Start from a guess [path, d] of where the paths are at each time."""
        bundle = cls(data, np.stack(guesses))
        for time, guess in enumerate(guesses):
            bundle.places[time] = bundle._send(guess, time)
        return bundle

    @classmethod
    def at_rest(cls, data: Sequence[Distribution], rng: np.random.Generator) -> Bundle:
        """Start from paths that stand still at the points of the largest sample."""
        largest, count = max(data, key=lambda observed: len(observed.weights)), path_count(data)
        picks = np.searchsorted(np.cumsum(largest.weights), (np.arange(count) + 0.5) / count)
        # The jitter parts paths that would start at one point, and could not then be told apart.
        jitter = 1e-3 * largest.points.std(axis=0) * rng.standard_normal((count, largest.points.shape[1]))
        return cls.matched_to(data, [largest.points[picks] + jitter] * len(data))

    def law(self, design: Floats) -> PathLaw:
        return PathLaw(np.tensordot(design, self.places, axes=(0, 0)).swapaxes(0, 1), self.weights)

    def cost(self, design: Floats) -> float:
        """The mean squared residual under the present matchings: an upper bound on F."""
        explained = (self.law(design).coefficients ** 2).sum() / len(self.weights)
        return max(float(self._energy - explained), 0) / len(self.data)

    def sweep(self, design: Floats) -> None:
        """Rematch every distribution once."""
        paths = self.law(design).coefficients
        for time, (row, places) in enumerate(zip(design, self.places, strict=True)):
            guess = row @ paths
            if self._unsplit and row @ row < 1 - 1e-9:
                # Without its own point a path is not drawn back to its last match, so fewer optima trap it.
                guess = (guess - row @ row * places) / (1 - row @ row)
            moved = self._send(guess, time)
            paths += row[:, None] * (moved - places)[:, None]
            places[:] = moved

    def converge(self, design: Floats, progress: Callable[[float], None] | None = None) -> None:
        """Sweep until the cost stops falling."""
        for sweep in range(_MAX_SWEEPS):
            before = self.cost(design)
            self.sweep(design)
            if progress:
                progress(1 - 0.8 ** (sweep + 1))
            if self.cost(design) >= (1 - _TOLERANCE) * before:
                break

    def _send(self, guess: Floats, time: int) -> Floats:
        """The mean of the points to which optimal transport sends each path."""
        observed = self.data[time]
        if guess.shape[1] == 1:
            places = np.empty_like(guess)
            places[guess[:, 0].argsort(kind="stable")] = self._in_order[time]
            return places
        # Paths move little between sweeps, and the last potentials start the solver several times nearer.
        plan = Distribution(guess, self.weights).couple(observed, self._potentials[time])
        self._potentials[time] = plan.b_potential
        return plan.project(observed.points)

    @cached_property
    def _in_order(self) -> list[Floats]:
        """On a line, transport keeps the order, so a path's rank alone decides where it is sent."""
        ranks = Distribution(np.arange(len(self.weights), dtype=float)[:, None], self.weights)
        return [ranks.couple(observed).project(observed.points) for observed in self.data]


def path_count(data: Sequence[Distribution]) -> int:
    """Enough paths of equal mass to stand for every sample: exactly if that takes few, else closely."""
    sizes = {len(observed.weights) for observed in data}
    whole = math.lcm(*sizes)
    if all(observed.is_uniform for observed in data) and whole <= (
        _MAX_MATCHED_PATHS if len(sizes) == 1 else 360
    ):
        # The optimum splits points among several paths, so small samples get a few paths for each point.
        return whole * int(np.clip(min(_SHARED_PATHS // whole, whole), 1, 4))
    if data[0].points.shape[1] == 1:
        return int(np.clip(2 * max(sizes), 500, _MAX_MATCHED_PATHS))
    return int(np.clip(max(sizes), 200, 1000))


def solve_scalable(
    design: Floats,
    data: Sequence[Distribution],
    rng: np.random.Generator,
    progress: Callable[[float], None] | None = None,
) -> PathLaw:
    """Match from several starts. Small problems are then freed from equal masses by the linear programme."""
    law = match_paths(design, data, rng, progress)
    sizes = [len(observed.weights) for observed in data]
    if sum(sizes) <= _POLISHED_POINTS * (4 if math.prod(sizes) <= MAX_TUPLES else 1):
        return Programme(design, data).improve(law, rng)
    return law


def match_paths(
    design: Floats,
    data: Sequence[Distribution],
    rng: np.random.Generator,
    progress: Callable[[float], None] | None = None,
) -> PathLaw:
    """The best bundle from several starts. A large problem follows only its most promising start."""
    starts = list(_starts(design, data, rng))
    paths, dimension = starts[0].places.shape[1:]
    if len(data) * paths * (paths if dimension > 1 else 50) <= _SMALL_WORK:
        for bundle in starts:
            bundle.converge(design)
    best = min(starts, key=lambda bundle: bundle.cost(design))
    best.converge(design, progress)
    return best.law(design)


def _starts(design: Floats, data: Sequence[Distribution], rng: np.random.Generator) -> Iterator[Bundle]:
    yield Bundle.at_rest(data, rng)
    # The Gaussian problem with the same covariances is convex, and shows how the paths must cross.
    factor = fit_factor(design, np.stack([observed.covariance for observed in data]))
    draws = rng.standard_normal((path_count(data), factor.shape[2]))
    yield Bundle.matched_to(data, list(draws @ np.tensordot(design, factor, axes=1).mT))
    size = len(data[0].weights)
    if len(draws) % size == 0 and all(each.is_uniform and len(each.weights) == size for each in data):
        # The samples may list the same subjects in the same order.
        yield Bundle(
            data, np.stack([observed.points for observed in data]).repeat(len(draws) // size, axis=1)
        )
