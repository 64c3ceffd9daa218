"""How values are written on a page. Whatever was not measured is a dash, never a zero."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import NamedTuple

MISSING = "–"
_ACRONYMS = frozenset({"a2c", "a3c", "a4c", "mmd", "smm"})
_LONGEST_ON_ONE_LINE = 40


def number(value: object, digits: int | None = None) -> str:
    """Write a number with `digits` decimals, or else about three significant figures. Text passes through."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if not isinstance(value, Real):
        return MISSING if value is None else str(value)
    amount = float(value)
    if not math.isfinite(amount):
        return MISSING
    # Four digits take no separator, so that years read as years.
    separator = "," if abs(amount) >= 10_000 else ""
    if digits is not None:
        written = f"{amount:z{separator}.{digits}f}"
    elif isinstance(value, Integral) or 1000 <= abs(amount) < 1e12:
        written = f"{amount:{separator}.0f}"
    else:
        written = f"{amount:z.{4 if abs(amount) >= 100 else 3}g}"
    return written.replace("-", "−")


class Column(NamedTuple):
    position: int
    cells: list[str]
    numeric: bool
    wordy: bool


def written_columns(rows: Sequence[Sequence[object]], exact: bool = False) -> list[Column]:
    """Write a table a column at a time, so that each column's decimal points line up."""
    columns = []
    for position, values in enumerate(zip(*rows, strict=True)):
        amounts = [
            float(v) for v in values if isinstance(v, Real) and not isinstance(v, bool) and math.isfinite(v)
        ]
        digits = _shared_decimals(amounts, exact)
        cells = [number(value, digits) for value in values]
        columns.append(Column(position, cells, bool(amounts), max(map(len, cells)) > _LONGEST_ON_ONE_LINE))
    return columns


def _shared_decimals(amounts: Sequence[float], exact: bool) -> int | None:
    """Return the decimals that suit a whole column, or None if its sizes differ too much to share any."""
    sizes = [abs(amount) for amount in amounts if amount]
    needed = next((digits for digits in range(7) if all(round(size, digits) == size for size in sizes)), 7)
    if needed == 0:
        return 0
    enough = 6 if exact else min(max(2 - math.floor(math.log10(max(sizes))), 0), 6)
    if min(sizes) < 10**-enough:
        return needed if needed <= 3 else None
    return min(needed, enough)


def percent(fraction: float | None, digits: int = 0) -> str:
    return MISSING if fraction is None else f"{number(100 * fraction, digits)}%"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    if seconds < 10:
        return f"{max(seconds, 0):.1f} s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def choice(name: str) -> str:
    """Write the value of a fixed choice, such as `a4c` or `cross-fit`, as a label."""
    return name.upper() if name in _ACRONYMS else sentence(name)


def labelled(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pair each value of a fixed choice with its label, as the options of a list."""
    return [(name, choice(name)) for name in names]


def pairs(items: Iterable[object], value: str, label: str) -> list[tuple[object, object]]:
    """Take the options of a list from two attributes of each item."""
    return [(getattr(item, value), getattr(item, label)) for item in items]


def sentence(name: object) -> str:
    """Write an identifier such as `sealed_split` as words, keeping the capitals it has."""
    words = str(name).replace("_", " ")
    return words[:1].upper() + words[1:]
