"""Bringing measurements to the schema's units and signs.

Each patient is judged alone, so a row converts the same way in a cohort as in a table of its own, and
centres that differ in habit can share a table.
"""

import numpy as np

from echofuse.base.arrays import Bools, Floats
from echofuse.domain.features import BLOCK_LABELS, Block
from echofuse.tables.mapping_types import Dialogue

_ENOUGH_SEGMENTS = 6
"""One segment may truly be still or lengthen. A whole view's worth does not."""
_LARGEST_FRACTION: dict[Block, float] = {"pss": 0.6, "glps": 0.45, "radial": 1.5}


def to_schema_units(block: Block, values: Floats, dialogue: Dialogue) -> Floats:
    """Convert one block's values, [patients, columns], where that is certain, and ask where it is not."""
    values = values.copy()
    size, counts = np.abs(values), np.isfinite(values).sum(axis=1)
    largest = np.nan_to_num(size).max(axis=1)
    certain = counts >= (_ENOUGH_SEGMENTS if block in ("pss", "ssr") else 1)

    def convert(habit: str, suspected: Bools, factor: float, description: str) -> None:
        rows = _confirmed(block, habit, description, suspected, certain, counts > 0, dialogue)
        if rows.any():
            values[rows] *= factor
            label = BLOCK_LABELS[block]
            dialogue.note(f"{label} was {description} in {rows.sum()} of {len(rows)} rows: converted.")

    if block in _LARGEST_FRACTION:
        convert("fraction", (largest > 0) & (largest <= _LARGEST_FRACTION[block]), 100, "a fraction")
    if block == "ssr":
        convert("percent", (size > 10).sum(axis=1) > counts / 2, 0.01, "in percent a second")
    if block in ("tp", "psd"):
        convert("seconds", (largest > 0) & (largest < (2 if block == "tp" else 0.5)), 1000, "in seconds")
    if block in ("pss", "ssr", "glps"):
        convert("sign", (values > 0).sum(axis=1) > 0.75 * counts, -1, "written without its minus sign")
    return values.round(10)


def _confirmed(
    block: Block,
    habit: str,
    description: str,
    suspected: Bools,
    certain: Bools,
    filled: Bools,
    dialogue: Dialogue,
) -> Bools:
    """The suspected rows to convert. Rows with too few values follow the rest, if the rest agree."""
    if not (suspected & ~certain).any():
        return suspected
    # Without rows that are certain by themselves, many patients together make the case.
    witnesses = certain if certain.any() else filled
    if certain.any() or filled.sum() >= 2 * _ENOUGH_SEGMENTS:
        share = suspected[witnesses].mean()
        if share >= 0.9:
            return filled if habit == "sign" and not certain.any() else suspected
        if share <= 0.1:
            return suspected & certain
    answer = dialogue.ask(
        f"{habit}:{block}",
        f"{BLOCK_LABELS[block]} may be {description}, but there are too few values to be sure. Is it?",
        ("yes", "no"),
    )
    return suspected if answer == "yes" else suspected & certain
