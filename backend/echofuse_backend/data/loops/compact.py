"""A tracing as short JSON, without loss.

Nearly all of a tracing is lines, [t, points, 2], whose points lie on a grid. They move smoothly in time and
along their length, so their differences are small whole numbers, which compress to under a byte each.
"""

from dataclasses import fields, is_dataclass, replace
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from echofuse.base.arrays import Floats
from echofuse.base.records import from_record, to_record
from echofuse.domain.tracing import STEPS_A_PIXEL

type _Path = tuple[str, ...]


def to_compact(result: object) -> bytes:
    short: dict[_Path, object] = {}
    record = to_record(_without_lines(result, (), short))
    for (*parents, name), differences in short.items():
        reduce(getitem, parents, record)[name] = differences
    return to_json(record)


def from_compact[Result](kind: type[Result], text: bytes) -> Result:
    """This reads plain JSON too."""
    return from_record(kind, _with_lines(from_json(text)))


def _without_lines(value: Any, path: _Path, short: dict[_Path, object]) -> Any:
    """Move the lines to `short`. Writing them as decimals first would take most of the time."""
    match value:
        case np.ndarray(shape=(_, _, 2)) if differences := _differenced(value.astype(float)):
            short[path] = differences
            return None
        case dict():
            return {key: _without_lines(each, (*path, str(key)), short) for key, each in value.items()}
        case _ if is_dataclass(value) and not isinstance(value, type):
            parts = {field.name: getattr(value, field.name) for field in fields(value)}
            return replace(value, **_without_lines(parts, path, short))
    return value


def _with_lines(record: Any) -> Any:
    match record:
        case {"differences": _}:
            return _summed(**record)
        case dict():
            return {name: _with_lines(each) for name, each in record.items()}
    return record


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
    steps = np.fromiter(differences, int).reshape(len(missing), -1, 2)
    lines = steps.cumsum(0).cumsum(1).cumsum(1) / steps_a_pixel
    lines[missing] = np.nan
    return lines
