"""A table's bytes as text."""

import math
import re

from charset_normalizer import from_bytes

from echofuse.base.errors import InputError

# Most Chinese text is also valid Windows-1252, and the library's ranking needs prose. In a table, accents
# come singly or inside a Latin word, and Chinese characters stand apart from one.
_SIGNS = {
    "cp1252": re.compile(
        rb"(?<![\x80-\xff])([\x80-\xff]|[\xdf-\xff]{2}|(?<=[A-Za-z])[\x80-\xff]{2}(?=[A-Za-z]))(?![\x80-\xff])"
    ),
    "gb18030": re.compile(rb"(?<![A-Za-z\x80-\xff])[\xb0-\xf7][\xa1-\xfe](?![A-Za-z])"),
}
_CLEAR_LEAD = 3


class UnclearEncoding(InputError):
    """The file does not prove which letters it holds. `likeliest` is the best guess."""

    def __init__(self, likeliest: str) -> None:
        super().__init__('The file does not show in which encoding its letters are. Save it as "CSV UTF-8".')
        self.likeliest = likeliest


def decode(data: bytes) -> str | None:
    """Read UTF-8, UTF-16, Windows-1252 or GB18030. None if the bytes are none of these."""
    # A table is mostly signs and digits, which the library would otherwise discard as garbled.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", *_SIGNS], threshold=math.inf)
    readings = {match.encoding: match for match in matches}
    if not readings or readings.keys() - _SIGNS.keys():
        return next((str(match) for name, match in readings.items() if name not in _SIGNS), None)
    signs = {name: sum(1 for _ in pattern.finditer(data)) for name, pattern in _SIGNS.items()}
    likeliest = max(readings, key=signs.__getitem__)
    own, other = signs.pop(likeliest), signs.popitem()[1]
    if own <= _CLEAR_LEAD * other if len(readings) > 1 else own < other:
        raise UnclearEncoding(str(readings[likeliest]))
    return str(readings[likeliest])
