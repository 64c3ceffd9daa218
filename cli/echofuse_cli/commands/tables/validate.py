"""`echofuse validate`: judge a saved model on a new cohort, without a server."""

from pathlib import Path
from typing import Annotated

import typer

from echofuse_cli.mapping_options import AnswerOption, MapOption, MissingOption, RoleOption, mapping_choices
from echofuse_cli.model_files import ModelOption, check_new, print_report, save_model
from echofuse_cli.output import InputFile, JsonFlag, emit


def command(
    file: InputFile,
    model: ModelOption,
    outcome: Annotated[str, typer.Option(help="The column that says who has the disease.")],
    positive: Annotated[str | None, typer.Option(help="The outcome value that means disease.")] = None,
    subgroup: Annotated[list[str] | None, typer.Option(help="Report by the levels of these columns.")] = None,
    prevalence: Annotated[float | None, typer.Option(help="For the predictive values.")] = None,
    source: Annotated[str | None, typer.Option(help="The software and layer behind the strain.")] = None,
    recalibrated: Annotated[
        Path | None, typer.Option(help="A new file for the model, recalibrated to these patients.")
    ] = None,
    mapped: MapOption = None,
    answers: AnswerOption = None,
    roles: RoleOption = None,
    missing: MissingOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge a model, unchanged, on patients whom it was not trained on."""
    from echofuse.readers.tables import read_table
    from echofuse.screening.model.storage import from_bytes
    from echofuse.screening.validate import recalibrate, validate
    from echofuse_backend.data.screeners.presentation import present_validation

    check_new(recalibrated, "--recalibrated")
    given = from_bytes(model.read_bytes()), read_table(file), outcome
    with mapping_choices(mapped, answers, roles, missing) as choices:
        found = validate(
            *given,
            positive=positive,
            choices=choices,
            source=source,
            subgroups=subgroup,
            prevalence=prevalence,
        )
        if recalibrated:
            save_model(recalibrate(*given, positive=positive, choices=choices, source=source), recalibrated)
    if as_json:
        emit({"auc": found.report.auc.value, **vars(found)})
        return
    if found.simulated:
        typer.echo("The model or the table is SIMULATED.\n")
    print_report(present_validation(found))
