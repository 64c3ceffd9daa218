"""Networks with one hidden layer, fitted by L-BFGS with weight decay."""

import numpy as np
from scipy.optimize import Bounds, minimize

from echofuse.base.arrays import Floats
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.predictors import Network, expit, logit

MAX_ROWS = 20_000
_OUTPUT_DECAY = 2.0


def network(sample: Sample) -> Network:
    return _fit(sample, units=5, copies=1)


def averaged_network(sample: Sample) -> Network:
    """The mean log-odds of five networks that start from different weights."""
    return _fit(sample, units=3, copies=5)


def monotone_network(sample: Sample) -> Network:
    """Risk is monotone in each column, as that column correlates with disease (Zhang and Zhang 1999)."""
    signs = np.where((sample.y - sample.y.mean()) @ sample.x < 0, -1.0, 1.0)
    fitted = _fit(sample, units=4, copies=1, signs=signs)
    return Network(fitted.hidden_weights * signs[:, None], fitted.hidden_bias, fitted.weights, fitted.bias)


def _fit(sample: Sample, *, units: int, copies: int, signs: Floats | None = None) -> Network:
    """Fit independent copies in one problem, so that they share each pass over the rows.

    With `signs`, the columns are turned by them and every weight is kept positive.
    """
    rows = sample.some_rows(MAX_ROWS)
    # Single precision makes tanh, the main cost, several times faster.
    x, y = np.ascontiguousarray(sample.with_intercept[rows].T, np.float32), sample.y[rows].astype(np.float32)
    if signs is not None:
        x[:-1] *= signs[:, None]
    width, hidden = len(x), units * copies
    ends = [hidden * width, hidden * (width + 1)]

    # The prior on a unit's input has the same spread however wide the table is.
    input_decay = np.append(np.full(width - 1, 1 + sample.total_variance), 0.5)
    decay = np.concatenate([np.tile(input_decay, hidden), np.full(hidden, _OUTPUT_DECAY), np.zeros(copies)])
    is_weight = np.concatenate(
        [np.tile(np.arange(width) < width - 1, hidden), np.ones(hidden), np.zeros(copies)]
    )

    def objective(parameters: Floats) -> tuple[float, Floats]:
        single = parameters.astype(np.float32)
        first, second = single[: ends[0]], single[ends[0] : ends[1]].reshape(copies, 1, units)
        activity = (first.reshape(hidden, width) @ x).reshape(copies, units, -1)
        np.tanh(activity, out=activity)
        scores = (second @ activity)[:, 0] + single[ends[1] :, None]
        error = expit(scores) - y
        outer = activity @ error[:, :, None]
        back = np.subtract(1, np.square(activity, out=activity), out=activity)
        back *= error[:, None]
        parts = [(x @ back.reshape(hidden, -1).T * second.ravel()).T, outer, error.sum(axis=1)]
        pull = decay * parameters
        loss = pull @ parameters / 2 - np.log(np.maximum(1 - np.abs(error), 1e-30)).sum(dtype=float)
        return loss, np.concatenate([part.ravel() for part in parts]) + pull

    start = sample.rng.normal(size=len(decay)) / np.sqrt(decay + 1)
    start[ends[1] :] = logit(y.mean())
    bounds = None
    if signs is not None:
        start = np.where(is_weight, np.abs(start) / 2, start)
        bounds = Bounds(np.where(is_weight, 0, -np.inf), np.inf)
    options = {"maxiter": 100, "ftol": 1e-5}
    solution = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    first, second, biases = np.split(solution, ends)
    layer = first.reshape(hidden, width).T
    return Network(layer[:-1].copy(), layer[-1].copy(), second / copies, float(biases.mean()))
