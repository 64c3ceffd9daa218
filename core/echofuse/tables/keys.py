"""Whether a column's values tie rows together as a patient's key does."""

import numpy as np
import pandas as pd

from echofuse.base.arrays import Floats, Ints

SEED = 20_270_106
"""No usual seed: draws that repeat those behind a simulated table would sort its rows by their outcome."""

_FEWEST_PAIRS = 20
_MOST_PAIRS = 2000
_MOST_WITNESSES = 60


def as_witnesses(table: pd.DataFrame) -> Floats:
    """Some of a table's columns as ranks, for `ties_rows`. Outcomes tend to come last, so both ends serve."""
    names = list(table.columns)
    ends = dict.fromkeys(names[: _MOST_WITNESSES // 2] + names[-_MOST_WITNESSES // 2 :])
    codes = np.array([pd.factorize(table[name], sort=True)[0] for name in ends], float).T
    return np.where(codes < 0, np.nan, codes).reshape(len(table), -1)


def ties_rows(keys: Ints, witnesses: Floats) -> bool:
    """Whether rows with one key agree in some witness column, while rows with the next key are strangers.

    A measurement fails: whatever its equal values have in common, its neighbouring values have too. `keys`
    are in the column's own order, and negative for a gap.
    """
    rng, known = np.random.default_rng(SEED), np.flatnonzero(keys >= 0)
    order = known[np.lexsort((rng.random(len(known)), keys[known]))]
    same = np.diff(keys[order]) == 0
    if min(same.sum(), (~same).sum()) < _FEWEST_PAIRS:
        return False

    def differences(places: Ints, others: Ints) -> tuple[Floats, Floats, Ints]:
        """Each witness's mean absolute difference, that mean's variance, and the pairs behind it."""
        gaps = np.abs(witnesses[order[places]] - witnesses[order[others]])
        pairs = np.count_nonzero(~np.isnan(gaps), axis=0)
        count = np.where(pairs > 1, pairs, np.nan)
        mean = np.nansum(gaps, axis=0) / count
        return mean, np.nansum((gaps - mean) ** 2, axis=0) / (count * (count - 1)), pairs

    inside, across = (rng.permutation(np.flatnonzero(side))[:_MOST_PAIRS] for side in (same, ~same))
    within, within_variance, pairs = differences(inside, inside + 1)
    between, between_variance, _ = differences(across, across + 1)
    strangers = differences(across, rng.integers(len(order), size=len(across)))[0]
    is_clear = (between - within > 4.5 * np.sqrt(within_variance + between_variance)) & (
        pairs >= _FEWEST_PAIRS
    )
    return bool((is_clear & (within < 0.2 * between) & (between > strangers / 2)).any())
