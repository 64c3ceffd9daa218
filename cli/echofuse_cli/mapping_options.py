"""The options that settle a table's column mapping from the command line."""

import inspect
import shlex
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, cast

import typer

from echofuse.base.errors import InputError
from echofuse.tables.mapping_types import ROLE_LABELS, MappingChoices, OpenQuestion, Role


def _option(name: str, metavar: str, text: str) -> inspect.Parameter:
    annotation = Annotated[list[str] | None, typer.Option(metavar=metavar, help=text)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_OPTIONS = (
    _option("map", "COLUMN=FEATURE", "Read a column as a feature; COLUMN= leaves it as it is."),
    _option("answer", "QUESTION=ANSWER", "Answer a mapping question."),
    _option("role", "COLUMN=ROLE", f"What a column is for: {', '.join(ROLE_LABELS)}."),
    _option("missing", "COLUMN=CODES", "Values that stand for a gap, such as lvef=999,-99."),
)


def with_mapping_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the options in place of a command's `choices`, and name those that answer an open question."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        mapped, answers, roles, missing = (_pairs(arguments.pop(option.name)) for option in _OPTIONS)
        choices = MappingChoices(
            {column: feature or None for column, feature in mapped.items()},
            answers,
            cast(dict[str, Role], roles),  # checked where they are used
            {column: tuple(filter(None, codes.split(","))) for column, codes in missing.items()},
        )
        try:
            command(**arguments, choices=choices)
        except OpenQuestion as doubt:
            asked = doubt.question
            options = (f"--answer {shlex.quote(f'{asked.id}={option}')}" for option in asked.options)
            raise InputError(f"{asked.text} Add {' or '.join(options)}.") from None

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "choices"]
    run.__signature__ = inspect.Signature([*own, *_OPTIONS])  # type: ignore[attr-defined]  # Typer reads it
    return run


def _pairs(options: list[str] | None) -> dict[str, str]:
    if any("=" not in option for option in options or ()):
        raise InputError("Write --map, --answer, --role and --missing as NAME=VALUE.")
    return {name: value for name, _, value in (option.rpartition("=") for option in options or ())}
