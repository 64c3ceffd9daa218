"""Reading sex and the yes-or-no risk factors as 1 and 0."""

import numpy as np
import pandas as pd

from echofuse.base.arrays import Bools, Floats
from echofuse.domain.features import Feature
from echofuse.tables.mapping_types import Dialogue
from echofuse.tables.words import NO, UNKNOWN, YES, cell_key

_MALE = frozenset({"m", "male", "man", "men", "masculin", "masculino", "homme", "mannlich", "男"})
_FEMALE = frozenset({"f", "female", "fmale", "w", "woman", "women", "feminin", "femme", "weiblich", "女"})


def in_rows(marked: Bools) -> str:
    """Where the marked rows are, in words."""
    first = f"in data row {marked.argmax() + 1}"
    return first if marked.sum() == 1 else f"in {marked.sum()} rows, first {first}"


def to_flags(column: pd.Series, feature: Feature, dialogue: Dialogue, *, one_is_male: bool) -> Floats | None:
    """Return 1, 0 and NaN, or None for a column coded in a way that cannot be told.

    Tables code sex as 0 and 1 either way round, so those are read only when `one_is_male`.
    """
    codes, distinct = pd.factorize(column)
    words = [cell_key(value) for value in distinct]
    ones, zeros = (
        (_MALE, _FEMALE) if feature.name == "sex" else (YES | {"smoker"}, NO | {"nonsmoker", "none"})
    )
    if feature.name == "sex" and one_is_male:
        ones, zeros = ones | {"1"}, zeros | {"0"}

    stated = sorted(set(words) - UNKNOWN)
    if not set(stated) <= ones | zeros and (set(stated) <= {"0", "1"} or set(stated) <= {"1", "2"}):
        pair = ("1", "2") if "2" in stated else ("0", "1")
        options = {f"{code} is {feature.levels[1]}": code for code in pair}
        answer = dialogue.ask(
            f"coding:{feature.name}", f'How is column "{column.name}" coded?', tuple(options), required=False
        )
        if answer is None:
            return None
        ones = frozenset({options[answer]})
        zeros = frozenset(pair) - ones

    flags = np.array([*(1 if word in ones else 0 if word in zeros else np.nan for word in words), np.nan])
    strange = np.array([*(word not in ones | zeros | UNKNOWN for word in words), False])[codes]
    if strange.any():
        if strange.sum() > max(1, 0.1 * column.notna().sum()):
            return None  # a scale of its own, such as never, former and current
        answer = dialogue.ask(
            f"unreadable:{feature.name}",
            f'Column "{column.name}" is neither {" nor ".join(feature.levels)} {in_rows(strange)}. '
            "Correct the file, or say what to do with such values.",
            ("treat them as missing", "leave the column as it is"),
        )
        if answer == "leave the column as it is":
            return None
    return flags[codes]
