"""`echofuse train`: train and validate a screener without a server."""

from pathlib import Path
from typing import Annotated

import typer

from echofuse.screening.plan import DEFAULT_SENSITIVITY, THESIS_SEALED_SHARE, Scheme, TrainingPlan, Validation
from echofuse.tables.mapping_types import MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.model_files import (
    OutcomeOption,
    PositiveOption,
    PrevalenceOption,
    SourceOption,
    SubgroupOption,
    check_new,
    print_report,
    save_model,
)
from echofuse_cli.output import InputFile, JsonFlag, emit, progress


@with_mapping_options
def command(
    file: InputFile,
    outcome: OutcomeOption,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file for the model. It holds patients' rows.")
    ] = None,
    positive: PositiveOption = None,
    validation: Validation = "automatic",
    external: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A table of other patients to validate on."),
    ] = None,
    sensitivity: Annotated[
        float, typer.Option(help="The threshold is set to reach this.")
    ] = DEFAULT_SENSITIVITY,
    prevalence: PrevalenceOption = None,
    predictor: Annotated[list[str] | None, typer.Option(help="Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None,
    keep: Annotated[list[str] | None, typer.Option(help="A column to exempt from the leak check.")] = None,
    patient: Annotated[
        str | None, typer.Option(help="The column that ties a patient's rows together.")
    ] = None,
    centre: Annotated[str | None, typer.Option(help="The column that holds the centre.")] = None,
    risk_factor: Annotated[list[str] | None, typer.Option(help="Report the gain over these columns.")] = None,
    subgroup: SubgroupOption = None,
    source: SourceOption = None,
    scheme: Scheme = "cross-fit",
    block_pca: Annotated[bool, typer.Option(help="Reduce blocks of segments to their components.")] = True,
    anatomy: Annotated[bool, typer.Option(help="Add the worst segment, territory and contrast.")] = False,
    sealed_share: Annotated[float, typer.Option(show_default="64/424")] = THESIS_SEALED_SHARE,
    folds: int = 5,
    repeats: int = 2,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Train a screener on a table with a yes-or-no outcome, and validate it on sealed rows."""
    from echofuse.readers.tables import read_table
    from echofuse.screening.training import train
    from echofuse_backend.data.screeners.presentation import present_training

    check_new(output, "--output")
    plan = TrainingPlan(
        outcome=outcome,
        positive=positive,
        predictors=tuple(predictor) if predictor else None,
        exclude=tuple(exclude or ()),
        keep=tuple(keep or ()),
        patient=patient,
        centre=centre,
        risk_factors=tuple(risk_factor) if risk_factor else None,
        subgroups=tuple(subgroup) if subgroup else None,
        source=source,
        scheme=scheme,
        block_pca=block_pca,
        anatomy=anatomy,
        sensitivity=sensitivity,
        prevalence=prevalence,
        validation=validation,
        sealed_share=sealed_share,
        folds=folds,
        repeats=repeats,
        seed=seed,
    )
    table, others = read_table(file), read_table(external) if external else None
    with progress("Training") as report:
        model = train(
            table, plan, choices=choices, external=others, external_choices=choices, progress=report
        )
    if output:
        save_model(model, output)
    else:
        typer.echo("The model was not saved: --output FILE keeps it for `echofuse screen`.", err=True)

    if as_json:
        return emit({"auc": model.report.auc.value, "card": model.card, "report": model.report})
    print_report(present_training(model.card, model.report))
    return None
