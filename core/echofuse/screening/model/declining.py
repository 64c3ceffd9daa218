"""When a screener must not answer."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from echofuse.base.arrays import Bools, Floats
from echofuse.domain.features import FEATURES
from echofuse.domain.sources import method_in
from echofuse.screening.data.inputs import Encoded
from echofuse.screening.data.preprocessing import first_columns
from echofuse.screening.model.stack import Model, Stack
from echofuse.screening.results import SIMULATED_MODEL, Input, ModelCard

_GAP_LIMITS = (0.3, 0.5)
_DISTANCE_MARGIN = 1.5
_RANGE_MARGIN = 0.3
_SHARE_BEYOND = 0.2


def learn_limits(stack: Stack, card: ModelCard, values: Floats) -> tuple[float, float]:
    """The gap limit and the distance limit. A cohort that had many gaps itself was validated with them."""
    gaps = _gap_share(np.isnan(values[:, first_columns(card.inputs)]), card)
    distance = np.quantile(stack.preprocessor.distance(values), 0.99)
    return float(np.clip(np.quantile(gaps, 0.99), *_GAP_LIMITS)), _DISTANCE_MARGIN * float(distance)


def reasons_to_decline(
    model: Model, encoded: Encoded, sources: list[str], simulated: Bools
) -> list[list[str]]:
    """For each row, every reason that applies."""
    card = model.card
    about_source = {source: _source_mismatch(card, source) for source in set(sources)}
    reasons = [[reason] if (reason := about_source[source]) else [] for source in sources]
    for row in np.flatnonzero(card.simulated & ~simulated).tolist():
        reasons[row].insert(0, SIMULATED_MODEL)

    for row, reason in chain(_incomplete(model, encoded), _unlike_the_cohort(model, encoded)):
        reasons[row].append(reason)
    return reasons


def unfit_rows(model: Model, encoded: Encoded) -> Bools:
    """The rows that are declined for their values, whatever their source."""
    rows = [row for row, _ in chain(_incomplete(model, encoded), _unlike_the_cohort(model, encoded))]
    return np.isin(np.arange(len(encoded.values)), rows)


def _incomplete(model: Model, encoded: Encoded) -> Iterator[tuple[int, str]]:
    card = model.card
    for row, index in np.argwhere(encoded.unreadable).tolist():
        item = card.inputs[index]
        expected = "a number" if item.kind == "number" else f"one of {', '.join(item.levels)}"
        yield row, f"{item.label} must be {expected}."

    gaps = _gap_share(encoded.missing, card)
    by_importance = np.argsort(card.importance)[::-1]
    for row in np.flatnonzero(gaps > model.gap_limit).tolist():
        chief = [card.inputs[index].label for index in by_importance[encoded.missing[row, by_importance]][:3]]
        reason = (
            f"Too much is missing: {encoded.missing[row].sum()} of {len(card.inputs)} inputs, which carry "
            f"{gaps[row]:.0%} of the model's information (limit {model.gap_limit:.0%}). "
            f"Most needed: {'; '.join(chief)}."
        )
        yield row, reason


def _unlike_the_cohort(model: Model, encoded: Encoded) -> Iterator[tuple[int, str]]:
    card = model.card
    numbers = encoded.values[:, first_columns(card.inputs)]
    lowest, highest = np.transpose([_accepted_range(item) for item in card.inputs])
    outside = (numbers < lowest) | (numbers > highest)
    for row, index in np.argwhere(outside).tolist():
        item = card.inputs[index]
        value = item.show(numbers[row, index])
        yield row, f"{item.label} is {value}, far outside the training cohort's {item.span}."
    far = model.stack.preprocessor.distance(encoded.values) > model.distance_limit
    # A whole block in the wrong unit moves along the cohort's main axis, where distance is lenient.
    ranges = np.array([(item.low, item.high) for item in card.inputs], float)
    beyond = ((numbers < ranges[:, 0]) | (numbers > ranges[:, 1])).sum(axis=1)
    far |= beyond > max(4, (_SHARE_BEYOND + 4 / card.rows) * np.isfinite(ranges[:, 0]).sum())
    for row in np.flatnonzero(far & ~outside.any(axis=1)).tolist():
        yield row, "Taken together, these values lie far outside the training cohort."


def _gap_share(missing: Bools, card: ModelCard) -> Floats:
    """The share of the model's importance that lies in each row's missing inputs."""
    importance = np.array(card.importance) + 1e-12
    return missing @ importance / importance.sum()


def _accepted_range(item: Input) -> tuple[float, float]:
    if item.low is None or item.high is None:
        return -np.inf, np.inf
    # One segment that stands out is what ischaemia looks like, so segments get twice the room.
    margin = _RANGE_MARGIN * (item.high - item.low) * (2 if item.segment else 1)
    low, high = item.low - margin, item.high + margin
    # One mistyped value in the training table must not open the door to impossible ones.
    feature = FEATURES.get(item.name)
    return (max(low, feature.low), min(high, feature.high)) if feature else (low, high)


def _source_mismatch(card: ModelCard, source: str) -> str | None:
    trained = " or ".join(card.sources)
    if card.sources and not source:
        return f"The source of the strain is not stated. This model takes only {trained} strain."
    methods = {method_in(each) for each in card.sources}
    if methods and None not in methods and method_in(source) not in {*methods, None}:
        return (
            f"This is {source} strain, and the model learnt from {trained} strain, by another version of the "
            "method. Measure the older of the two again; a model must then be trained anew."
        )
    if card.sources and source not in card.sources:
        return (
            f"This is {source} strain, which cannot stand in for the {trained} strain that the model takes."
        )
    if source and not card.sources and any(item.block not in (None, "clinical") for item in card.inputs):
        return f"This is {source} strain, and the model does not record the source of its own."
    return None
