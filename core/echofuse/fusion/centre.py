"""One centre's side of fusion. Its rows stay in this object, and only `Report`s come out."""

from dataclasses import dataclass, replace

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.fusion import mave
from echofuse.fusion.protocol import Report, Round, minimum_rows
from echofuse.fusion.smoothing import whitener
from echofuse.fusion.subspaces import orthonormal

_WHITENING_SHRINKAGE = 0.02


@dataclass(frozen=True)
class _Memory:
    """What a centre keeps of its last step in one dimension. A restarted centre does without."""

    stepped_from: Floats
    offered: Floats


class Centre:
    """Answers each round of a fusion from one centre's rows. `spreads` are the columns' agreed scales."""

    def __init__(self, x: Floats, y: Floats, spreads: Floats, *, name: str = "This centre") -> None:
        needed = minimum_rows(x.shape[1])
        if len(y) < needed:
            raise InputError(
                f"{name} has too few rows: {len(y)}, where {x.shape[1]} predictors need at least {needed}."
            )
        if np.ptp(y) == 0:
            raise InputError(f"{name} has the same outcome in every row.")
        if not np.ptp(x, axis=0).any():
            raise InputError(f"{name} has the same predictors in every row.")
        self._x = (x - x.mean(axis=0)) / spreads
        self._y = (y - y.mean()) / y.std()
        self._memory: dict[int, _Memory] = {}
        self._tunings: dict[int, mave.Tuning] = {}

    def report(self, current: Round) -> Report:
        """Do this centre's part of the round."""
        if current.stage == "opening":
            bases = scored = self._fit_alone(current.dimensions)
        else:
            # The closing round steps too, since a centre that comes back in it reopens the fusion.
            bases, scored = {q: self._step(q, current) for q in current.dimensions}, current.bases
        scores = {
            q: self._tunings[q].error if current.stage == "refining" else self._score(scored[q])
            for q in bases
        }
        return Report(len(self._y), bases, scores)

    def _tuned(self, basis: Floats) -> mave.Tuning:
        q = basis.shape[1]
        self._tunings[q] = mave.tune(self._x, self._y, basis, self._tunings.get(q))
        return self._tunings[q]

    def _score(self, basis: Floats) -> float:
        return mave.score(self._x, self._y, basis, self._tuned(basis).smoother)

    def _fit_alone(self, dimensions: tuple[int, ...]) -> dict[int, Floats]:
        spreads = self._x.std(axis=0)
        spreads[spreads < 1e-9] = 1
        white = whitener(self._x / spreads, shrinkage=_WHITENING_SHRINKAGE) / spreads[:, None]
        x = self._x @ white
        directions = mave.gradient_directions(x, self._y)
        bases = {}
        for q in dimensions:
            basis, tuning = mave.refine(x, self._y, directions[:, :q])
            bases[q], self._tunings[q] = (
                orthonormal(white @ basis),
                replace(tuning, basis=white @ tuning.basis),
            )
        return bases

    def _step(self, q: int, current: Round) -> Floats:
        """One MAVE step from the fused basis, as consensus ADMM takes it (Boyd et al. 2011, 7.1).

        A plain step would give a centre that knows little of a direction as much say as one that knows much.
        With the spring, and the overreach carried from the last round, the rounds settle where the centres'
        gradients cancel: the answer of their summed normal equations, which they never have to share.
        """
        fused = current.bases[q]
        memory = self._memory.get(q)
        if memory and np.array_equal(fused, memory.stepped_from):
            return memory.offered  # This dimension has settled, and waits for the others.
        overreach = np.zeros_like(fused)
        if memory:
            shadow = memory.offered @ (memory.offered.T @ fused)
            overreach = shadow - fused @ (fused.T @ shadow)
        equations = mave.normal_equations(self._x, self._y, fused, self._tuned(fused).for_directions)
        offered = orthonormal(fused + equations.solve(current.stiffness[q], -overreach) + overreach)
        self._memory[q] = _Memory(fused, offered)
        return offered
