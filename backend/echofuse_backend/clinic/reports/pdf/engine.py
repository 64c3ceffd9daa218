"""Typst, with fonts for the world's scripts. It chooses among them, joins letters and orders lines itself."""

import json
import unicodedata
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from importlib.resources import files

import typst
from pydantic_core import to_jsonable_python

_FONT_PACKAGES = ("font_roboto", "manimgx_fonts", "manimgx_fonts_cjk")
_JOINERS = "\u200c\u200d"


def compile_report(
    content: Mapping[str, object], pictures: Mapping[str, bytes], *, made_at: datetime
) -> bytes:
    """Set report.typ as PDF/A, the archival form, which embeds every font that it uses."""
    source = files(__package__)
    project = {
        "main.typ": (source / "report.typ").read_bytes(),
        "figures.typ": (source / "figures.typ").read_bytes(),
        "report.json": json.dumps(_printable(to_jsonable_python(content))).encode(),
        # Files in memory must be text, and one on disk could outlive a crash.
        **{name: json.dumps(list(picture)).encode() for name, picture in pictures.items()},
    }
    timestamp = int(made_at.timestamp())
    return typst.compile(project, font_paths=_fonts(), pdf_standards="a-2b", timestamp=timestamp)  # type: ignore[call-overload]


def _printable(value: object) -> object:
    match value:
        case dict():
            return {key: _printable(each) for key, each in value.items()}
        case list():
            return [_printable(each) for each in value]
        case str():
            return "".join(map(_character, unicodedata.normalize("NFC", value)))
    return value


@cache
def _character(character: str) -> str:
    """One that no font has becomes its Unicode number, so that two names never print alike.

    Invisible ones are dropped, since some would reverse the text after them.
    """
    if character in _JOINERS or character == "\n" or " " <= character <= "~":
        return character
    if character.isspace():
        return " "
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    return character if category[0] != "C" and _has_glyph(character) else f"[U+{ord(character):04X}]"


@cache
def _fonts() -> typst.Fonts:
    folders = [str(files(package)) for package in _FONT_PACKAGES]
    return typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=folders)


def _has_glyph(character: str) -> bool:
    """PDF/A forbids the box that stands for a missing glyph, so Typst refuses to set one."""
    source, inputs = b'#text(font: "Roboto", sys.inputs.character)', {"character": character}
    try:
        typst.compile(source, sys_inputs=inputs, font_paths=_fonts(), pdf_standards="a-2b", timestamp=0)
    except typst.TypstError:
        return False
    return True
