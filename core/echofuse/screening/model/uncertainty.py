"""How far a probability could move within the uncertainty of the strain that it rests on."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from echofuse.base.arrays import Bools, Floats
from echofuse.base.threads import thread_map
from echofuse.domain.features import BLOCKS, FEATURES, UNCERTAINTY_SUFFIX
from echofuse.screening.data.inputs import read_numbers
from echofuse.screening.data.preprocessing import first_columns
from echofuse.screening.model.stack import Model

WIDEST_ACROSS_THRESHOLD = 0.3
"""Echofuse's own convention. Any interval near the threshold crosses it, so crossing alone is no reason."""
_DRAWS = 128
_SDS_IN_HALF_INTERVAL = 1.645
_RATE_FOR_STRAIN = 0.06
"""1/s for each point of strain: -1.05 /s goes with -17.4% in healthy women (HUNT, Dalen 2010)."""
_WIDEST_STRAIN = 100.0


def read_uncertainties(table: pd.DataFrame) -> list[dict[str, float]]:
    """For each row, half the 90% interval of each feature that has a column such as `pss_9_uncertainty`."""
    columns = {
        name: np.minimum(np.abs(read_numbers(table[name + UNCERTAINTY_SUFFIX])), _WIDEST_STRAIN).tolist()
        for name in FEATURES
        if name + UNCERTAINTY_SUFFIX in table.columns
    }
    return [
        {name: halves[row] for name, halves in columns.items() if halves[row] > 0}
        for row in range(len(table))
    ]


def probability_intervals(
    model: Model,
    values: Floats,
    uncertainties: Sequence[Mapping[str, float]],
    wanted: Bools,
    progress: Callable[[float], None] | None = None,
) -> dict[int, tuple[float, float] | None]:
    """The interval of each wanted row that has uncertainties."""
    rows = [row for row, halves in enumerate(uncertainties) if halves and wanted[row]]
    found = thread_map(
        lambda row: probability_interval(model, values[row], uncertainties[row]), rows, progress
    )
    return dict(zip(rows, found, strict=True))


def probability_interval(
    model: Model, values: Floats, uncertainties: Mapping[str, float]
) -> tuple[float, float] | None:
    """The middle 90% of one encoded row's probabilities as its strain is drawn from its errors.

    None if nothing that the model reads has an uncertainty. The draws are the same on every call.
    """
    errors = _errors(uncertainties)
    inputs = model.card.inputs
    drawn = np.tile(values, (_DRAWS, 1))
    unsure = [
        (item.name, at) for item, at in zip(inputs, first_columns(inputs), strict=True) if item.name in errors
    ]
    for name, column in unsure:
        drawn[:, column] += errors[name]
    if not unsure:
        return None
    low, high = np.quantile(model.stack.predict(drawn).probability, [0.05, 0.95])
    return float(low), float(high)


def too_unsure(interval: tuple[float, float] | None, threshold: float) -> str | None:
    """The reason to decline, if the strain leaves the answer open."""
    if interval is None or not interval[0] < threshold <= interval[1]:
        return None
    if interval[1] - interval[0] <= WIDEST_ACROSS_THRESHOLD:
        return None
    return (
        "The strain is too unsure to say: within its 90% intervals, the probability could lie well above or "
        "well below the threshold. Correct the doubtful tracings, or record the views again."
    )


def _errors(uncertainties: Mapping[str, float]) -> dict[str, Floats]:
    """Draws of each feature's error.

    An error of GLS is one that the whole wall shares, so it moves every segment. The rest of a segment's is
    its own. A segment's strain rate errs with its strain, unless it has an uncertainty too.
    """
    sds = {name: half / _SDS_IN_HALF_INTERVAL for name, half in uncertainties.items()}
    shared_sd = max((sds[name] for name in BLOCKS["glps"] if name in sds), default=0.0)
    draws = np.random.default_rng(0).standard_normal((len(FEATURES) + 1, _DRAWS // 2))
    shared, *own = np.hstack([draws, -draws]) / np.sqrt((draws**2).mean(axis=1, keepdims=True))
    errors = {}
    for (name, feature), draw in zip(FEATURES.items(), own, strict=True):
        if name in sds:
            common = min(sds[name], shared_sd) if feature.block in ("pss", "glps") else 0.0
            errors[name] = common * shared + np.sqrt(sds[name] ** 2 - common**2) * draw
    pairs = zip(BLOCKS["pss"], BLOCKS["ssr"], strict=True)
    return {rate: _RATE_FOR_STRAIN * errors[strain] for strain, rate in pairs if strain in errors} | errors
