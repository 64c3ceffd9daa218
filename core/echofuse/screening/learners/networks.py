"""Networks with one hidden layer, fitted by L-BFGS with weight decay."""

import numpy as np
from scipy.optimize import Bounds, minimize

from echofuse.base.arrays import Floats
from echofuse.screening.learners.backpropagation import in_blocks, loss_and_gradient
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.predictors import Network, logit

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
    x, y = sample.with_intercept[rows], sample.y[rows]
    if signs is not None:
        x[:, :-1] *= signs
    blocks, columns = in_blocks(x, y), x.shape[1] - 1

    def each_parameter(of_input: float, of_bias: float, of_output: float, of_last_bias: float) -> Floats:
        return np.tile([*[*[of_input] * columns, of_bias, of_output] * units, of_last_bias], copies)

    # The prior on a unit's input has the same spread however wide the table is.
    decay = each_parameter(1 + sample.total_variance, 0.5, _OUTPUT_DECAY, 0)

    def objective(parameters: Floats) -> tuple[float, Floats]:
        loss, gradient = loss_and_gradient(*blocks, parameters.reshape(copies, -1), units)
        pull = decay * parameters
        return loss + float(pull @ parameters) / 2, gradient.ravel() + pull

    start = np.where(decay, sample.rng.normal(size=len(decay)) / np.sqrt(decay + 1), logit(y.mean()))
    bounds = None
    if signs is not None:
        bounds = Bounds(each_parameter(0, -np.inf, 0, -np.inf), np.inf)
        start = np.where(bounds.lb == 0, np.abs(start) / 2, start)
    options = {"maxiter": 100, "ftol": 1e-5}
    solution = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    networks = solution.reshape(copies, -1)
    layer = networks[:, :-1].reshape(units * copies, -1).T.copy()
    return Network(layer[:-2], layer[-2], layer[-1] / copies, float(networks[:, -1].mean()))
