"""The logistic loss of small networks, and its gradient, in one pass over blocks of rows."""

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.compiled import decay, kernel

_BLOCK = 128  # rows, whose columns and activities stay in the processor's nearest cache
_ZERO, _ONE, _TWO = np.arange(3, dtype=np.float32)


def in_blocks(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The rows as [block, column, row], and their outcomes as [block, row]: ±1, or 0 past the last row."""
    padded = np.zeros((-(-len(y) // _BLOCK) * _BLOCK, x.shape[1] + 1), np.float32)
    padded[: len(y), :-1], padded[: len(y), -1] = x, 2 * y - 1
    blocks = padded.reshape(-1, _BLOCK, padded.shape[1]).mT
    return blocks[:, :-1].copy(), blocks[:, -1].copy()


def loss_and_gradient(x: Floats, outcomes: Floats, networks: Floats, units: int) -> tuple[float, Floats]:
    """Sum over independent networks [copy, parameter], for rows and outcomes `in_blocks`.

    A network lists each unit's weights followed by that unit's output weight, and last the output's bias.
    """
    gradient, scratch = np.zeros_like(networks), np.empty((units + 1, _BLOCK), np.float32)
    return _propagate(x, outcomes, networks, gradient, scratch), gradient


@kernel
def _propagate(x: Floats, outcomes: Floats, networks: Floats, gradient: Floats, scratch: Floats) -> float:
    width, units, loss = x.shape[1], len(scratch) - 1, 0.0
    output = scratch[units]  # the scores, and then their errors
    for block in range(len(x)):
        for copy in range(len(networks)):
            for row in range(_BLOCK):
                output[row] = networks[copy, -1]
            for unit in range(units):
                activity, weights = scratch[unit], networks[copy, unit * (width + 1) :]
                for row in range(_BLOCK):
                    activity[row] = _ZERO
                for column in range(width):
                    weight, values = np.float32(weights[column]), x[block, column]
                    for row in range(_BLOCK):
                        activity[row] += weight * values[row]
                weight = np.float32(weights[width])
                for row in range(_BLOCK):
                    small = decay(-_TWO * abs(activity[row]))
                    activity[row] = np.copysign((_ONE - small) / (_ONE + small), activity[row])  # tanh
                    output[row] += weight * activity[row]

            likelihood, total = 1.0, _ZERO
            for row in range(_BLOCK):
                outcome, odds = outcomes[block, row], decay(-abs(output[row]))
                right = (_ONE if outcome * output[row] > 0 else odds) / (_ONE + odds) if outcome else _ONE
                likelihood *= np.float64(right)
                output[row] = outcome * (right - _ONE)
                total += output[row]
            loss -= np.log(max(likelihood, 1e-300))
            gradient[copy, -1] += total

            for unit in range(units):
                activity, slopes = scratch[unit], gradient[copy, unit * (width + 1) :]
                weight, total = np.float32(networks[copy, unit * (width + 1) + width]), _ZERO
                for row in range(_BLOCK):
                    total += output[row] * activity[row]
                    activity[row] = weight * output[row] * (_ONE - activity[row] * activity[row])
                slopes[width] += total
                for column in range(width):
                    total, values = _ZERO, x[block, column]
                    for row in range(_BLOCK):
                        total += activity[row] * values[row]
                    slopes[column] += total
    return loss
