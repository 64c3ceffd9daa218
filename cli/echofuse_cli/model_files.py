"""What the screener's commands share: options, model files and printed reports."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echofuse.base.errors import InputError
from echofuse_cli.output import print_facts, print_table

if TYPE_CHECKING:
    from echofuse.screening.model.stack import Screener
    from echofuse_backend.http.presentation import Presentation

ModelOption = Annotated[
    Path, typer.Option("--model", "-m", exists=True, dir_okay=False, help="A file from `echofuse train`.")
]
OutcomeOption = Annotated[str, typer.Option(help="The column that says who has the disease.")]
PositiveOption = Annotated[str | None, typer.Option(help="The outcome value that means disease.")]
SubgroupOption = Annotated[list[str] | None, typer.Option(help="Report by the levels of these columns.")]
PrevalenceOption = Annotated[float | None, typer.Option(help="For the predictive values.")]
SourceOption = Annotated[str | None, typer.Option(help="The software and layer behind the strain.")]


def check_new(path: Path | None, option: str) -> None:
    if path and (path.exists() or not path.parent.is_dir()):
        raise InputError(
            f"{option} must name a new file in a folder that exists. No model is ever overwritten."
        )


def save_model(model: Screener, path: Path) -> None:
    """Only its owner may read the file, since it holds patients' rows."""
    from echofuse.screening.model.storage import to_bytes

    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as saved:
        saved.write(to_bytes(model))


def print_report(shown: Presentation) -> None:
    facts = {fact.label: f"{fact.value} ({fact.note})" if fact.note else fact.value for fact in shown.facts}
    print_facts({"Result": shown.headline} | facts)
    for section in shown.tables:
        if section.title != "Calibration":
            print_table(section.columns, section.rows)
    print_table(["Notes"], [[line] for line in (*shown.warnings, *shown.notes)])
