"""`echofuse validate`: judge a saved model on a new cohort, without a server."""

from pathlib import Path
from typing import Annotated

import typer

from echofuse.tables.mapping_types import MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.model_files import (
    ModelOption,
    OutcomeOption,
    PositiveOption,
    PrevalenceOption,
    SourceOption,
    SubgroupOption,
    check_new,
    print_report,
    save_model,
)
from echofuse_cli.output import InputFile, JsonFlag, emit


@with_mapping_options
def command(
    file: InputFile,
    model: ModelOption,
    outcome: OutcomeOption,
    positive: PositiveOption = None,
    subgroup: SubgroupOption = None,
    prevalence: PrevalenceOption = None,
    source: SourceOption = None,
    recalibrated: Annotated[
        Path | None, typer.Option(help="A new file for the model, recalibrated to these patients.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Judge a model, unchanged, on patients whom it was not trained on."""
    from echofuse.readers.tables import read_table
    from echofuse.screening.model.storage import from_bytes
    from echofuse.screening.validate import Trial
    from echofuse_backend.data.screeners.presentation import present_validation

    check_new(recalibrated, "--recalibrated")
    screener, table = from_bytes(model.read_bytes()), read_table(file)
    trial = Trial(screener, table, outcome, positive=positive, choices=choices, source=source)
    found = trial.validate(subgroups=subgroup, prevalence=prevalence)
    if recalibrated:
        save_model(trial.recalibrate(), recalibrated)
    if as_json:
        emit({"auc": found.report.auc.value, **vars(found)})
        return
    if found.simulated:
        typer.echo("The model or the table is SIMULATED.\n")
    print_report(present_validation(found))
