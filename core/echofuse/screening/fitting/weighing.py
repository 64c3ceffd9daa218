"""Turn fitted learners into a stack: their calibration, their weights, and the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from echofuse.base.arrays import Floats
from echofuse.screening.learners.newton import logistic_loss
from echofuse.screening.model.predictors import expit, logit
from echofuse.screening.model.stack import Committee, Stack

# Prior SDs: of a weight about an equal share, and of a calibration's slope about 1 and intercept about 0.
_WEIGHT_SD = 0.1
_SLOPE_SD = 1.0
_INTERCEPT_SD = 3.0
# A slope of zero would erase a member's ranking, and a negative one reverse it on the word of noise.
_MIN_SLOPE = 0.02


def weigh(learners: Committee, held_out: Floats, y: Floats) -> tuple[Committee, Floats]:
    """Calibrate and weigh the members on held-out scores; return them with those rows' combined scores."""
    slopes, intercepts = _platt(held_out.T, y)
    calibrated = intercepts + slopes * held_out
    if learners.votes:
        # Each vote counts by the log-odds that its voter is right (Nitzan and Paroush 1982).
        weights = logit((((calibrated > 0) == y[:, None]).sum(axis=0) + 1) / (len(y) + 2)).clip(min=0.01)
        weights = 3 * weights / weights.sum()
    else:
        weights = _shrunken_weights(calibrated, y)
    members = tuple(
        replace(member, slope=float(slope), intercept=float(intercept), weight=float(weight))
        for member, slope, intercept, weight in zip(
            learners.members, slopes, intercepts, weights, strict=True
        )
    )
    committee = replace(learners, members=members)
    return committee, committee.combine(calibrated)


def stack_up(committees: Sequence[Committee], held_out: Floats, y: Floats, sensitivity: float) -> Stack:
    """Weigh and calibrate the committees, and set the threshold, on held-out scores [row, committee]."""
    weights = _shrunken_weights(held_out, y)
    (slope,), (intercept,) = _platt((held_out @ weights)[None], y).tolist()
    weights *= slope
    threshold = threshold_for(expit(intercept + held_out @ weights)[y == 1], sensitivity)
    return Stack(tuple(committees), weights, intercept, threshold)


def recalibrated(stack: Stack, log_odds: Floats, y: Floats, sensitivity: float) -> Stack:
    """The stack with a new slope, intercept and threshold, from its log-odds on rows that it never saw."""
    (slope,), (intercept,) = _platt(log_odds[None], y).tolist()
    threshold = threshold_for(expit(intercept + slope * log_odds)[y == 1], sensitivity)
    return Stack(stack.committees, slope * stack.weights, intercept + slope * stack.intercept, threshold)


def threshold_for(diseased_probabilities: Floats, sensitivity: float) -> float:
    """The highest threshold that a new diseased patient reaches with at least that chance.

    A new patient falls below the k-th lowest of n with probability k / (n + 1). With too few patients for
    even k = 1, the lowest is used.
    """
    rank = int((1 - sensitivity) * (len(diseased_probabilities) + 1) + 1e-9)
    return float(np.sort(diseased_probabilities)[max(rank, 1) - 1])


def _platt(scores: Floats, y: Floats) -> Floats:
    """The slopes and the intercepts that calibrate scores [model, row]."""
    return _positive_logistic(scores[:, :, None], y, prior_sd=_SLOPE_SD, least=_MIN_SLOPE).T


def _shrunken_weights(scores: Floats, y: Floats) -> Floats:
    """Weights that sum to one. They start equal, and move as far as the rows give reason to."""
    weights = _positive_logistic(scores[None], y, prior_sd=_WEIGHT_SD, least=0.0)[0, :-1]
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _positive_logistic(scores: Floats, y: Floats, *, prior_sd: float, least: float) -> Floats:
    """Logistic weights of at least `least`, shrunk toward the plain mean; and last, the intercept.

    `scores` [problem, row, column] holds separate problems, which cost less solved as one.
    """
    problems, rows, width = scores.shape
    x = np.concatenate([scores.mT, np.ones((problems, 1, rows))], axis=1)
    prior_mean = np.tile(np.append(np.full(width, 1 / width), 0), problems)
    precision = np.tile(np.append(np.full(width, prior_sd**-2), _INTERCEPT_SD**-2), problems)

    def objective(beta: Floats) -> tuple[float, Floats]:
        losses, errors, _ = logistic_loss(np.vecmat(beta.reshape(problems, -1), x), y)
        pull = precision * (beta - prior_mean)
        return losses.sum() + pull @ (beta - prior_mean) / 2, np.matvec(x, errors).ravel() + pull

    bounds = ([(least, None)] * width + [(None, None)]) * problems
    return minimize(objective, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds).x.reshape(problems, -1)
