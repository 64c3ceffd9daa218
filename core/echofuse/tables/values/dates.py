"""Columns of dates, in any usual spelling."""

import re
from collections.abc import Sequence
from datetime import date

import pandas as pd

_TIME = r"([ T,]+\d{1,2}:\d{2}(:\d{2}(\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d{2}:?\d{2})?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY_AND_MONTH = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2(\d{{4}}|\d{{2}}){_TIME}", re.IGNORECASE)
_PLAIN = re.compile(
    rf"(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{1,2}}[-. ]*{_MONTH}[-, ]*\d{{2,4}}|"
    rf"{_MONTH} \d{{1,2}},? \d{{4}}){_TIME}",
    re.IGNORECASE,
)


def looks_like_dates(texts: Sequence[str]) -> bool:
    """Whether every text is shaped like a date."""
    return bool(texts) and all(_PLAIN.fullmatch(text) or _DAY_AND_MONTH.fullmatch(text) for text in texts)


def parse_dates(texts: Sequence[str]) -> pd.DatetimeIndex | None:
    """Read texts that look like dates. None if one is no date, or 01/02/2024 could be read both ways."""
    matches = [_DAY_AND_MONTH.fullmatch(text) for text in texts]
    short = [match for match in matches if match]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in short)
    month_first = any(int(match[3]) > 12 for match in short)
    if day_first == month_first and any(int(match[1]) != int(match[3]) for match in short):
        return None
    # pandas would apply `dayfirst` to 2024-01-02 too, so the short forms are turned month first instead.
    ordered = [
        f"{match[3]}/{match[1]}/{text[match.start(4) :]}" if match and day_first else text
        for text, match in zip(texts, matches, strict=True)
    ]
    dates = pd.to_datetime(ordered, format="mixed", errors="coerce", utc=True)
    return None if dates.hasnans else dates.tz_localize(None).as_unit("us")


def parse_day(text: str | None) -> date | None:
    """One date, if the text is one and can be read in one way only."""
    days = parse_dates([text]) if text and looks_like_dates([text]) else None
    return None if days is None else days[0].date()
