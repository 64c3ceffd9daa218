"""One penalised Newton solver for every generalised linear model and kernel machine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy.linalg import lapack

from echofuse.base.arrays import Floats, Ints
from echofuse.base.errors import SolverError

_CELLS_AT_ONCE = 2_000_000
_COSTLY_PRODUCTS = 50_000_000
_STEP_SIZES = 0.5 ** np.arange(40)

Loss = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]
"""(scores, outcomes as 0 or 1) to each row's loss, gradient and curvature."""


def logistic_loss(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    odds = np.exp(-np.abs(scores))
    rarer = odds / (1 + odds)
    losses = np.maximum(scores, 0) - y * scores + np.log(1 + odds)
    return losses, np.copysign(0.5 - rarer, scores) + (0.5 - y), rarer * (1 - rarer)


def binomial_loss(cdf: Callable[[Floats], Floats], pdf: Callable[[Floats], Floats]) -> Loss:
    """The loss of P(y = 1) = cdf(score), with Fisher's information as its curvature."""

    def loss(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        probability = np.clip(cdf(scores), 1e-10, 1 - 1e-10)
        density = pdf(scores)
        ratio = density / (probability * (1 - probability))
        return -np.log(np.where(y, probability, 1 - probability)), (probability - y) * ratio, density * ratio

    return loss


def hinge_loss(cost: Floats | float, width: float = 0.1) -> Loss:
    """The SVM's hinge, its corner rounded over 1 ± width so that Newton's method applies (Chapelle 2007)."""

    def loss(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        sign = 2 * y - 1
        shortfall = 1 + width - sign * scores
        slope = np.clip(shortfall / (2 * width), 0, 1)
        curvature = ((slope > 0) & (slope < 1)) / (2 * width)
        return cost * slope * (shortfall - width * slope), -cost * sign * slope, cost * curvature

    return loss


@dataclass(frozen=True)
class Start:
    """`coefficients` end with the intercept. `information` is about the loss's Hessian there."""

    coefficients: Floats
    information: Floats


@dataclass(frozen=True)
class Fit(Start):
    """`factor` is the lower Cholesky factor of the Hessian, penalty included."""

    objective: float
    factor: Floats

    @property
    def weights(self) -> Floats:
        return self.coefficients[:-1]

    @property
    def bias(self) -> float:
        return float(self.coefficients[-1])


def with_intercept(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x))])


def newton(x: Floats, y: Floats, loss: Loss, penalty: Floats | float, start: Start | None = None) -> Fit:
    """Minimise Σ loss(xᵢ·β, yᵢ) + ½ Σ penaltyⱼ βⱼ². The last column of x is the free intercept's."""
    ridge = np.append(np.broadcast_to(penalty, x.shape[1] - 1), 1e-6)
    beta = np.zeros(x.shape[1]) if start is None else start.coefficients
    # The Hessian only steers the steps, so a costly one serves for as long as they shrink fast.
    is_costly = x.size * x.shape[1] > _COSTLY_PRODUCTS

    def evaluate(beta: Floats, scores: Floats) -> tuple[float, Floats, Floats]:
        values, gradient, curvature = loss(scores, y)
        return float(values.sum() + ridge @ beta**2 / 2), gradient, curvature

    scores = (x @ beta.astype(x.dtype)).astype(float)
    objective, gradient, curvature = evaluate(beta, scores)
    information = start.information if start and is_costly else information_in(x, curvature)
    factor, before = _factor(information, ridge), np.inf
    for _ in range(50):
        descent = -(gradient.astype(x.dtype) @ x + ridge * beta)
        step = lapack.dpotrs(factor, descent, lower=True)[0]
        promised, along = float(descent @ step), x @ step.astype(x.dtype)
        for size in _STEP_SIZES:
            moved = beta + size * step, scores + size * along
            trial = evaluate(*moved)
            if trial[0] <= objective - 0.1 * size * promised:
                (beta, scores), (objective, gradient, curvature) = moved, trial
                break
        if promised < 1e-4 * (1 + objective):
            break
        if not (is_costly and size == 1 and promised < before / 4):
            information = information_in(x, curvature)
            factor = _factor(information, ridge)
        before = promised
    return Fit(beta, information, objective, factor)


def information_in(x: Floats, curvature: Floats) -> Floats:
    """Σ curvatureᵢ xᵢxᵢᵀ. A large one is rough, and its diagonal outweighs the rounding."""
    precision = np.float32 if x.size > _CELLS_AT_ONCE else x.dtype.type

    def part(some: Ints) -> Floats:
        rows = x[some].astype(precision, copy=False)
        rows *= np.sqrt(curvature[some], dtype=precision)[:, None]
        return rows.T @ rows

    curved, at_once = np.flatnonzero(curvature > 1e-10), _CELLS_AT_ONCE // x.shape[1]
    batches = (curved[start : start + at_once] for start in range(0, max(len(curved), 1), at_once))
    total = reduce(partial(np.add, dtype=float), map(part, batches))
    total.flat[:: len(total) + 1] *= 1 + 100 * np.finfo(precision).eps
    return total


def _factor(information: Floats, ridge: Floats) -> Floats:
    hessian = information.astype(float)
    hessian.flat[:: len(ridge) + 1] += ridge if information[-1, -1] else np.maximum(ridge, 1)
    factor, failed = lapack.dpotrf(hessian.T, lower=True, overwrite_a=True)
    if failed:
        raise SolverError("A regression's Hessian is not positive definite.")
    return factor


def best_evidence(x: Floats, y: Floats, penalties: Iterable[float], start: Start | None = None) -> Fit:
    """Fit a logistic model along falling ridge penalties, and stop where Laplace's evidence peaks.

    −log evidence = objective + ½ log det H − ½ p log penalty (Rasmussen and Williams 2006, equation 3.32).
    """
    best, lowest = None, np.inf
    for penalty in penalties:
        fit = newton(x, y, logistic_loss, penalty, start=best or start)
        surprise = fit.objective + np.log(np.diag(fit.factor)).sum() - len(fit.weights) * np.log(penalty) / 2
        if surprise > lowest:
            break
        best, lowest = fit, surprise
    assert best is not None
    return best
