"""A fitted stack: plain arrays that NumPy alone can score and explain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.threads import thread_map
from echofuse.screening.data.preprocessing import Preprocessor, first_columns
from echofuse.screening.model.predictors import Predictor, expit, logit
from echofuse.screening.report import ValidationReport
from echofuse.screening.results import Input, ModelCard

_ROWS_AT_ONCE = 256  # Keeps the trees' and kernels' working arrays in the processor's cache.


def evidence(predictor: Predictor, scores: Floats) -> Floats:
    """Put a learner's scores on a log-odds scale, and temper the huge ones of an unpenalised fit."""
    return logit(0.01 + 0.98 * scores) if predictor.is_vote_share else 6 * np.arcsinh(scores / 6)


def in_batches(values: Floats) -> list[Floats]:
    return [values[start : start + _ROWS_AT_ONCE] for start in range(0, max(len(values), 1), _ROWS_AT_ONCE)]


def by_input(contributions: Floats, inputs: tuple[Input, ...]) -> Floats:
    """Add up the contributions of each category's levels."""
    return np.add.reduceat(contributions, first_columns(inputs), axis=1)


@dataclass(frozen=True)
class Member:
    """A fitted learner with its Platt calibration, and its weight in the committee."""

    name: str
    predictor: Predictor
    slope: float = 1.0
    intercept: float = 0.0
    weight: float = 1.0

    def log_odds(self, scores: Floats) -> Floats:
        return self.intercept + self.slope * evidence(self.predictor, scores)


@dataclass(frozen=True)
class Committee:
    """Step one: the learners of one split, combined by their log-odds or, with `votes`, by their votes."""

    preprocessor: Preprocessor
    members: tuple[Member, ...]
    votes: bool = False

    def member_log_odds(self, values: Floats) -> Floats:
        """[row, member]"""
        return np.concatenate(thread_map(self._member_log_odds, in_batches(values)))

    def calibrate(self, uncalibrated: Floats) -> Floats:
        """`member_log_odds`, from what the same learners gave before they were weighed."""
        slopes, intercepts = np.array([(member.slope, member.intercept) for member in self.members]).T
        return intercepts + slopes * uncalibrated

    def combine(self, member_log_odds: Floats) -> Floats:
        return self._voice(member_log_odds) @ np.array([member.weight for member in self.members])

    def explain(self, values: Floats) -> tuple[Floats, Floats]:
        """The members' log-odds, and each column's part in moving `combine` from the average patient's."""
        log_odds, parts = zip(*thread_map(self._explain, in_batches(values)), strict=True)
        return np.concatenate(log_odds), np.concatenate(parts)

    def _member_log_odds(self, values: Floats) -> Floats:
        z = self.preprocessor.transform(values)
        return np.column_stack([member.log_odds(member.predictor.score(z)) for member in self.members])

    def _explain(self, values: Floats) -> tuple[Floats, Floats]:
        standard = self.preprocessor.standardise(values)
        z = self.preprocessor.project(standard)
        after_origin = np.vstack([np.zeros(z.shape[1]), z])
        slopes, log_odds = np.zeros_like(z), []
        for member in self.members:
            scores = member.predictor.score(after_origin)
            log_odds.append(member.log_odds(scores))
            if member.weight:
                # The chain rule through the member's calibration, by its secant (Shrikumar et al. 2017).
                voices, run = self._voice(log_odds[-1]), scores[1:] - scores[0]
                secant = (voices[1:] - voices[0]) * run / (run**2 + 1e-12)
                slopes += member.weight * secant[:, None] * member.predictor.slopes(z)
        return np.column_stack(log_odds)[1:], self.preprocessor.shares(standard, slopes)

    def _voice(self, log_odds: Floats) -> Floats:
        return np.sign(log_odds) if self.votes else log_odds


@dataclass(frozen=True)
class Prediction:
    """The stack's log-odds for each row, and its members' as [row, member]."""

    log_odds: Floats
    members: Floats

    @property
    def probability(self) -> Floats:
        return expit(self.log_odds)


@dataclass(frozen=True)
class Stack:
    """Step two: the committees' weighted sum is the calibrated log-odds. `threshold` is a probability."""

    committees: tuple[Committee, ...]
    weights: Floats
    intercept: float
    threshold: float

    @property
    def preprocessor(self) -> Preprocessor:
        return self.committees[0].preprocessor

    @property
    def member_weights(self) -> dict[str, float]:
        """Each learner's share of the stack."""
        totals = self.weights @ np.array([[m.weight for m in c.members] for c in self.committees])
        names = (member.name for member in self.committees[0].members)
        return dict(zip(names, (totals / (totals.sum() or 1)).tolist(), strict=True))

    @cached_property
    def baseline(self) -> float:
        """The log-odds of the cohort's average patient."""
        return float(self.predict(self.preprocessor.centre[None]).log_odds[0])

    def predict(self, values: Floats) -> Prediction:
        return self.combine([committee.member_log_odds(values) for committee in self.committees])

    def explain(self, values: Floats) -> tuple[Prediction, Floats]:
        """The prediction, and the encoded columns' contributions, which lead to it from `baseline`."""
        members, by_committee = zip(
            *(committee.explain(values) for committee in self.committees), strict=True
        )
        prediction, parts = self.combine(members), np.tensordot(self.weights, by_committee, axes=1)
        # What the slopes miss (neighbours, quadrature, the trees' own baseline) is shared in proportion.
        sizes = np.abs(parts) + 1e-12
        remainder = prediction.log_odds - self.baseline - parts.sum(axis=1)
        return prediction, parts + sizes * (remainder / sizes.sum(axis=1))[:, None]

    def combine(self, members: Sequence[Floats]) -> Prediction:
        """The prediction from each committee's `member_log_odds`."""
        combined = [committee.combine(own) for committee, own in zip(self.committees, members, strict=True)]
        return Prediction(self.intercept + self.weights @ np.array(combined), np.mean(members, axis=0))


@dataclass(frozen=True)
class Model:
    """A stack, with the limits past which it declines. It holds patients' rows: guard it as such.

    `gap_limit` is the share of the model's information that may be missing, and `distance_limit` the
    furthest that a patient may lie from the cohort's centre.
    """

    stack: Stack
    card: ModelCard
    gap_limit: float
    distance_limit: float


@dataclass(frozen=True)
class Screener(Model):
    """A model with the report of its validation."""

    report: ValidationReport
