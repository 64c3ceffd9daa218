"""A tracing as short JSON, without loss.

Nearly all of a tracing is lines, [t, points, 2], whose points lie on a grid. They move smoothly in time and
along their length, so their differences are small whole numbers, which compress to under a byte each.
"""

import json
from typing import Any

import numpy as np
from pydantic_core import to_json

from echofuse.base.arrays import Floats
from echofuse.base.records import from_record, to_record
from echofuse.domain.tracing import STEPS_A_PIXEL


def to_compact(result: object) -> bytes:
    return to_json(_shortened(to_record(result)))


def from_compact[Result](kind: type[Result], text: bytes) -> Result:
    """This reads plain JSON too."""
    record = json.loads(text, object_hook=lambda found: _summed(**found) if "differences" in found else found)
    return from_record(kind, record)


def _shortened(value: Any) -> Any:
    match value:
        case dict():
            return {name: _shortened(each) for name, each in value.items()}
        case [[[_, _], *_], *_]:
            return _differenced(np.array(value, float)) or value
    return value


def _differenced(lines: Floats) -> dict[str, object] | None:
    """None for lines that would not come back as they are, such as 0.1.0's."""
    missing = np.isnan(lines).all(axis=(1, 2))
    lines[missing] = 0
    steps = np.rint(lines * STEPS_A_PIXEL)
    if not np.array_equal(steps / STEPS_A_PIXEL, lines):
        return None
    for axis in (0, 1, 1):
        steps = np.diff(steps, axis=axis, prepend=0)
    return {
        "differences": steps.astype(int).ravel().tolist(),
        "steps_a_pixel": STEPS_A_PIXEL,
        "missing": missing.tolist(),
    }


def _summed(differences: list[int], steps_a_pixel: int, missing: list[bool]) -> Floats:
    lines = np.reshape(differences, (len(missing), -1, 2)).cumsum(0).cumsum(1).cumsum(1) / steps_a_pixel
    lines[missing] = np.nan
    return lines
