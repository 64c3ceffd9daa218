"""`echofuse screen`: screen a table with a saved model, without a server."""

import typer

from echofuse.tables.mapping_types import MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.model_files import ModelOption, SourceOption
from echofuse_cli.output import InputFile, JsonFlag, emit, print_facts, print_table, progress


@with_mapping_options
def command(
    file: InputFile,
    model: ModelOption,
    source: SourceOption = None,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Give each patient in a table a probability, a verdict and what drove it."""
    from echofuse.readers.tables import read_table
    from echofuse.screening.model.storage import from_bytes
    from echofuse.screening.screen import screen

    screener, table = from_bytes(model.read_bytes()), read_table(file)
    with progress("Screening") as report:
        patients = screen(screener, table, choices=choices, source=source, progress=report)

    card, validated = screener.card, screener.report
    if as_json:
        return emit({"card": card, "auc": validated.auc, "patients": patients})
    print_facts(
        {
            "Outcome": f"{card.outcome}: {card.positive}",
            "Trained on": f"{card.patients} {'SIMULATED ' if card.simulated else ''}patients, "
            f"{card.prevalence:.0%} with the outcome",
            "Validated AUC": f"{validated.auc}",
            "Threshold": f"{card.threshold:.0%}, for a validated sensitivity of {validated.sensitivity:.0%}",
        }
    )
    print_table(
        ["Row", "Patient", "Verdict", "Probability", "Members", "Imputed", "Drivers, or why declined"],
        (
            [
                one.row,
                one.patient,
                f"{one.verdict}{' (simulated)' if one.simulated else ''}",
                f"{one.percent} ({one.interval[0]:.0%} to {one.interval[1]:.0%})"
                if one.interval
                else one.percent,
                one.spread and "{:.0%} to {:.0%}".format(*one.spread),
                ", ".join(item.name for item in one.imputed) or None,
                " ".join(one.reasons) or "; ".join(map(str, one.drivers[:3])),
            ]
            for one in patients
        ),
    )
    typer.echo("\nA low probability does not rule out disease. Research use only; not a medical device.")
    return None
