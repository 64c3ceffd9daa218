"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

UNIT = (
    r"%|m?s|m?sec|1/s|/s|s-1|%/s|bpm|mmhg|[cm]?m|k?g|mg|lbs?|ml|y|yrs?|years?|days?|"
    r"[mμ]?(g|mol)/[dm]?l|kg/m2"
)

_NUMBER = re.compile(
    r"(?P<before>[-+(]?) ?[$€£]?(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)"
    rf"(?P<exponent>e[-+]?\d{{1,3}})?(?P<after>[-)]?) ?(?P<unit>{UNIT})?",
    re.IGNORECASE,
)
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
}
_PLAIN = {".": re.compile(r"\d*\.?\d*"), ",": re.compile(r"\d*,?\d*")}
_OTHER_MARK = {".": ",", ",": "."}
_DASHES = str.maketrans("−–—‐’", "----'")
_LONGEST = 60


@dataclass(frozen=True)
class Number:
    """A cell's value under each decimal mark that could have written it. "1,234" has two."""

    by_mark: dict[str, float]
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.by_mark.values())) > 1


def parse_number(text: str) -> Number | None:
    """Read "−18,5 %", "1 234.5", "(3.2)" or "1.2e-003"."""
    if len(text) > _LONGEST:
        return None
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).translate(_DASHES).strip())
    if not match or match["before"] + match["after"] not in ("", "+", "-", "()"):
        return None
    sign = "-" if match["before"] + match["after"] in ("-", "()") else ""
    digits = re.sub("[ ']", "", match["digits"])
    by_mark = {
        mark: float(sign + digits.replace(other, "").replace(mark, ".") + (match["exponent"] or ""))
        for mark, other in _OTHER_MARK.items()
        if _PLAIN[mark].fullmatch(digits) or _GROUPED[other].fullmatch(digits)
    }
    return Number(by_mark, (match["unit"] or "").casefold()) if by_mark else None


def decimal_mark(numbers: Iterable[Number | None]) -> str | None:
    """The one decimal mark that some numbers prove, if they agree."""
    marks = {mark for number in numbers if number and len(number.by_mark) == 1 for mark in number.by_mark}
    return marks.pop() if len(marks) == 1 else None


def to_float(text: str) -> float | None:
    """A number from software that never groups thousands, so that either mark is a decimal one."""
    number = parse_number(text.replace(",", "."))
    return number.by_mark.get(".") if number else None
